// Where translated code and stubs.S find the fields of struct thread_slot, which gs points at.
// races/translate/assemble.go has some of the same numbers.
#pragma once

#define AT_STAMP 8
#define AT_DIRECTORY 16
#define AT_ROUTES 24
#define AT_CALLERS 32
#define AT_CHECK 40
#define AT_ROUTE 48
#define AT_BEFORE_CALL 56
#define AT_AFTER_CALL 64
#define AT_STRING_OP 72
#define AT_RAX 80
#define AT_RCX 88
#define AT_RDX 96
#define AT_TARGET 104
#define AT_LOCK_STAMP 144
#define AT_MASKS 152

#define RED_ZONE 128

// The shadow is kept in chunks, each for this many bits of address.
#define CHUNK_BITS 24
#define CHUNKS (1 << (47 - CHUNK_BITS))

// In a granule's filter: nothing writes here.
#define CONSTANT (1 << 25)

#define LANDINGS 1024
#define LANDING_SIZE 16
