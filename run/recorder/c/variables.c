// A library may have a variable with the name of a hook, such as shutdown. The loader then binds
// the references to it to the hook's code. This binds them again, as they would have been.
#include "calls.h"
#include "real.h"
#include "stack/module.h"

struct symbol {
    uint32_t name;
    uint8_t type : 4, binding : 4, visibility;
    uint16_t section;
    uint64_t value, size;
};

struct relocation {
    uint64_t offset;
    uint32_t type, symbol;
    int64_t addend;
};

static uint32_t elf_hash(const char *name) {
    uint32_t hash = 0;
    for (; *name; name++) hash = 16 * hash + (uint8_t)*name, hash ^= hash >> 24 & 0xf0;
    return hash & 0xfffffff;
}

static bool defines(const struct object *object, const char *name) {
    const struct symbol *symbols = object_table(object, DT_SYMTAB);
    const char *names = object_table(object, DT_STRTAB);
    const uint32_t *table = object_table(object, DT_HASH), *buckets = table + 2, *chains = buckets + *table;
    for (uint32_t i = buckets[elf_hash(name) % *table]; i; i = chains[i]) {
        const char *a = names + symbols[i].name, *b = name;
        while (*a && *a == *b) a++, b++;
        if (*a == *b && symbols[i].section) return true;
    }
    return false;
}

// The loader has made part of the object read-only, in whole pages and by this same call.
static void overwrite(const struct object *object, uintptr_t at, const void *bytes, size_t size) {
    enum { PT_GNU_RELRO = 0x6474e552, READABLE = 1, WRITABLE = 2, AT_PAGESZ = 6 };
    uintptr_t page = getauxval(AT_PAGESZ), start = at & -page;
    bool is_sealed = object_covers(object, PT_GNU_RELRO, start + page - 1);
    if (is_sealed && kernel6(SYS_mprotect, start, at + size - start, READABLE | WRITABLE, 0, 0, 0)) return;
    memcpy((void *)at, bytes, size);
    if (is_sealed) kernel6(SYS_mprotect, start, at + size - start, READABLE, 0, 0, 0);
}

static int bind_again(const struct object *object, __attribute__((unused)) size_t size, void *recorder) {
    enum { STT_OBJECT = 1, ADDRESS = BY_ARCH(1, 257), COPY = BY_ARCH(5, 1024), GLOB_DAT = BY_ARCH(6, 1025) };
    const struct relocation *relocations = object_table(object, DT_RELA);
    const struct symbol *symbols = object_table(object, DT_SYMTAB);
    const char *names = object_table(object, DT_STRTAB);
    // Those without a symbol come first, and are most.
    for (size_t i = object_entry(object, DT_RELACOUNT), count = object_entry(object, DT_RELASZ) / sizeof *relocations; i < count; i++) {
        struct relocation r = relocations[i];
        const struct symbol *symbol = &symbols[r.symbol];
        const char *name = names + symbol->name, *variable;
        // No hook has a mangled name, and C++ has many.
        if (symbol->type != STT_OBJECT || *name == '_' || !defines(recorder, name) || !(variable = dlsym(AFTER_THIS_LIBRARY, name))) continue;
        uintptr_t at = object->bias + r.offset;
        bool points_to_hook = (r.type == ADDRESS || r.type == GLOB_DAT) && object_covers(recorder, PT_LOAD, *(uintptr_t *)at - r.addend);
        if (points_to_hook) overwrite(object, at, &(const char *){variable + r.addend}, sizeof variable);
        if (r.type == COPY) overwrite(object, at, variable, symbol->size);
    }
    return 0;
}

__attribute__((constructor)) static void reveal_variables(void) {
    struct object recorder;
    if (object_at((uintptr_t)reveal_variables, &recorder)) dl_iterate_phdr(bind_again, &recorder);
}
