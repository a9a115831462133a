#include "code.h"

#include "../log.h"
#include "kernel.h"
#include "report.h"
#include "window.h"

struct code *modules;

static struct range {
    uintptr_t start, size;
} libraries[32];
static uint32_t library_count;

struct code *code_at(uintptr_t pc) {
    struct code *code = load(modules);
    while (code && (pc < code->start || pc >= peek(code->end))) code = code->next;
    return code;
}

const struct code *code_copied_to(uintptr_t address) {
    const struct code *code = load(modules);
    while (code && !(code->image && address - code_copy(code) < code->image->code_size)) code = code->next;
    return code;
}

bool code_is_library(uintptr_t pc) {
    for (uint32_t i = 0; i < peek(library_count) && i < LENGTH(libraries); i++)
        if (pc - libraries[i].start < libraries[i].size) return true;
    return false;
}

bool code_is_constant(uintptr_t address) {
    for (const struct code *code = load(modules); code; code = code->next)
        for (size_t i = 0; code->image && code->start != code->end && address - code->bias < UINT32_MAX && i < LENGTH(code->image->fixed); i++)
            if (address - code->bias >= code->image->fixed[i][0] && address - code->bias + 8 <= code->image->fixed[i][1]) return true;
    return false;
}

static const struct answer *answer_for(const struct desk *desk, uint64_t module) {
    for (uint32_t count = load(desk->answered), i = 0; i < count && i < LENGTH(desk->answers); i++)
        if (load(desk->answers[i].module) == module) return &desk->answers[i];
    return NULL;
}

static const struct answer *ask(const struct module *module, bool is_own) {
    const struct answer *answer = answer_for(log_board(), module->id);
    if (!answer) log_write(&(struct event){.kind = EVENT_TRANSLATE, .value = module->id, .kept = is_own}, NULL);
    while (!answer && peek(recording) && log_is_read()) nap(NAP_NS), answer = answer_for(log_board(), module->id);
    return answer;
}

static char *append(char *to, const char *text, size_t most) {
    while (most-- && *text) *to++ = *text++;
    return to;
}

static const struct image *map_image(const struct answer *answer) {
    enum { READ_EXECUTE = 5, SHARED = 1 };
    const struct desk *desk = log_board();
    char path[sizeof desk->folder + sizeof answer->name + 1];
    *append(append(path, desk->folder, sizeof desk->folder), answer->name, sizeof answer->name) = 0;
    long fd = kernel(OPEN_MODULE, path);
    if (fd < 0) return NULL;
    long image = system_call(SYS_mmap, 0, kernel(SEEK_END, fd), READ_EXECUTE, SHARED, fd);
    kernel(CLOSE, fd);
    return image < 0 ? NULL : (const struct image *)image;
}

// To remap none of a shared mapping maps it again, and replaces what was there in one step for all threads.
bool code_show(struct code *code, bool checks) {
    enum { MOVE_TO = 3 };
    const struct image *image = code->image;
    if (!image || (code->next && !code_is_checked(code))) return true;
    return system_call(SYS_mremap, (uintptr_t)image + (checks ? image->checked : image->unchecked), 0, image->code_size, MOVE_TO, code_copy(code)) > 0;
}

// Two threads may load one module at once. Either copy will do.
struct code *code_load(struct thread_slot *self, uintptr_t pc) {
    struct code *code = code_at(pc);
    const struct module *module = code || peek(stopped) ? NULL : module_at(&self->unwinder, recorder_thread(), pc);
    if (!module) return code;
    const struct answer *answer = ask(module, module == module_at(&self->unwinder, recorder_thread(), (uintptr_t)code_load));
    const struct image *image = answer && *answer->name ? map_image(answer) : NULL;
    // Without a copy its extent is not known, and so it is known page by page.
    if (image && (pc - module->bias < image->start || pc - module->bias >= image->end)) return kernel(UNMAP, image, image->size), NULL;
    if (!(code = pages_take(PAGE + (image ? image->code_size : 0)))) return NULL;
    *code = (struct code){module->bias, image, pc & -PAGE, (pc & -PAGE) + PAGE, module, NULL};
    if (image) code->start = module->bias + image->start, code->end = module->bias + image->end;
    if (!window_add(code) || (!image && answer && *answer->name)) window_report_gap(GAP_NO_COPY);
    if (code->image && !code_is_checked(code)) {
        uint32_t count = increment(library_count);
        if (count <= LENGTH(libraries)) libraries[count - 1] = (struct range){code->start, code->end - code->start};
    }
    return code;
}

// Returns the last place whose field is at most a value, or NULL.
static const struct place *search(const struct code *code, size_t field, uint64_t value) {
    const struct place *places = (const void *)((const char *)code->image + code->image->places);
    uint64_t low = 0, high = code->image->place_count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (*(const uint32_t *)((const char *)&places[middle] + field) <= value) low = middle + 1;
        else high = middle;
    }
    return low ? &places[low - 1] : NULL;
}

const struct place *code_place(const struct code *code, uintptr_t pc) {
    const struct place *place = code && code->image ? search(code, offsetof(struct place, original), pc - code->bias) : NULL;
    return place && place->original == pc - code->bias ? place : NULL;
}

const struct place *code_place_of_copy(const struct code *code, uintptr_t address) {
    return search(code, offsetof(struct place, copied), address - code_copy(code));
}

uintptr_t code_translate(struct thread_slot *self, uintptr_t pc) {
    const struct code *code = code_load(self, pc);
    const struct place *place = code_place(code, pc);
    return place ? code_copy(code) + place->copied : 0;
}

// The copy stays mapped, since a thread may still be in it.
bool code_retire(uintptr_t start, size_t size) {
    bool any = false;
    for (struct code *code = load(modules); code; code = code->next) {
        uintptr_t end = code->end;
        if (code->start == end || start >= end || start + size <= code->start) continue;
        store(code->end, code->start);
        route_drop(code->start, end);
        increment(code_generation);
        for (size_t i = 0; i < LENGTH(libraries); i++)
            if (libraries[i].start == code->start) libraries[i].size = 0;
        any = true;
    }
    return any;
}
