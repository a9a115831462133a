// Keeps a child recorded that is given an environment of its own, as by env -i.
//
// The variables that it lacks go in front, behind a count. The child's recorder steps over
// them, so the program sees the environment that it was meant to have.
#pragma once
#include "real.h"

FROM_LIBC extern char **environ;

// Returns the path of the log, or NULL if lockspy has not asked for a recording.
const char *environment_read(void);

// Returns what lockspy or an earlier program knew of the seccomp filters, or NULL.
const char *environment_verdict(void);

// Returns the bytes of room that environment_complete needs, or 0 if env is to stay as it is.
// Under a filter that forbids its loading, the recorder is withdrawn from env instead.
size_t environment_room(strings env, bool *withdrawing);
strings environment_complete(strings env, bool withdrawing, char **room);
