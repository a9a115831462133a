"""Two tasks that take two locks in opposite orders, with timers that cancel one of them or something else. UVLOOP=1 selects uvloop."""
from __future__ import annotations

import asyncio
import functools
import os
from collections.abc import Callable
from typing import Any

from stage import main, ready, scenarios

HOUR = 3600
kept: list[object] = []


async def take_both(outer: asyncio.Lock, inner: asyncio.Lock) -> None:
    async with outer:
        await asyncio.sleep(0)
        async with inner:
            pass


async def serve(arm: Callable[..., object]) -> None:
    first, second = asyncio.Lock(), asyncio.Lock()
    left = asyncio.create_task(take_both(first, second), name="left")
    right = asyncio.create_task(take_both(second, first), name="right")
    idler = asyncio.create_task(asyncio.sleep(HOUR), name="idler")
    kept.extend([left, right, idler, arm(functools.partial(asyncio.get_running_loop().call_later, HOUR), left, idler)])
    server = await asyncio.start_server(print, "127.0.0.1", 0)
    for _ in range(5):  # turns of the loop, by which every task has come to its wait
        await asyncio.sleep(0)
    ready()
    await server.serve_forever()


def run(arm: Callable[..., object]) -> None:
    if os.environ.get("UVLOOP"):
        import uvloop

        asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    asyncio.run(serve(arm))


async def await_task(task: asyncio.Task[None]) -> None:
    await task


async def under_timeout(task: asyncio.Task[None]) -> None:
    async with asyncio.timeout(HOUR):
        await task


def cancel_all(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()


arms: dict[str, Callable[[Any, Any, Any], object]] = {
    "by_timer": lambda later, left, _: later(left.cancel),
    "by_partial": lambda later, left, _: later(functools.partial(left.cancel, "late")),
    "by_parent": lambda later, left, _: later(asyncio.create_task(await_task(left)).cancel),
    "by_wait_for": lambda _, left, __: asyncio.create_task(asyncio.wait_for(left, HOUR)),
    "by_timeout": lambda _, left, __: asyncio.create_task(under_timeout(left)),
    "by_closure": lambda later, left, _: later(lambda: left.cancel()),
    "by_function": lambda later, left, _: later(cancel_all, [left]),
    "other_task": lambda later, _, idler: later(idler.cancel),
    "other_function": lambda later, _, idler: later(cancel_all, [idler]),
    "called_off": lambda later, left, _: later(left.cancel).cancel(),
}
scenarios.update({name: functools.partial(run, arm) for name, arm in arms.items()})
main()
