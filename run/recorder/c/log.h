// The log is memory that lockspy shares with every process of the command, so what
// has been written survives its writer. recorder/drain.go reads it.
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

// A request that a thread logs for itself causes nothing in other threads. Unlike other events it
// takes no new sequence number, which would move a cache line between processors each time.
void log_append(const struct event *event, const void *payload, bool is_own_request);

INLINE void log_write(const struct event *event, const void *payload) { log_append(event, payload, false); }

// Ends the recording of this process, and lets lockspy know.
void log_give_up(void);
