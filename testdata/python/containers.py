"""Two stages that block on each other's queue, beside a sleeper that will come by one of the queues in some way."""
from __future__ import annotations

import functools
import queue
import sched
from collections.abc import Callable, Iterator

from pipeline import feed, work
from stage import doze, main, scenario, start

queues: dict[str, queue.Queue[int]] = {}
cache = {n: [{str(m): [m] for m in range(40)}] * 40 for n in range(2000)}


class Reader:
    def __init__(self, source: queue.Queue[int]) -> None:
        self.source = source

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.source.get()


def read(source: queue.Queue[int]) -> Iterator[int]:
    while True:
        yield source.get()


def find(name: str) -> queue.Queue[int]:
    return queues[name]


def look_up() -> None:
    doze()
    find("results").get()


def visit() -> None:
    doze()
    for each in queues.values():
        each.get()


def call(function: Callable[[], object]) -> None:
    doze()
    function()


def advance(items: Iterator[int]) -> None:
    doze()
    next(items)


def leave(reader: Reader) -> None:
    with reader:
        doze()


def comprehend(results: queue.Queue[int]) -> list[int]:
    doze()
    return [results.get() for _ in range(3)]


def sweep() -> None:
    doze()
    cache.clear()


def start_stages() -> queue.Queue[int]:
    jobs: queue.Queue[int] = queue.Queue(1)
    results = queues["results"] = queue.Queue(1)
    start("left", feed, jobs, results)
    start("right", work, jobs, results)
    return results


@scenario
def looks_up() -> None:
    start_stages()
    start("sleeper", look_up)


@scenario
def visits() -> None:
    start_stages()
    start("sleeper", visit)


@scenario
def calls() -> None:
    start("sleeper", call, functools.partial(queue.Queue.get, start_stages()))


@scenario
def generates() -> None:
    start("sleeper", advance, read(start_stages()))


@scenario
def iterates() -> None:
    start("sleeper", advance, iter(start_stages().get, None))


@scenario
def leaves() -> None:
    start("sleeper", leave, Reader(start_stages()))


@scenario
def comprehends() -> None:
    start("sleeper", comprehend, start_stages())


@scenario
def schedules() -> None:
    scheduler = sched.scheduler()
    scheduler.enter(3600, 1, start_stages().get)
    start("sleeper", scheduler.run)


@scenario
def reads_another() -> None:
    start_stages()
    start("sleeper", advance, read(queue.Queue()))


@scenario
def sweeps() -> None:
    start_stages()
    start("sleeper", sweep)


main()
