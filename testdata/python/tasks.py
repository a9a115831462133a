"""Hangs among asyncio's tasks, and the healthy programs that look most like them."""
from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine

from stage import main, ready, scenarios

tasks: list[asyncio.Task[object]] = []


def spawn(name: str, coroutine: Coroutine[object, None, object]) -> asyncio.Task[object]:
    tasks.append(asyncio.create_task(coroutine, name=name))
    return tasks[-1]


def scenario(function: Callable[[], Coroutine[object, None, None]]) -> None:
    async def serve() -> None:
        spawn("sleeper", asyncio.sleep(3600))
        ready()
        await function()
        await asyncio.Event().wait()

    scenarios[function.__name__] = lambda: asyncio.run(serve())


class Broker:
    def __init__(self) -> None:
        self.routes, self.peers = asyncio.Lock(), asyncio.Lock()

    @contextlib.asynccontextmanager
    async def routing(self) -> AsyncIterator[None]:
        async with self.routes:
            yield

    async def reroute(self) -> None:
        async with self.routing():
            await asyncio.sleep(0.01)
            async with self.peers:
                pass

    async def greet(self) -> None:
        await self.peers.acquire()
        try:
            await asyncio.sleep(0.01)
            await self.look_up()
        finally:
            self.peers.release()

    async def look_up(self) -> None:
        async with self.routes:
            pass


@scenario
async def crossed() -> None:
    broker = Broker()
    await asyncio.gather(spawn("left", broker.reroute()), spawn("right", broker.greet()), spawn("queued", broker.look_up()))


@scenario
async def with_deadline() -> None:
    broker = Broker()
    spawn("left", broker.reroute())
    await asyncio.wait_for(spawn("right", broker.greet()), 3600)


@scenario
async def cancelled_later() -> None:
    broker = Broker()
    spawn("left", broker.reroute())
    asyncio.get_running_loop().call_later(3600, spawn("right", broker.greet()).cancel)


@scenario
async def child_under_lock() -> None:
    broker = Broker()

    async def parent() -> None:
        async with broker.routes:
            child = broker.look_up()
            if sys.version_info < (3, 11):
                await spawn("right", child)
            else:
                async with asyncio.TaskGroup() as group:
                    group.create_task(child, name="right")

    spawn("left", parent())


async def watch_under_lock(watch: Callable[[asyncio.Task[object]], Awaitable[object]]) -> None:
    broker = Broker()
    async with broker.routes:
        await watch(spawn("right", broker.look_up()))


@scenario
async def shielded() -> None:
    spawn("left", watch_under_lock(asyncio.shield))


@scenario
async def waited() -> None:
    spawn("left", watch_under_lock(lambda task: asyncio.wait([task])))


@scenario
async def waited_briefly() -> None:
    spawn("left", watch_under_lock(lambda task: asyncio.wait([task], timeout=3600)))


@scenario
async def full_under_lock() -> None:
    broker = Broker()
    outbox: asyncio.Queue[int] = asyncio.Queue(1)

    async def publish() -> None:
        async with broker.routes:
            for message in range(3):
                await outbox.put(message)

    async def deliver() -> None:
        while True:
            await outbox.get()
            await broker.look_up()

    spawn("left", publish())
    spawn("right", deliver())


@scenario
async def slow_holder() -> None:
    broker = Broker()

    async def hold() -> None:
        async with broker.routes:
            await asyncio.sleep(3600)

    jobs: asyncio.Queue[int] = asyncio.Queue()

    async def consume() -> None:
        await jobs.get()

    spawn("right", hold())
    spawn("left", broker.look_up())
    spawn("consumer", consume())


@scenario
async def condition_releases() -> None:
    """The left task is inside its with statement, but has given the lock up to wait."""
    broker = Broker()
    changed = asyncio.Condition(broker.routes)

    async def await_change() -> None:
        async with changed:
            await changed.wait()

    async def hold() -> None:
        async with changed:
            await asyncio.sleep(3600)

    spawn("left", await_change())
    spawn("right", hold())
    spawn("queued", broker.look_up())


@scenario
async def nested_permits() -> None:
    permits = asyncio.Semaphore(2)

    async def crawl() -> None:
        async with permits:
            await asyncio.sleep(0.01)
            await crawl()

    spawn("left", crawl())
    spawn("right", crawl())


@scenario
async def held_across_await() -> None:
    cache_lock = threading.Lock()

    async def fill() -> None:
        with cache_lock:
            await asyncio.sleep(0.01)

    spawn("left", fill())
    spawn("right", fill())


@scenario
async def own_loop() -> None:
    asyncio.run_coroutine_threadsafe(asyncio.sleep(0), asyncio.get_running_loop()).result()


@scenario
async def through_a_thread() -> None:
    broker, loop = Broker(), asyncio.get_running_loop()

    async def look_up() -> None:
        asyncio.current_task().set_name("right")
        await broker.look_up()

    async def offload() -> None:
        async with broker.routes:
            pool = concurrent.futures.ThreadPoolExecutor(1, "pool")
            await loop.run_in_executor(pool, lambda: asyncio.run_coroutine_threadsafe(look_up(), loop).result())

    spawn("left", offload())


main()
