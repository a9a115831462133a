"""Two threads that take two locks in opposite orders, one after the other. The argument says how."""
from __future__ import annotations

import concurrent.futures
import logging
import os
import queue
import sys
import threading
import time
from typing import Any, Callable

Action = Callable[[], Any]
mode = sys.argv[1]
seats, fares = (threading.RLock(), threading.RLock()) if mode == "reentrant" else (threading.Lock(), threading.Lock())
booked = False


def book() -> None:
    global booked
    with seats:
        with fares:  # book wants fares
            pass
    booked = True


def refund() -> None:
    with fares:
        if mode == "tried":
            taken = seats.acquire(False)
        elif mode == "timed":
            taken = seats.acquire(timeout=5)
        else:
            taken = seats.acquire(True, -1)  # refund wants seats
        assert taken
        seats.release()


def await_booking() -> None:
    """Waits by means that order nothing."""
    while not booked:
        time.sleep(0.01)
    time.sleep(0.05)


def together(first: list[Action], second: list[Action]) -> None:
    threads = [threading.Thread(target=lambda actions=actions: [act() for act in actions]) for actions in (second, first)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def nest_new_locks(order: int) -> None:
    outer, inner = [threading.Lock(), threading.Lock()][::order]
    with outer, inner:
        pass


def busy_library() -> None:
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda n: logging.debug("%s", __import__("json").dumps(n)) or n, range(300))) == 44850
    with seats:
        assert not threading.Event().wait(0.001)
        assert not seats.acquire(timeout=0.001)
    for wrong in (seats.release, threading.RLock().release, lambda: seats.acquire(1, 2, 3), lambda: seats.acquire(False, 1)):
        try:
            wrong()
        except (RuntimeError, TypeError, ValueError) as error:
            print(repr(error), file=sys.stderr)


event, jobs, signal, (reader, writer) = threading.Event(), queue.Queue(), threading.Lock(), os.pipe()
letters: queue.SimpleQueue[int] = queue.SimpleQueue()
signal.acquire()
if mode == "event":
    together([book, event.set], [event.wait, refund])
elif mode == "event-set-already":
    together([book, event.set], [await_booking, event.wait, refund])
elif mode == "event-too-early":
    together([event.set, book], [await_booking, event.wait, refund])
elif mode == "queue":
    together([book, lambda: jobs.put(1)], [await_booking, jobs.get, refund])
elif mode == "simple-queue":
    together([book, lambda: letters.put(1)], [await_booking, letters.get, refund])
elif mode == "simple-queue-too-early":
    together([lambda: letters.put_nowait(item=1), book], [await_booking, letters.get_nowait, refund])
elif mode == "copied-pipe":
    together([book, lambda: os.write(os.dup(writer), b".")], [lambda: os.read(reader, 1), refund])
elif mode == "lock-as-signal":
    together([book, signal.release], [signal.acquire, refund])
elif mode == "pipe":
    together([book, lambda: os.write(writer, b".")], [lambda: os.read(reader, 1), refund])
elif mode == "joined":
    together([book], [])
    together([refund], [])
elif mode == "reused":
    together([lambda: nest_new_locks(1), book], [await_booking, lambda: nest_new_locks(-1), lambda: nest_new_locks(1)])
elif mode == "library":
    busy_library()
else:
    together([book], [await_booking, refund])
