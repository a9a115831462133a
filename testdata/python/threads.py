"""Hangs among Python's threads, and the healthy programs that look most like them."""
from __future__ import annotations

import concurrent.futures
import contextlib
import ctypes
import fcntl
import importlib
import logging
import multiprocessing
import multiprocessing.pool
import os
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path

from stage import doze, main, ready, scenario, start

seats, fares = threading.Lock(), threading.Lock()
gate = threading.Barrier(2)


def take_both(first: threading.Lock, second: threading.Lock) -> None:
    with first:
        gate.wait()
        with second:
            pass


@scenario
def crossed() -> None:
    start("left", take_both, seats, fares)
    start("right", take_both, fares, seats)


class Account:
    __slots__ = ("guard",)

    def __init__(self) -> None:
        self.guard = threading.Lock()

    def pay(self, other: Account, meet: bool) -> bool:
        self.guard.acquire()
        try:
            if not meet:
                return False
            gate.wait()
            other.guard.acquire()
            other.guard.release()
            return True
        finally:
            self.guard.release()


@scenario
def bare_calls() -> None:
    one, two = Account(), Account()
    for _ in range(5000):  # so that the interpreter specialises its instructions
        one.pay(two, False)
    start("left", one.pay, two, True)
    start("right", two.pay, one, True)


class Guard:
    def __init__(self) -> None:
        self.inner = threading.Lock()

    def __enter__(self) -> None:
        self.inner.acquire()

    def __exit__(self, *_: object) -> None:
        self.inner.release()


@contextlib.contextmanager
def seated() -> Iterator[None]:
    with seats:
        yield


@scenario
def wrapped() -> None:
    guard = Guard()

    def left() -> None:
        with guard:
            gate.wait()
            with seated():
                pass

    def right() -> None:
        with contextlib.ExitStack() as stack:
            stack.enter_context(seated())
            gate.wait()
            with guard:
                pass

    start("left", left)
    start("right", right)


class Session:
    def __init__(self) -> None:
        self.token_lock = threading.Lock()

    def token(self) -> None:
        with self.token_lock:
            pass

    def renew(self) -> None:
        with self.token_lock:
            start("queued", self.token)
            self.token()


@scenario
def taken_twice() -> None:
    start("left", Session().renew)


@scenario
def nested_with() -> None:
    def book() -> None:
        with seats, seats:
            pass

    start("left", book)


@scenario
def slow_holder() -> None:
    def hold() -> None:
        with seats:
            start("left", wait)
            doze()

    def wait() -> None:
        with fares:
            pass
        with seats:
            pass

    start("right", hold)


@scenario
def timed() -> None:
    def try_both() -> None:
        with fares:
            gate.wait()
            if seats.acquire(timeout=3600):
                seats.release()

    start("left", take_both, seats, fares)
    start("right", try_both)


@scenario
def as_signal() -> None:
    def await_change() -> None:
        seats.acquire()
        seats.acquire()
        seats.release()

    start("left", await_change)


@scenario
def logging_under_rlock() -> None:
    logging.basicConfig(filename=os.devnull)
    stock = threading.RLock()

    class Shelf:
        def __str__(self) -> str:
            gate.wait()
            with stock:
                return "shelf"

    def restock() -> None:
        with stock:
            gate.wait()
            logging.error("restocked")

    start("left", restock)
    start("right", logging.error, "%s", Shelf())


@scenario
def owner_ended() -> None:
    stock = threading.RLock()
    owner = start("right", lambda: (stock.acquire(), gate.wait()))

    def wait() -> None:
        gate.wait()
        owner.join()
        with stock:
            pass

    start("left", wait)


@scenario
def condition_releases() -> None:
    """The left thread is inside its with statement, but has given the lock up to wait."""
    changed = threading.Condition(seats)

    def await_change() -> None:
        with changed:
            start("right", hold)
            changed.wait()

    def hold() -> None:
        with changed:
            start("queued", take_both, seats, fares)
            doze()

    start("left", await_change)


@scenario
def join_under_lock() -> None:
    def stop() -> None:
        with seats:
            start("right", take_both, seats, fares).join()

    start("left", stop)


@scenario
def idle() -> None:
    jobs: queue.Queue[int] = queue.Queue()
    full: queue.Queue[int] = queue.Queue(1)
    mail: queue.SimpleQueue[int] = queue.SimpleQueue()
    stopping, permits = threading.Event(), threading.Semaphore(0)
    full.put(1)
    start("consumer", lambda: jobs.get())
    start("producer", lambda: full.put(2))
    start("reader", lambda: mail.get())
    start("stopper", lambda: stopping.wait())
    start("taker", lambda: permits.acquire())
    start("lonely", lambda: gate.wait())


@scenario
def nested_permits() -> None:
    permits = threading.BoundedSemaphore(2)
    start("left", take_both, permits, permits)
    start("right", take_both, permits, permits)


@scenario
def own_pool() -> None:
    pool = concurrent.futures.ThreadPoolExecutor(2, "pool")

    def by_result() -> None:
        gate.wait()
        pool.submit(int).result()

    def by_wait() -> None:
        gate.wait()
        concurrent.futures.wait([pool.submit(int), pool.submit(int)])

    pool.submit(by_result)
    pool.submit(by_wait)


@scenario
def busy_pool() -> None:
    pool = concurrent.futures.ThreadPoolExecutor(2, "pool")
    pool.submit(doze)
    pool.submit(lambda: pool.submit(int).result())


@scenario
def result_under_lock() -> None:
    pool = concurrent.futures.ThreadPoolExecutor(1, "pool")

    def ask() -> None:
        with seats:
            answer = pool.submit(take_both, seats, fares)
            answer.result()

    start("left", ask)


@scenario
def import_lock() -> None:
    Path("eager.py").write_text("import stage\nstage.start('right', __import__, 'eager').join()\n")
    sys.path.append(".")
    start("left", importlib.import_module, "eager")


def fork_while_held(lock: threading.Lock | threading.RLock) -> object:
    def hold() -> None:
        with lock:
            gate.wait()
            doze()

    start("holder", hold)
    gate.wait()
    child = os.fork()
    if child == 0:
        ready()
        with lock:
            pass
    return os.waitpid(child, 0)


@scenario
def fork_lock() -> object:
    return fork_while_held(seats)


@scenario
def fork_rlock() -> object:
    return fork_while_held(threading.RLock())


@scenario
def lone_full_queue() -> object:
    forking = multiprocessing.get_context("fork")
    results = forking.Queue()

    def produce() -> None:
        results.put(bytes(1 << 20))
        ready()

    child = forking.Process(target=produce)
    child.start()
    return child.join()


@scenario
def shared_locks() -> None:
    forking = multiprocessing.get_context("fork")
    start("left", take_both, *(pair := (forking.Lock(), forking.Lock())))
    start("right", take_both, *reversed(pair))


@scenario
def killed_holder() -> None:
    forking = multiprocessing.get_context("fork")
    turn = forking.Lock()
    child = forking.Process(target=turn.acquire)
    child.start()
    child.join()
    start("left", take_both, turn, seats)


@scenario
def idle_processes() -> None:
    pool = multiprocessing.get_context("fork").Pool(2)
    start("left", lambda: pool.apply(doze))


@scenario
def shared_apart() -> None:
    forking = multiprocessing.get_context("fork")
    one, other, meeting = forking.Lock(), forking.RLock(), forking.Barrier(2)

    def take_across(first: threading.Lock, second: threading.Lock) -> None:
        with first:
            meeting.wait()
            with second:
                pass

    forking.Process(target=take_across, args=(one, other)).start()
    start("left", take_across, other, one)


def crash() -> None:
    os.kill(os.getpid(), signal.SIGKILL)


@scenario
def lost_job() -> None:
    pool = multiprocessing.get_context("fork").Pool(2)
    start("left", lambda: pool.apply(crash))


@scenario
def own_thread_pool() -> None:
    pool = multiprocessing.pool.ThreadPool(1)
    pool._pool[0].name = "right"
    start("left", lambda: pool.apply(lambda: pool.apply(doze)))


def take_inherited() -> None:
    with seats:
        pass


@scenario
def forked_executor() -> None:
    with seats:
        pool = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
        pool.submit(os.getpid).result()
    start("left", lambda: pool.submit(take_inherited).result())


class Table:
    def __init__(self) -> None:
        self.forks = [threading.Lock(), threading.Lock()]

    def dine(self, near: int, far: int) -> None:
        forks = self.forks
        forks[near].acquire()
        gate.wait()
        self.forks[far].acquire()
        self.forks[far].release()
        forks[near].release()

    def serve(self) -> None:
        self.forks[1].acquire()
        gate.wait()
        self.forks[0].acquire()
        self.forks[0].release()
        self.forks[1].release()


@scenario
def subscripts() -> None:
    table = Table()
    start("left", table.dine, 0, 1)
    start("right", table.serve)


class Ledger:
    def __init__(self) -> None:
        self.guard = threading.Lock()

    def begin(self) -> None:
        self.guard.acquire()

    def commit(self) -> None:
        self.guard.release()

    def entries(self) -> Iterator[int]:
        with self.guard:
            yield 1


@scenario
def transactions() -> None:
    def post(first: Ledger, second: Ledger) -> None:
        first.begin()
        gate.wait()
        second.begin()
        second.commit()
        first.commit()

    def browse(first: Ledger, second: Ledger) -> None:
        for _ in first.entries():
            gate.wait()
            list(second.entries())

    debit, credit = Ledger(), Ledger()
    start("left", post, debit, credit)
    start("right", browse, credit, debit)


def await_under_lock(loaded: threading.Event) -> None:
    with seats:
        gate.wait()
        loaded.wait()


def set_under_lock(loaded: threading.Event) -> None:
    gate.wait()
    with seats:
        loaded.set()


@scenario
def event_under_lock() -> None:
    loaded = threading.Event()
    start("left", await_under_lock, loaded)
    start("right", set_under_lock, loaded)


@scenario
def event_set_later() -> None:
    def announce(event: threading.Event) -> None:
        event.set()

    def load(event: threading.Event) -> None:
        doze()
        announce(event)

    loaded = threading.Event()
    start("loader", load, loaded)
    start("left", await_under_lock, loaded)
    start("right", set_under_lock, loaded)


def double(source: queue.Queue[int], sink: queue.Queue[int]) -> None:
    while True:
        item = source.get()
        sink.put(item)
        sink.put(item)


@scenario
def full_ring() -> None:
    there: queue.Queue[int] = queue.Queue(1)
    back: queue.Queue[int] = queue.Queue(1)
    there.put(1)
    start("left", double, there, back)
    start("right", double, back, there)


@scenario
def back_pressure() -> None:
    source: queue.Queue[int] = queue.Queue()
    middle: queue.Queue[int] = queue.Queue(1)
    sink: queue.Queue[int] = queue.Queue(1)
    for item in range(4):
        source.put(item)
    start("left", double, source, middle)
    start("right", double, middle, sink)


@scenario
def lone_communicate() -> object:
    with open("ledger", "w") as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        child = subprocess.Popen(["flock", "ledger", "true"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        ready()
        return child.communicate()


@scenario
def full_file() -> None:
    log = open(os.pipe()[1], "wb")
    start("left", lambda: log.write(bytes(1 << 20)))
    start("right", lambda: log.write(bytes(1 << 20)))


@scenario
def through_native() -> None:
    """The left thread is called back by qsort, and takes a mutex of C's under a lock of Python's."""
    libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)

    @ctypes.CFUNCTYPE(ctypes.c_int)
    def compare() -> int:
        with seats:
            gate.wait()
            return libc.pthread_mutex_lock(mutex)

    def sort() -> None:
        libc.qsort(ctypes.create_string_buffer(2), 2, 1, compare)

    def right() -> None:
        libc.pthread_mutex_lock(mutex)
        gate.wait()
        with seats:
            pass

    start("left", sort)
    start("right", right)


@scenario
def lone_until_interrupted() -> object:
    ready()
    return threading.Event().wait()


@scenario
def lone_until_terminated() -> object:
    done = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: done.set())
    ready()
    return done.wait()


@scenario
def lone_never_set() -> object:
    done = threading.Event()
    ready()
    return done.wait()


@scenario
def self_dump() -> None:
    """Answers a line with where the interpreter itself says that the other threads are."""
    for other in idle, full_file, busy_pool, import_lock, taken_twice:
        other()
    ready()
    input()
    for thread in threading.enumerate()[1:]:
        stack = traceback.extract_stack(sys._current_frames()[thread.ident])
        print(thread.native_id, *(f"{f.filename}:{f.lineno}:{f.name}" for f in reversed(stack)), sep="|", end=";")
    print(flush=True)


@scenario
def own_gil() -> None:
    """In a sub-interpreter, one thread keeps that interpreter's GIL from another."""
    interpreters = importlib.import_module("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    script = """if True:
        import threading, time
        def spin():
            while True:
                pass
        def keep():
            time.sleep(0.1)
            sum(range(1 << 62))
        threading.Thread(name="left", target=spin).start()
        right = threading.Thread(name="right", target=keep)
        right.start()
        right.join()"""
    start("host", interpreters.run_string, interpreters.create(), script)


main()
