#include "module.h"

#include "../calls.h"
#include "../log.h"
#include "../real.h"
#include "table.h"

enum { PT_GNU_EH_FRAME = 0x6474e550, PATH_MAX = 4096 };

struct elf_header {
    uint8_t before[32];
    uint64_t segments_at, sections_at;
    uint8_t between[8];
    uint16_t segment_count, section_size, section_count, names_section;
};

struct section {
    uint32_t name, type;
    uint64_t flags, address, offset, size, rest[3];
};

struct found_object {
    uint64_t flags;
    const struct elf_header *start;
    const void *end;
    const struct object *link_map;
    uint64_t rest[8];
};

FROM_LIBC __attribute__((weak)) int _dl_find_object(uintptr_t address, struct found_object *found);

static struct table modules;

struct search {
    uintptr_t pc;
    struct object object;
};

static int visit(const struct object *object, __attribute__((unused)) size_t size, void *argument) {
    struct search *search = argument;
    return object_covers(object, PT_LOAD, search->pc) && (search->object = *object, true);
}

// dl_iterate_phdr takes the loader's lock, which _dl_find_object (glibc 2.35) avoids.
static bool ask_loader(struct search *search) {
    enum { ELF_MAGIC = 0x464c457f };
    struct found_object found;
    if (_dl_find_object) {
        if (_dl_find_object(search->pc, &found)) return false;
        if (*(const uint32_t *)found.start == ELF_MAGIC && found.start->segments_at < PAGE) {
            const void *segments = (const char *)found.start + found.start->segments_at;
            search->object = (struct object){found.link_map->bias, found.link_map->name, segments, found.start->segment_count};
            return true;
        }
    }
    return dl_iterate_phdr(visit, search);
}

// A check for races comes between any two instructions, where the loader must not change a vector register.
bool object_at(uintptr_t pc, struct object *object) {
    struct search search = {.pc = pc};
#ifdef RACES
    _Alignas(64) char vectors[512];
    __asm__ volatile("fxsave64 %0" : "=m"(vectors) : : "memory");
    bool found = ask_loader(&search);
    __asm__ volatile("fxrstor64 %0" : : "m"(vectors) : "memory");
#else
    bool found = ask_loader(&search);
#endif
    *object = search.object;
    return found;
}

static char program_path[PATH_MAX];

void module_remember_program(void) { kernel(READ_LINK, "/proc/self/exe", program_path, PATH_MAX - 1); }

// Returns the length of the path.
static size_t absolute_path(const char *name, bool is_program, char *path) {
    enum { AT_EXECFN = 31 };
    long length = 0;
    if (is_program && !(name = *program_path ? program_path : (const char *)getauxval(AT_EXECFN))) return 0;
    if (*name != '/' && (length = kernel(GET_DIRECTORY, path, PATH_MAX)) > 0) path[length - 1] = '/';
    if (length < 0) length = 0;
    while (*name && length < PATH_MAX) path[length++] = *name++;
    return length;
}

static bool is_program(const struct object *object) {
    enum { AT_PHDR = 3 };
    return !object->name || !*object->name || (!is_glibc && (uintptr_t)object->segments == getauxval(AT_PHDR));
}

static bool read_at(long fd, void *into, size_t size, uint64_t offset) { return kernel(READ_AT, fd, into, size, offset) == (long)size; }

// musl-gcc links no index of the unwind tables, and then only the file's sections tell where they are.
static void find_tables(struct module *module, const char *path, const uint64_t *loaded) {
    enum { EH_FRAM = 0x6d6172665f68652e };  // ".eh_fram"
    const struct elf_header *header = (const void *)loaded;
    long fd = kernel(OPEN_MODULE, path);
    if (fd < 0) return;
    struct section names, section;
    uint64_t on_disk[WORDS(sizeof *header)], name[2];
    bool usable = read_at(fd, on_disk, sizeof on_disk, 0) && read_at(fd, &names, sizeof names, header->sections_at + header->names_section * sizeof names);
    for (size_t i = 0; usable && i < LENGTH(on_disk); i++) usable = on_disk[i] == loaded[i];
    for (size_t i = 0; usable && i < header->section_count; i++) {
        usable = read_at(fd, &section, sizeof section, header->sections_at + i * sizeof section) && read_at(fd, name, sizeof name, names.offset + section.name);
        if (usable && section.address && name[0] == EH_FRAM && (uint16_t)name[1] == 'e') {
            module->tables.start = (const uint8_t *)(module->bias + section.address);
            module->tables.end = module->tables.start + section.size;
        }
    }
    kernel(CLOSE, fd);
}

// The object's first page has its layout and build ID, by which lockspy knows the file again.
static void describe(struct module *module, const struct object *object, uint32_t thread) {
    // Not on the stack, which may be a small one.
    struct {
        uint64_t headers[WORDS(PAGE)];
        char path[PATH_MAX];
    } *payload = pages_take(sizeof *payload);
    if (!payload) return;

    module->bias = object->bias;
    for (const struct segment *s = object->segments; s < object->segments + object->segment_count; s++) {
        const void *start = (const void *)(object->bias + s->address);
        if (s->type == PT_GNU_EH_FRAME) module->tables.index = start;
        if (s->type == PT_LOAD && !s->offset) memcpy(payload->headers, start, s->file_size < PAGE ? s->file_size : PAGE);
    }
    size_t words = WORDS(PAGE + absolute_path(object->name, is_program(object), payload->path));
    if (!module->tables.index) find_tables(module, payload->path, payload->headers);
    for (size_t i = 0; i < words; i++) module->id = mix(module->id, ((const uint64_t *)payload)[i]);
    log_write(&(struct event){.kind = EVENT_MODULE, .words = words, .thread = thread, .object = module->bias, .value = module->id}, payload);
    pages_give_back(payload, sizeof *payload);
}

const struct module *module_at(struct unwinder *unwinder, uint32_t thread, uintptr_t pc) {
    struct object object;
    if (!object_at(pc, &object)) return NULL;
    uint64_t key = mix(peek(code_generation), (uintptr_t)object.segments);
    struct module *module = table_find(&modules, key);
    if (module || !(module = table_allocate(unwinder, sizeof *module))) return module;
    describe(module, &object, thread);
    table_add(&modules, &module->entry, key);
    return module;
}

// Other code may come to lie at the same addresses.
HOOK int dlclose(void *handle) {
    int result = REAL(dlclose)(handle);
    increment(code_generation);
    return result;
}
