import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** One hang of each kind, all independent of one another. */
class Hung {
    static final Object SHELF = new Object(), MAILBOX = new Object(), STAMP = new Object(), TILL = new Object(), DOOR = new Object();
    static final Lock ORDERS = new ReentrantLock(), STOCK = new ReentrantLock(true), LEAKED = new ReentrantLock();
    static final Lock BELT = new ReentrantLock(), CRANE = new ReentrantLock(), INDEX = new ReentrantLock();
    static final Condition LOADED = BELT.newCondition();
    static final ReentrantReadWriteLock PRICES = new ReentrantReadWriteLock(), ROUTES = new ReentrantReadWriteLock();
    static final ReentrantReadWriteLock TARIFFS = new ReentrantReadWriteLock();
    static final ExecutorService POOL = Executors.newFixedThreadPool(2, Stage.named("pool-"));
    static final ExecutorService STAGES = Executors.newSingleThreadExecutor(Stage.named("stages-"));
    static final Phaser initialisers = new Phaser(2);

    static final class Account {
        final Lock guard = new ReentrantLock();
    }

    static class Tax {
        static int rate = meet() + Zone.code;
    }

    static class Zone {
        static int code = meet() + Tax.rate;
    }

    static int meet() {
        return initialisers.arriveAndAwaitAdvance();
    }

    static void enterBoth(Object outer, Object inner, Phaser both) {
        synchronized (outer) {
            both.arriveAndAwaitAdvance();
            synchronized (inner) {
                both.arrive();
            }
        }
    }

    static void lockBoth(Lock outer, Lock inner, Phaser both) {
        outer.lock();
        both.arriveAndAwaitAdvance();
        inner.lock();
    }

    static void transfer(Account from, Account to, Phaser both) {
        lockBoth(from.guard, to.guard, both);
    }

    static void crossMonitors(ThreadFactory factory, String name, Object first, Object second) {
        Phaser both = new Phaser(2);
        Stage.start(factory, name + "-a", () -> enterBoth(first, second, both));
        Stage.start(factory, name + "-b", () -> enterBoth(second, first, both));
    }

    static void crossLocks(ThreadFactory factory, String name, Lock first, Lock second) {
        Phaser both = new Phaser(2);
        Stage.start(factory, name + "-a", () -> lockBoth(first, second, both));
        Stage.start(factory, name + "-b", () -> lockBoth(second, first, both));
    }

    static void begin() throws Exception {
        crossMonitors(Thread::new, "a-monitor-thread-with-a-long-name-\u03b1", SHELF, Account.class);
        crossLocks(Thread::new, "lock", ORDERS, STOCK);
        Account cash = new Account(), fees = new Account();
        Phaser both = new Phaser(2);
        Stage.start("transfer-a", () -> transfer(cash, fees, both));
        Stage.start("transfer-b", () -> transfer(fees, cash, both));
        Stage.start("tax", () -> System.out.println(Tax.rate));
        Stage.start("zone", () -> System.out.println(Zone.code));
        Stage.start("upgrader", () -> lockBoth(PRICES.readLock(), PRICES.writeLock(), new Phaser(1)));
        Stage.start("leaker", LEAKED::lock).join();
        Stage.start("heir", LEAKED::lock);
        laterReader();
        readerBehindWriter();
        reentry();
        signalled();
        join();
        futures();
    }

    /** The reader in the cycle is neither the lock's first nor its latest. */
    static void laterReader() throws Exception {
        Stage.Body read = () -> {
            ROUTES.readLock().lock();
            Stage.rest();
        };
        Phaser both = new Phaser(2);
        Stage.start("first-reader", read);
        Stage.until(() -> ROUTES.getReadLockCount() == 1);
        Stage.start("later-reader", () -> lockBoth(ROUTES.readLock(), INDEX, both));
        Stage.until(() -> ROUTES.getReadLockCount() == 2);
        Stage.start("latest-reader", read);
        Stage.until(() -> ROUTES.getReadLockCount() == 3);
        Stage.start("route-writer", () -> lockBoth(INDEX, ROUTES.writeLock(), both));
    }

    static void readerBehindWriter() throws Exception {
        Stage.start("outer-reader", () -> {
            TARIFFS.readLock().lock();
            Stage.start("tariff-writer", TARIFFS.writeLock()::lock);
            Stage.until(TARIFFS::hasQueuedThreads);
            Stage.start("inner-reader", TARIFFS.readLock()::lock).join();
        });
    }

    /** A thread that has been notified cannot have its monitor back. */
    static void reentry() throws Exception {
        Stage.settled(Stage.start("notified", () -> {
            synchronized (STAMP) {
                synchronized (MAILBOX) {
                    MAILBOX.wait();
                }
            }
        }), Thread.State.WAITING);
        Stage.start("notifier", () -> {
            synchronized (MAILBOX) {
                MAILBOX.notify();
                enterBoth(MAILBOX, STAMP, new Phaser(1));
            }
        });
    }

    static void signalled() throws Exception {
        Stage.settled(Stage.start("signalled", () -> {
            lockBoth(CRANE, BELT, new Phaser(1));
            LOADED.await(1, java.util.concurrent.TimeUnit.DAYS);
        }), Thread.State.TIMED_WAITING);
        Stage.start("signaller", () -> {
            BELT.lock();
            LOADED.signal();
            CRANE.lock();
        });
    }

    static void join() {
        Stage.start("joiner", () -> {
            synchronized (DOOR) {
                Stage.start("joined", () -> enterBoth(DOOR, DOOR, new Phaser(1))).join();
            }
        });
    }

    static void futures() {
        CountDownLatch full = new CountDownLatch(2);
        Callable<Object> nested = () -> {
            full.countDown();
            full.await();
            return POOL.submit(() -> 1).get();
        };
        POOL.submit(nested);
        POOL.submit(nested);
        STAGES.submit(() -> CompletableFuture.supplyAsync(() -> 1, STAGES).thenApply(n -> n + 1).join());
        Stage.start("getter", () -> {
            FutureTask<Object> task = new FutureTask<>(() -> enterBoth(TILL, TILL, new Phaser(1)), null);
            synchronized (TILL) {
                Stage.start("runner", task::run);
                task.get();
            }
        });
    }
}
