// Any lock that the standard guards accept: LOCK, from HEADER.
#include <mutex>
#include <shared_mutex>

#include HEADER

using Lock = LOCK;
using Hold = std::lock_guard<Lock>;
#ifdef SHARE
using Share = std::shared_lock<Lock>;
#endif
#include "scenes.h"
