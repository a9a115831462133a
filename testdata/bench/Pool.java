import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;

/** A JVM with as many workers as its argument says: half queue for one monitor, and half wait for work. */
public class Pool {
    private static final Object ledger = new Object();
    private static final LinkedBlockingQueue<Runnable> jobs = new LinkedBlockingQueue<>();
    private static CountDownLatch started;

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
        int workers = Integer.parseInt(args[0]);
        started = new CountDownLatch(workers);
        synchronized (ledger) {
            for (int i = 0; i < workers; i++) {
                new Thread(i % 2 == 0 ? Pool::post : Pool::serve, "worker-" + i).start();
            }
            started.await();
            System.out.println("ready");
            Thread.sleep(Long.MAX_VALUE);
        }
    }
}
