"""An Event that is awaited under a lock which its setter needs. Some scenarios have a second setter that is on no stack yet."""
from __future__ import annotations

import asyncio
import concurrent.futures
import functools
import queue
import signal
import socket
import socketserver
import threading
from collections.abc import Callable, Coroutine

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
def set_when_done() -> None:
    loaded = threading.Event()
    concurrent.futures.ThreadPoolExecutor(1, "pool").submit(doze).add_done_callback(lambda _: loaded.set())
    start_threads(loaded)


@scenario
def set_by_handler() -> None:
    loaded = threading.Event()
    signal.signal(signal.SIGHUP, lambda *_: loaded.set())
    start_threads(loaded)


def serve_requests(event: threading.Event) -> None:
    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            event.set()

    start("server", socketserver.TCPServer(("127.0.0.1", 0), Handler).serve_forever)


@scenario
def set_by_request() -> None:
    loaded = threading.Event()
    serve_requests(loaded)
    start_threads(loaded)


@scenario
def other_request() -> None:
    serve_requests(threading.Event())
    start_threads(threading.Event())


class Catalogue:
    def __init__(self) -> None:
        self.guard, self.loaded, self.taken = threading.Lock(), threading.Event(), threading.Barrier(2)
        start("left", self.wait)
        start("right", self.announce)

    def wait(self) -> None:
        with self.guard:
            self.taken.wait()
            self.loaded.wait()

    def announce(self) -> None:
        self.taken.wait()
        with self.guard:
            self.loaded.set()

    def reload(self) -> None:
        with self.guard:
            self.loaded.set()


class ForcedCatalogue(Catalogue):
    def force(self) -> None:
        """A framework could call this for a request."""
        self.loaded.set()


@scenario
def locked_method() -> None:
    Catalogue()


@scenario
def free_method() -> None:
    ForcedCatalogue()


published: threading.Event


def publish() -> None:
    published.set()


@scenario
def free_function() -> None:
    global published
    start_threads(published := threading.Event())


def relay(before: threading.Event, after: threading.Event) -> None:
    before.wait()
    after.set()


def start_relays(first: threading.Event) -> None:
    second = threading.Event()
    start("left", relay, first, second)
    start("right", relay, second, first)


@scenario
def crossed_events() -> None:
    start_relays(threading.Event())


@scenario
def served_events() -> None:
    first = threading.Event()
    threading.Timer(3600, first.set).start()
    start_relays(first)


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
    once = [function]  # so that no frame still leads to it when it has run

    def serve() -> None:
        loop = asyncio.new_event_loop()
        loop.call_soon(once.pop(), loop)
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


sockets: list[socket.socket] = []


def idle_socket() -> socket.socket:
    sockets.extend(socket.socketpair())
    return sockets[-1]


@on_loop
def set_by_reader(loop: asyncio.AbstractEventLoop) -> None:
    loaded = asyncio.Event()
    loop.add_reader(idle_socket(), loaded.set)
    start_tasks(loaded)


@on_loop
def set_by_signal(loop: asyncio.AbstractEventLoop) -> None:
    loaded = asyncio.Event()
    loop.add_signal_handler(signal.SIGHUP, loaded.set)
    start_tasks(loaded)


@on_loop
def set_after_task(_: asyncio.AbstractEventLoop) -> None:
    loaded = asyncio.Event()
    tasks.append(asyncio.create_task(asyncio.sleep(3600)))
    tasks[-1].add_done_callback(print)
    tasks[-1].add_done_callback(lambda _: loaded.set())
    start_tasks(loaded)


class Feed(asyncio.Protocol):
    def __init__(self, loaded: asyncio.Event) -> None:
        self.loaded = loaded

    def data_received(self, data: bytes) -> None:
        self.loaded.set()


class Commands(Feed):
    def data_received(self, data: bytes) -> None:
        getattr(self, "on_" + data.decode())()

    def on_load(self) -> None:
        self.loaded.set()


class Table(Feed):
    def __init__(self, loaded: asyncio.Event) -> None:
        self.handlers = {b"load": loaded.set}

    def data_received(self, data: bytes) -> None:
        self.handlers[data]()


def start_tasks_after(opening: Coroutine[None, None, object], loaded: asyncio.Event) -> None:
    """The task that opens a connection has ended before the others start."""
    tasks.append(asyncio.create_task(opening))
    tasks[-1].add_done_callback(lambda _: start_tasks(loaded))


def connect(protocol: type[Feed], is_same_event: bool, loop: asyncio.AbstractEventLoop) -> None:
    loaded = asyncio.Event()
    feed = protocol(loaded if is_same_event else asyncio.Event())
    start_tasks_after(loop.create_connection(lambda: feed, sock=idle_socket()), loaded)


@on_loop
def set_by_protocol(loop: asyncio.AbstractEventLoop) -> None:
    connect(Feed, True, loop)


@on_loop
def set_by_command(loop: asyncio.AbstractEventLoop) -> None:
    connect(Commands, True, loop)


@on_loop
def set_by_table(loop: asyncio.AbstractEventLoop) -> None:
    connect(Table, True, loop)


@on_loop
def other_protocol(loop: asyncio.AbstractEventLoop) -> None:
    connect(Commands, False, loop)


@on_loop
def set_by_client(loop: asyncio.AbstractEventLoop) -> None:
    loaded = asyncio.Event()
    start_tasks_after(loop.create_server(lambda: Feed(loaded), "127.0.0.1", 0), loaded)


@on_loop
def set_by_stream(_: asyncio.AbstractEventLoop) -> None:
    async def handle(*_: object) -> None:
        loaded.set()

    loaded = asyncio.Event()
    start_tasks_after(asyncio.start_server(handle, "127.0.0.1", 0), loaded)


@on_loop
def locked_stream(_: asyncio.AbstractEventLoop) -> None:
    async def wait() -> None:
        async with guard:
            await loaded.wait()

    async def announce(*_: object) -> None:
        async with guard:
            loaded.set()

    def begin(_: object) -> None:
        tasks.extend([asyncio.create_task(wait(), name="left"), asyncio.create_task(announce(), name="right")])

    guard, loaded = asyncio.Lock(), asyncio.Event()
    tasks.append(asyncio.create_task(asyncio.start_server(announce, "127.0.0.1", 0)))
    tasks[-1].add_done_callback(begin)


@scenario
def under_uvloop() -> None:
    import uvloop

    loop = uvloop.new_event_loop()
    loop.call_soon(connect, Feed, True, loop)
    loop.call_soon(ready)
    loop.run_forever()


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
