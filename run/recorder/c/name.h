// The names of threads. Few programs call prctl, so a seccomp filter that the recorder has not seen may well kill for it.
// The kernel is therefore asked only at the start, and once the program itself has named a thread.
#pragma once
#include "system.h"

enum { NAME_SIZE = 16 };

// Copies the calling thread's name, and returns false if that is unknown.
bool name_read(void *name);

void name_remember_program(void);
void name_notice_prctl(int option);
