"""Locks that a loop takes one by one, and the healthy programs that look most like that."""
from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from typing import Any

from stage import main, scenario, start

gate = threading.Barrier(2)
first, second, third = threading.Lock(), threading.Lock(), threading.Lock()
suspended: list[Any] = []


class Shard:
    def __init__(self, lock: threading.Lock) -> None:
        self.lock = lock


def take_all(locks: list[threading.Lock], meet: Callable[[], object]) -> None:
    for lock in locks:
        lock.acquire()
        meet()
    for taken in reversed(locks):
        taken.release()


@scenario
def in_the_loop() -> None:
    """Each waits in its third turn for the lock of the other's first."""
    for _ in range(2000):  # so that the interpreter specialises its instructions
        take_all([first, second], int)
    start("left", take_all, [first, threading.Lock(), second], gate.wait)
    start("right", take_all, [second, threading.Lock(), first], gate.wait)


def freeze(shards: list[Shard]) -> None:
    for shard in shards:
        shard.lock.acquire()
    try:
        gate.wait()
        with third:
            pass
    finally:
        for shard in shards:
            shard.lock.release()


def take_both(outer: threading.Lock, inner: threading.Lock) -> None:
    with outer:
        gate.wait()
        with inner:
            pass


@scenario
def after_the_loop() -> None:
    start("left", freeze, [Shard(first), Shard(second)])
    start("right", take_both, third, first)


def dine(forks: dict[str, threading.Lock], order: str) -> None:
    for name in tuple(order):
        forks[name].acquire()
        gate.wait()
    for name in order:
        forks[name].release()


@scenario
def by_key() -> None:
    forks = {"a": first, "b": second}
    start("left", dine, forks, "ab")
    start("right", dine, forks, "ba")


def pause_at(lock: threading.Lock) -> None:
    if lock is second:
        gate.wait()
        gate.wait()
        with third:
            pass


def visit_each(locks: list[threading.Lock]) -> None:
    for lock in locks:
        lock.acquire()
        pause_at(lock)
        lock.release()


def try_each(locks: list[threading.Lock]) -> None:
    taken = []
    for lock in locks:
        if lock.acquire(blocking=False):
            taken.append(lock)
        pause_at(lock)
    for lock in taken:
        lock.release()


def cross_with(visit: Callable[[list[threading.Lock]], None], is_taken_before: bool) -> None:
    """The visitor has been past the first lock, which this thread then has without a sign."""
    if is_taken_before:
        first.acquire()
    start("left", visit, [first, second])
    gate.wait()
    if not is_taken_before:
        first.acquire()
    start("right", take_both, third, first)


@scenario
def one_at_a_time() -> None:
    cross_with(visit_each, is_taken_before=False)


@scenario
def only_tried() -> None:
    cross_with(try_each, is_taken_before=True)


@scenario
def under_trio() -> None:
    import trio

    start("left", trio.run, trio.sleep_forever)


@scenario
def under_greenlet() -> None:
    import greenlet

    def hold() -> None:
        with first:
            greenlet.getcurrent().parent.switch()

    suspended.append(greenlet.greenlet(hold))
    suspended[0].switch()


class OwnTask:
    """What asyncio asks of a task that derives from neither of its own."""

    _asyncio_future_blocking = False


@scenario
def own_task_class() -> None:
    suspended.append(OwnTask())
    asyncio._register_task(suspended[0])


main()
