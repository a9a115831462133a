// Python's own stacks.
#include "../log.h"
#include "python.h"

static long name_offset, file_offset;

bool python_stacks_start(void) {
    enum { MEMBER_TABLE = 72 };
    const struct { const char *name; int type; long offset, unused[2]; } *member = PyType_GetSlot(PyCode_Type, MEMBER_TABLE);
    for (; member && member->name; member++) {
        if (equals(member->name, "co_name")) name_offset = member->offset;
        if (equals(member->name, "co_filename")) file_offset = member->offset;
    }
    return name_offset && file_offset;
}

void python_read_calls(struct calls *calls, unsigned most) {
    calls->count = 0;
    for (object *frame = PyEval_GetFrame(); frame; frame = calls->count < most ? borrowed(PyFrame_GetBack(frame)) : NULL) {
        char *code = (char *)borrowed(PyFrame_GetCode(frame));
        calls->frames[calls->count++] = (struct source_frame){frame, (object *)code, *(object **)(code + name_offset), *(object **)(code + file_offset)};
    }
}

uint64_t python_identify(struct thread *self, const struct calls *calls) {
    const struct source_frame *frame, *end = calls->frames + calls->count;
    uint64_t id = 1;
    for (frame = calls->frames; frame < end; frame++) {
        uint64_t place = (PyFrame_GetLasti ?: PyFrame_GetLineNumber)(frame->frame);
        id = mix(mix(id + (uintptr_t)frame->code + (place << 48), PyObject_Hash(frame->function)), PyObject_Hash(frame->file));
    }
    if (!seen_add(&self->seen, id)) return id;
    python_hook_queue();

    _Alignas(8) char payload[2048] = {0}, *at = payload;
    for (frame = calls->frames; frame < end; frame++) {
        long function_size, file_size;
        uint32_t line = PyFrame_GetLineNumber(frame->frame);
        const char *function = text_of(frame->function, &function_size), *file = text_of(frame->file, &file_size);
        if ((long)sizeof line + function_size + file_size + 2 > payload + sizeof payload - at) break;
        at = (char *)memcpy(at, &line, sizeof line) + sizeof line;
        at = (char *)memcpy(at, function, function_size) + function_size + 1;
        at = (char *)memcpy(at, file, file_size) + file_size + 1;
    }
    log_write(&(struct event){.kind = EVENT_SOURCE_STACK, .words = WORDS(at - payload), .thread = self->number, .stack = id}, payload);
    return id;
}
