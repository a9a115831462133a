"""An Event that is awaited under a lock which its setter needs. Some scenarios have a second setter that is on no stack yet."""
from __future__ import annotations

import asyncio
import concurrent.futures
import functools
import queue
import threading
from collections.abc import Callable

from stage import doze, main, ready, scenario, scenarios, start


def start_threads(loaded: threading.Event) -> None:
    guard, taken = threading.Lock(), threading.Barrier(2)

    def wait() -> None:
        with guard:
            taken.wait()
            loaded.wait()

    def announce() -> None:
        taken.wait()
        with guard:
            loaded.set()

    start("left", wait)
    start("right", announce)


@scenario
def set_by_timer() -> None:
    loaded = threading.Event()
    threading.Timer(3600, loaded.set).start()
    start_threads(loaded)


@scenario
def other_timer() -> None:
    threading.Timer(3600, threading.Event().set).start()
    start_threads(threading.Event())


@scenario
def set_by_pool() -> None:
    loaded, pool = threading.Event(), concurrent.futures.ThreadPoolExecutor(1, "pool")
    pool.submit(doze)
    pool.submit(lambda event: event.set(), loaded)
    start_threads(loaded)


@scenario
def own_full_queue() -> None:
    def crawl(pages: queue.Queue[int]) -> None:
        while True:
            page = pages.get()
            pages.put(page)
            pages.put(page)

    pages: queue.Queue[int] = queue.Queue(1)
    pages.put(0)
    start("left", crawl, pages)


tasks: list[asyncio.Task[None]] = []


def start_tasks(loaded: asyncio.Event) -> None:
    guard = asyncio.Lock()

    async def wait() -> None:
        async with guard:
            await loaded.wait()

    async def announce() -> None:
        async with guard:
            loaded.set()

    tasks.extend([asyncio.create_task(wait(), name="left"), asyncio.create_task(announce(), name="right")])


def on_loop(function: Callable[[asyncio.AbstractEventLoop], None]) -> None:
    def serve() -> None:
        loop = asyncio.new_event_loop()
        loop.call_soon(function, loop)
        loop.call_soon(ready)
        loop.run_forever()

    scenarios[function.__name__] = serve


@on_loop
def set_by_loop(loop: asyncio.AbstractEventLoop) -> None:
    loaded = asyncio.Event()
    loop.call_later(3600, functools.partial(asyncio.Event.set, loaded))
    start_tasks(loaded)


@on_loop
def other_callback(loop: asyncio.AbstractEventLoop) -> None:
    loop.call_later(3600, asyncio.Event().set)
    start_tasks(asyncio.Event())


def use_tasks_in_python() -> None:
    """Does what nest_asyncio does to tasks and futures."""
    asyncio.tasks.Task, asyncio.futures.Future = asyncio.tasks._PyTask, asyncio.futures._PyFuture


@on_loop
def hung_in_python(_: asyncio.AbstractEventLoop) -> None:
    use_tasks_in_python()
    start_tasks(asyncio.Event())


@on_loop
def set_in_python(loop: asyncio.AbstractEventLoop) -> None:
    use_tasks_in_python()
    loaded = asyncio.Event()
    loop.call_later(3600, loaded.set)
    start_tasks(loaded)


main()
