import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** The nearest look-alike of each hang that is none. */
class Healthy {
    static final Lock EAST = new ReentrantLock(), WEST = new ReentrantLock(), TRAY = new ReentrantLock();
    static final Condition FILLED = TRAY.newCondition();
    static final ReentrantReadWriteLock MAP = new ReentrantReadWriteLock();
    static final Object GATE = new Object(), BELL = new Object();
    static final ExecutorService POOL = Executors.newFixedThreadPool(2, Stage.named("roomy-"));
    static final CountDownLatch STOPPED = new CountDownLatch(1);
    static final Semaphore PERMITS = new Semaphore(0);

    static class Slow {
        static int value;

        static {
            Stage.start("slow-user", Healthy::useSlow);
            Stage.unchecked(Stage::rest).run();
        }
    }

    static void useSlow() {
        System.out.println(Slow.value);
    }

    static void begin() throws Exception {
        Phaser both = new Phaser(2);
        Stage.start("patient", () -> Hung.lockBoth(EAST, WEST, both));
        Stage.start("trier", () -> {
            WEST.lock();
            both.arriveAndAwaitAdvance();
            EAST.tryLock(1, TimeUnit.DAYS);
        });
        Stage.start("slow-loader", Healthy::useSlow);
        Stage.start("latched", STOPPED::await);
        Stage.start("permitted", PERMITS::acquire);
        Stage.start("timed-joiner", () -> {
            synchronized (GATE) {
                Stage.start("gated", () -> Hung.enterBoth(GATE, GATE, new Phaser(1))).join(1L << 30);
            }
        });
        // Neither has been woken, so another thread may yet do what they wait for.
        Stage.settled(Stage.start("consumer", () -> {
            TRAY.lock();
            FILLED.await();
        }), Thread.State.WAITING);
        Stage.settled(Stage.start("ringer", () -> {
            synchronized (BELL) {
                BELL.wait();
            }
        }), Thread.State.WAITING);
        Stage.start("keeper", () -> {
            TRAY.lock();
            synchronized (BELL) {
                Stage.rest();
            }
        });
        // This waits on a Thread as join does, but anyone may notify it.
        Stage.start("self-waiter", () -> {
            synchronized (Thread.currentThread()) {
                Thread.currentThread().wait();
            }
        });
        Stage.start("slow-reader", () -> {
            MAP.readLock().lock();
            Stage.start("past-reader", () -> {
                MAP.readLock().lock();
                MAP.readLock().unlock();
                MAP.writeLock().lock();
            });
            Stage.rest();
        });
        POOL.submit(Stage.unchecked(Stage::rest));
        POOL.submit(() -> POOL.submit(() -> 1).get());
    }
}
