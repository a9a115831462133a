import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;

/** A JVM with 200 workers: half queue for one monitor, and half wait for work. */
public class Pool {
    private static final int WORKERS = 200;
    private static final Object ledger = new Object();
    private static final LinkedBlockingQueue<Runnable> jobs = new LinkedBlockingQueue<>();
    private static final CountDownLatch started = new CountDownLatch(WORKERS);

    private static void post() {
        started.countDown();
        synchronized (ledger) {
            jobs.clear();
        }
    }

    private static void serve() {
        started.countDown();
        try {
            jobs.take().run();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        synchronized (ledger) {
            for (int i = 0; i < WORKERS; i++) {
                new Thread(i % 2 == 0 ? Pool::post : Pool::serve, "worker-" + i).start();
            }
            started.await();
            System.out.println("ready");
            Thread.sleep(Long.MAX_VALUE);
        }
    }
}
