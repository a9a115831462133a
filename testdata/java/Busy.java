import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Threads that take locks one at a time in opposite orders, and make garbage. Read piecemeal, they show cycles that never exist. */
class Busy {
    static final ExecutorService POOL = Executors.newFixedThreadPool(2);

    static void work(Object first, Object second, Lock third, Lock fourth) throws Exception {
        while (true) {
            for (Object monitor : new Object[] {first, second}) {
                synchronized (monitor) {
                    Stage.litter = new byte[4000];
                    Thread.yield();
                }
            }
            for (Lock lock : new Lock[] {third, fourth}) {
                lock.lock();
                Thread.yield();
                lock.unlock();
            }
            POOL.submit(() -> 1).get();
        }
    }

    static void begin() {
        Object a = new Object(), b = new Object();
        Lock lock = new ReentrantLock();
        ReentrantReadWriteLock shared = new ReentrantReadWriteLock();
        for (int i = 0; i < 2; i++) {
            Stage.start("up-" + i, () -> work(a, b, lock, shared.readLock()));
            Stage.start("down-" + i, () -> work(b, a, shared.writeLock(), lock));
        }
    }
}

/** A counted loop without a safepoint poll, so that the JVM can neither collect nor print its threads. */
class Spinning {
    static int spin(int rounds) {
        int x = 1;
        for (int i = 0; i < rounds; i++) {
            for (int j = 0; j < rounds; j++) {
                x = x * 31 + (x >>> 7);
            }
        }
        return x;
    }

    static void begin() {
        for (int i = 0; i < 20_000; i++) {
            Compiled.total += spin(5);
        }
        Stage.start("spinner", () -> Compiled.total = spin(Integer.MAX_VALUE));
    }
}

/** A cycle through a monitor and a mutex of native code. */
class Native {
    static native void lock();

    static void begin() throws Exception {
        System.load(System.getProperty("native"));
        Stage.start("in-java", () -> {
            lock();
            Stage.settled(Stage.start("in-c", () -> {
                synchronized (Native.class) {
                    Compiled.total = 1;
                    lock();
                }
            }), Thread.State.RUNNABLE);
            Stage.until(() -> Compiled.total == 1);
            synchronized (Native.class) {
                Compiled.total = 2;
            }
        });
    }
}
