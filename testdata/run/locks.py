"""Two threads in a cycle of threading.Lock, beside a live thread and a signal handler."""
from __future__ import annotations

import signal
import threading
import time

seats, fares = threading.Lock(), threading.Lock()


def work(first: threading.Lock, second: threading.Lock) -> None:
    with first:
        while not second.locked():
            time.sleep(0.01)
        with second:
            pass


signal.signal(signal.SIGTERM, lambda *_: None)
for pair in (seats, fares), (fares, seats):
    threading.Thread(target=work, args=pair).start()
while True:
    time.sleep(0.01)
