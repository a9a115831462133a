#include "environment.h"

#include "calls.h"
#include "text.h"
#include "verdict.h"

enum { LOG, PRELOAD, SANITIZER, FILTERS, VARIABLES };
#define ADDED "LOCKSPY_ADDED="

// The scheduler has a name of its own, so that it can stand behind the race detector.
#ifndef LOG_VARIABLE
#define LOG_VARIABLE "LOCKSPY_LOG"
#endif

static char log_path[256];
static const char *verdict;

// recorder/environment.go sets the same ones.
static struct variable {
    const char *name, *value;
} variables[VARIABLES] = {
    {LOG_VARIABLE "=", log_path}, {"LD_PRELOAD=", NULL}, {"ASAN_OPTIONS=", "verify_asan_link_order=0"}, {"LOCKSPY_FILTERS=", filters_verdict},
};

static const char *value_of(strings env, const struct variable *variable) {
    while (env && *env && !after(*env, variable->name)) env++;
    return env && *env ? after(*env, variable->name) : NULL;
}

const char *environment_read(void) {
    const char *path = value_of(environ, &variables[LOG]);
    struct object_info library;
    if (!path || length(path) >= sizeof log_path) return NULL;
    append(log_path, path);
    if (dladdr(log_path, &library)) variables[PRELOAD].value = library.path;
    verdict = value_of(environ, &variables[FILTERS]);
    const char *added = after(*environ, ADDED);
    if (added)
        for (int count = *added - '0'; count >= 0 && *environ; count--) environ++;
    return log_path;
}

const char *environment_verdict(void) { return verdict; }

static bool is_reachable(const char *path) {
    long result = kernel(MAY_READ, path);
    if (result == FORBIDDEN && (result = kernel(loaders_open(), path)) >= 0) kernel(CLOSE, result);
    return result >= 0;
}

// A filter may let a program start that opens no file, but would kill its loader for opening the recorder.
static bool must_withdraw(strings env) {
    const char *preloads = value_of(env, &variables[PRELOAD]);
    return calls_forbidden() >> loaders_open() & 1 && preloads && contains(preloads, variables[PRELOAD].value);
}

// Copies env without the recorder.
static strings withdraw(strings env, size_t count, char **room) {
    const char *library = variables[PRELOAD].value, *preloads = value_of(env, &variables[PRELOAD]);
    char *entry = (char *)(room + count + 1), *text = append(entry, variables[PRELOAD].name);
    for (size_t i = 0; i <= count; i++) room[i] = env[i] && after(env[i], variables[PRELOAD].name) == preloads ? entry : env[i];
    while (*preloads)
        if (after(preloads, library)) preloads += length(library);
        else *text++ = *preloads++;
    *text = 0;
    return room;
}

static size_t count_of(strings env) {
    size_t count = 0;
    while (env && env[count]) count++;
    return count;
}

size_t environment_room(strings env, bool *withdrawing) {
    const char *log = value_of(env, &variables[LOG]);
    if (!variables[PRELOAD].value || (log && !after(log, log_path))) return 0;  // it may be an inner lockspy's

    size_t text = sizeof filters_verdict, count = count_of(env);
    if ((*withdrawing = must_withdraw(env)))
        return (count + 1) * sizeof *env + length(variables[PRELOAD].name) + length(value_of(env, &variables[PRELOAD])) + 1;
    // Another thread may change the verdict at any time, so there is room for every variable.
    bool lacking = false;
    for (struct variable *v = variables; v < variables + VARIABLES; v++) {
        const char *value = value_of(env, v) ?: "";
        lacking |= !contains(value, v->value);
        text += length(v->name) + length(value) + length(v->value) + sizeof ":";
    }
    // In a sandbox, the loader would complain of a library that it cannot find.
    if (!lacking || !is_reachable(log_path) || !is_reachable(variables[PRELOAD].value)) return 0;
    return (1 + VARIABLES + count + 1) * sizeof *env + sizeof ADDED "0" + text;
}

strings environment_complete(strings env, bool withdrawing, char **room) {
    size_t count = count_of(env), added = 0;
    if (withdrawing) return withdraw(env, count, room);
    char *text = (char *)(room + 1 + VARIABLES + count + 1);
    for (struct variable *v = variables; v < variables + VARIABLES; v++) {
        if (value_of(env, v) || !*v->value) continue;
        room[++added] = text;
        text = append(append(text, v->name), v->value) + 1;
    }
    room[0] = text;
    text = append(append(text, ADDED), (char[]){'0' + added, 0}) + 1;

    char **kept = room + 1 + added;
    for (size_t i = 0; i < count; i++) kept[i] = env[i];
    kept[count] = NULL;
    for (struct variable *v = variables; v < variables + VARIABLES; v++) {
        const char *value = value_of(env, v);
        for (size_t i = 0; value && !contains(value, v->value) && i < count; i++) {
            if (after(env[i], v->name) != value) continue;
            kept[i] = text;
            text = append(append(append(text, env[i]), ":"), v->value) + 1;
        }
    }
    return room;
}
