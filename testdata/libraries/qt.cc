#include <QtCore/QMutex>
#include <QtCore/QReadWriteLock>

#ifdef SHARE
using Lock = QReadWriteLock;
struct Hold : QWriteLocker { explicit Hold(Lock &lock) : QWriteLocker(&lock) {} };
struct Share : QReadLocker { explicit Share(Lock &lock) : QReadLocker(&lock) {} };
#else
using Lock = LOCK;
#if QT_VERSION < QT_VERSION_CHECK(6, 0, 0)
using Locker = QMutexLocker;
#else
using Locker = QMutexLocker<Lock>;
#endif
struct Hold : Locker { explicit Hold(Lock &lock) : Locker(&lock) {} };
#endif
#include "scenes.h"
