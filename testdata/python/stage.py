"""What the scenarios share: the bystanders of a real service, and named threads."""
from __future__ import annotations

import ctypes
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable

PR_SET_NAME, PR_SET_PTRACER = 15, 0x59616D61
scenarios: dict[str, Callable[[], object]] = {}


def scenario(function: Callable[[], object]) -> Callable[[], object]:
    scenarios[function.__name__] = function
    return function


def start(name: str, function: Callable[..., object], *args: object) -> threading.Thread:
    thread = threading.Thread(name=name, target=function, args=args, daemon=True)
    thread.start()
    return thread


def doze() -> None:
    time.sleep(3600)


def add_bystanders() -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)
    start("ticker", doze)
    start("listener", select.epoll().poll)


def ready() -> None:
    os.write(1, b"ready\n")


def play(name: str) -> None:
    """Runs a scenario. One whose name starts with "lone" has no bystanders."""
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)
    if not name.startswith("lone"):
        add_bystanders()
    if scenarios[name]() is None:
        ready()
    doze()


def main() -> None:
    """Runs the scenarios that the arguments name. Several run in a child each, which takes the scenario's name."""
    if len(sys.argv) == 2:
        play(sys.argv[1])
    for name in sys.argv[1:]:
        if os.fork() == 0:
            ctypes.CDLL(None).prctl(PR_SET_NAME, name.encode(), 0, 0, 0)
            play(name)
    doze()
