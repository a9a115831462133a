"""A service in which a quarter of the workers queue behind a slow holder of a lock, and the rest idle."""
from __future__ import annotations

import queue
import sys
import threading
import time

jobs: queue.Queue[int] = queue.Queue()
ledger = threading.Lock()


def await_work(number: int, depth: int) -> None:
    if depth > 0:
        await_work(number, depth - 1)
    elif number % 4 == 0:
        with ledger:
            pass
    else:
        jobs.get()


with ledger:
    for worker in range(int(sys.argv[1]) - 1):
        threading.Thread(target=await_work, args=(worker, 5)).start()
    print("ready", flush=True)
    time.sleep(3600)
