"""Threads that meet through most of what Python offers."""
import concurrent.futures
import queue
import sqlite3
import subprocess
import threading

barrier = threading.Barrier(4)
lock = threading.RLock()
results: queue.Queue[int] = queue.Queue(maxsize=2)


def work(number: int) -> None:
    barrier.wait()
    with lock:
        total = sqlite3.connect(":memory:").execute("select ? * 2", (number,)).fetchone()[0]
    results.put(total + len(subprocess.check_output(["echo", str(number)])))


with concurrent.futures.ThreadPoolExecutor(4) as pool:
    pool.map(work, range(40))
    print(sum(results.get() for _ in range(40)))
