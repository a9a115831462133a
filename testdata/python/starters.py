"""Two stages that block on each other's queue, while the function that has started them lives on."""
from __future__ import annotations

import asyncio
import queue

from pipeline import feed, work
from stage import doze, main, ready, scenario, start


@scenario
def sleeps() -> None:
    queues: list[queue.Queue[int]] = [queue.Queue(1), queue.Queue(1)]
    start("left", feed, *queues)
    for name in ["right"]:
        start(name, work, *queues)
    ready()
    while True:
        doze()


@scenario
def starts_more() -> None:
    queues: list[queue.Queue[int]] = [queue.Queue(1), queue.Queue(1)]
    start("left", feed, *queues)
    ready()
    while True:
        start("right", work, *queues)
        doze()


def drain_later(queues: list[queue.Queue[int]]) -> None:
    start("left", feed, *queues)
    start("right", work, *queues)
    ready()
    doze()
    for each in queues:
        each.get()


@scenario
def drains_later() -> None:
    drain_later([queue.Queue(1), queue.Queue(1)])


async def work_async(jobs: asyncio.Queue[int], results: asyncio.Queue[int]) -> None:
    while True:
        await results.put(await jobs.get())


async def feed_async(jobs: asyncio.Queue[int]) -> None:
    results: asyncio.Queue[int] = asyncio.Queue(1)
    worker = asyncio.create_task(work_async(jobs, results), name="right")
    ready()
    for job in range(9):
        await jobs.put(job)
    await results.get()
    await worker


@scenario
def runs_a_loop() -> None:
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    jobs: asyncio.Queue[int] = asyncio.Queue(1)
    loop.run_until_complete(feed_async(jobs))


main()
