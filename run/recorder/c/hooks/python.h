// What the hooks for CPython share.
#pragma once
#include "../real.h"
#include "../text.h"
#include "../threads.h"

typedef struct object object;
typedef object *method(object *self, void *a, void *b, void *c);

// All of this is in Python's stable ABI. It is missing from other programs.
#define FROM_PYTHON extern FROM_LIBC __attribute__((weak))
FROM_PYTHON struct builtin { const char *name; object *(*start)(void); } *PyImport_Inittab;
FROM_PYTHON char PyBaseObject_Type[], PyCode_Type[], _Py_TrueStruct[], _Py_FalseStruct[];
FROM_PYTHON const char *Py_GetVersion(void), *PyUnicode_AsUTF8AndSize(object *, long *);
FROM_PYTHON object *PySys_GetObject(const char *), *PyModule_GetDict(object *), *PyDict_GetItemString(object *, const char *), *PyObject_GetAttrString(void *, const char *);
FROM_PYTHON object *PyEval_GetFrame(void), *PyFrame_GetBack(object *), *PyFrame_GetCode(object *), *PyLong_FromLong(long);
FROM_PYTHON void *PyType_GetSlot(void *, int), *PyEval_SaveThread(void), PyEval_RestoreThread(void *), Py_DecRef(object *), PyErr_Clear(void);
FROM_PYTHON int PyFrame_GetLineNumber(object *), PyArg_ParseTupleAndKeywords(object *, object *, const char *, const char **, ...);
FROM_PYTHON long PyLong_AsLong(object *), PyObject_Hash(object *), PyTuple_Size(object *);
FROM_PYTHON int PyFrame_GetLasti(object *);  // since 3.11, when lines became slow to find

// For a reference that something else keeps alive.
static inline object *borrowed(object *reference) { return Py_DecRef(reference), reference; }

static inline const char *text_of(object *string, long *size) {
    const char *text = PyUnicode_AsUTF8AndSize(string, size);
    return text ?: (PyErr_Clear(), *size = 0, "");
}

struct definition {
    const char *name;
    method *function;
    int flags;
    const char *documentation;
};

enum { METHOD_TABLE = 64 };

static inline object *item(object *dictionary, const char *name) { return dictionary ? PyDict_GetItemString(dictionary, name) : NULL; }

struct calls {
    unsigned count;
    struct source_frame { object *frame, *code, *function, *file; } frames[8];
};

// Learns where a code object has its names, and returns false if it cannot.
bool python_stacks_start(void);

void python_read_calls(struct calls *calls, unsigned most);

// Returns the ID of the stack, which is logged if it is new.
uint64_t python_identify(struct thread *self, const struct calls *calls);

void python_hook_queue(void);
