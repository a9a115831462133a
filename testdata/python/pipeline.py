"""Two stages that block on each other's queue, if both queues are small."""
from __future__ import annotations

import queue


def feed(jobs: queue.Queue[int], results: queue.Queue[int]) -> None:
    for job in range(9):
        jobs.put(job)
    results.get()


def work(jobs: queue.Queue[int], results: queue.Queue[int]) -> None:
    while True:
        results.put(jobs.get())
