"""Hangs in CPython: the GIL against a C mutex, and two threading.Lock objects."""
from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable
from pathlib import Path

PR_SET_PTRACER = 0x59616D61
releasing_gil, keeping_gil = ctypes.CDLL(None), ctypes.PyDLL(None)


def start(name: str, run: Callable[[], object]) -> threading.Thread:
    def named() -> None:
        Path("/proc/thread-self/comm").write_text(name)
        run()

    thread = threading.Thread(target=named)
    thread.start()
    return thread


def gil() -> None:
    """The left thread takes the mutex and then needs the GIL to go on."""
    mutex, taken = ctypes.create_string_buffer(64), threading.Event()

    def hold() -> None:
        releasing_gil.pthread_mutex_lock(mutex)
        taken.set()
        while True:
            pass

    def want() -> None:
        taken.wait()
        print("ready", flush=True)
        keeping_gil.pthread_mutex_lock(mutex)

    start("left", hold)
    start("right", want).join()


def locks() -> None:
    first, second, gate = threading.Lock(), threading.Lock(), threading.Barrier(3)
    start("left", lambda: (first.acquire(), gate.wait(), second.acquire()))
    right = start("right", lambda: (second.acquire(), gate.wait(), first.acquire()))
    gate.wait()
    print("ready", flush=True)
    right.join()


releasing_gil.prctl(PR_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)
{"gil": gil, "locks": locks}[sys.argv[1]]()
