import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Threads that hang on latches without holding a lock, and their healthy look-alikes. */
class Latches {
    static void pass(CountDownLatch before, CountDownLatch after) throws InterruptedException {
        before.await();
        after.countDown();
    }

    static void cross(String first, String second, CountDownLatch a, CountDownLatch b) {
        Stage.start(first, () -> pass(a, b));
        Stage.start(second, () -> pass(b, a));
    }

    /** A task awaits a subtask in its own pool. */
    static void split(ExecutorService pool, Stage.Body part) {
        pool.submit(Stage.unchecked(() -> {
            CountDownLatch done = new CountDownLatch(1);
            pool.submit(Stage.unchecked(part));
            pool.submit(done::countDown);
            done.await();
        }));
    }

    static void begin() throws Exception {
        cross("ping", "pong", new CountDownLatch(1), new CountDownLatch(1));
        split(Executors.newFixedThreadPool(1, Stage.named("starved-")), Stage::rest);

        CountDownLatch a = new CountDownLatch(1), b = new CountDownLatch(1);
        cross("served", "returned", a, b);
        Stage.start("slow-server", () -> {
            Stage.rest();
            a.countDown();
        });
        split(Executors.newFixedThreadPool(2, Stage.named("splitting-")), Stage::rest);
    }
}
