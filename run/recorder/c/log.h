// The log is memory that lockspy shares with every process of the command, so what
// has been written survives its writer. recorder/log.go reads it.
//
// A writer borrows any free lane for one event, and so a thread that is killed or
// suspended halfway holds up nobody. A sequence number restores the order.
#pragma once
#include "event.h"

// Opens the log that the environment names. Only the first call can return true.
bool log_start(void);

// Returns the memory after the lanes, which is for scheduler/board.c.
void *log_board(void);

// Returns a number that no other thread of the command has.
uint32_t log_new_thread(void);

// Whether lockspy is still there.
bool log_is_read(void);

void log_write(const struct event *event, const void *payload);

// Ends the recording of this process, and lets lockspy know.
void log_give_up(void);
