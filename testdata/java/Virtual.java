import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Hangs of virtual threads, and their look-alikes. It needs JDK 21. */
class Virtual {
    static final Lock HULL = new ReentrantLock(), MAST = new ReentrantLock(), DECK = new ReentrantLock(), SAIL = new ReentrantLock();
    static final Lock PORT = new ReentrantLock(), BOW = new ReentrantLock();
    static final Object KEEL = new Object(), HELM = new Object();
    static final ThreadFactory virtual = Thread.ofVirtual().factory();

    static void begin() throws Exception {
        Hung.crossLocks(virtual, "v-lock", HULL, MAST);
        Hung.crossMonitors(virtual, "v-monitor", KEEL, HELM);
        Stage.start("v-joiner", () -> {
            DECK.lock();
            Stage.start(virtual, "v-joined", DECK::lock).join();
        });
        Stage.start(virtual, "v-leaker", SAIL::lock).join();
        Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("v-heir").factory()).submit(SAIL::lock);

        Phaser both = new Phaser(2);
        Stage.start(virtual, "v-patient", () -> Hung.lockBoth(PORT, BOW, both));
        Stage.start(virtual, "v-trier", () -> {
            BOW.lock();
            both.arriveAndAwaitAdvance();
            PORT.tryLock(1, TimeUnit.DAYS);
        });
        Stage.start(virtual, "v-sleeper", () -> Thread.sleep(1L << 30));
        Stage.start(virtual, "v-idle", new LinkedBlockingQueue<>()::take);
    }
}

/** Up to JDK 23, with one carrier: the next in line for a lock cannot run, since one that queued later is pinned. */
class Pinned {
    static final ReentrantLock LOG = new ReentrantLock(true);

    static void begin() throws Exception {
        LOG.lock();
        Stage.settled(Stage.start(Virtual.virtual, "next", LOG::lock), Thread.State.WAITING);
        Stage.settled(Stage.start(Virtual.virtual, "pinned", () -> {
            synchronized (Pinned.class) {
                LOG.lock();
            }
        }), Thread.State.WAITING);
        LOG.unlock();
    }
}

/** With -Djdk.trackAllThreads=false, the JDK only counts these two. */
class Unlisted {
    static void begin() throws Exception {
        Hung.crossLocks(Virtual.virtual, "v-lock", Virtual.HULL, Virtual.MAST);
    }
}

/** With the same option, it lists an executor's threads all the same. One that has ended is not missed. */
class Listed {
    static void begin() throws Exception {
        Stage.start(Virtual.virtual, "v-brief", Thread::yield).join();
        Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("v-idle").factory()).submit(new LinkedBlockingQueue<>()::take);
    }
}
