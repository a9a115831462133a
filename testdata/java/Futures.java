import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.Future;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;

/** Waits for tasks that record no runner, and their look-alikes. */
class Futures {
    interface Holding {
        void run(ReentrantLock held) throws Exception;
    }

    static void holding(String name, Holding body) {
        Stage.start(name, () -> {
            ReentrantLock lock = new ReentrantLock();
            lock.lock();
            body.run(lock);
        });
    }

    static Executor threadNamed(String name) {
        return work -> Stage.start(name, work::run);
    }

    static ForkJoinPool forkJoin(String name, int parallelism) {
        return new ForkJoinPool(parallelism, pool -> {
            ForkJoinWorkerThread worker = new ForkJoinWorkerThread(pool) {};
            worker.setName(name);
            return worker;
        }, null, false);
    }

    /** Returns once a task has been started, and so cannot be run by whoever waits for it. */
    static Future<?> blockedIn(ForkJoinPool pool, ReentrantLock held) throws InterruptedException {
        Future<?> task = pool.submit(held::lock);
        Stage.until(held::hasQueuedThreads);
        return task;
    }

    /** One part runs on the caller's thread, which then waits for the other. */
    static void inTwoParts(Lock held) {
        Thread caller = Thread.currentThread();
        CountDownLatch forked = new CountDownLatch(1);
        IntStream.range(0, 2).parallel().forEach(part -> {
            if (Thread.currentThread() == caller) {
                Stage.unchecked(forked::await).run();
            } else {
                Thread.currentThread().setName("stream-part");
                forked.countDown();
                held.lock();
            }
        });
    }

    static void begin() {
        holding("async-joiner", held -> CompletableFuture.runAsync(held::lock, threadNamed("async-runner")).thenApply(none -> 1).join());
        holding("stage-joiner", held -> {
            CompletableFuture<Void> source = new CompletableFuture<>(), stage = source.thenRun(held::lock);
            Stage.start("stage-runner", () -> source.complete(null));
            CompletableFuture.allOf(stage, CompletableFuture.runAsync(Stage.unchecked(Stage::rest), threadNamed("stage-sleeper"))).get();
        });
        holding("fork-joiner", held -> blockedIn(forkJoin("fork-runner", 1), held).get());
        holding("fork-queuer", held -> {
            ForkJoinPool pool = forkJoin("fork-worker", 1);
            blockedIn(pool, held);
            pool.submit(() -> 1).get();
        });
        holding("stream-caller", Futures::inTwoParts);
        ExecutorService single = Executors.newSingleThreadExecutor(Stage.named("completing-"));
        single.submit(() -> new ExecutorCompletionService<Integer>(single).submit(() -> 1).get());

        holding("either-joiner", held -> {
            Executor threads = work -> new Thread(work, "either-runner").start();
            CompletableFuture.anyOf(CompletableFuture.runAsync(held::lock, threads), CompletableFuture.runAsync(Stage.unchecked(Stage::rest), threads)).get();
        });
        // Compiled code has the inner future in the same frame as the outer one.
        CompletableFuture.supplyAsync(() -> new CompletableFuture<>().join(), threadNamed("promised"));
        holding("roomy-queuer", held -> {
            ForkJoinPool pool = forkJoin("roomy-worker", 2);
            blockedIn(pool, held);
            CountDownLatch resting = new CountDownLatch(1);
            pool.execute(Stage.unchecked(() -> {
                resting.countDown();
                Stage.rest();
            }));
            resting.await();
            pool.submit(() -> 1).get();
        });
    }
}
