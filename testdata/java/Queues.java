import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** Threads that hang on bounded queues and in nested monitors, and their healthy look-alikes. */
class Queues {
    final BlockingQueue<Integer> jobs = new ArrayBlockingQueue<>(1), results = new LinkedBlockingQueue<>(1);
    final Object outer = new Object(), inner = new Object();

    void feed() throws InterruptedException {
        for (int job = 0; job < 9; job++) {
            jobs.put(job);
        }
        results.take();
    }

    void work() throws InterruptedException {
        while (true) {
            results.put(jobs.take());
        }
    }

    void collectSlowly() throws InterruptedException {
        while (true) {
            Stage.rest();
            results.take();
        }
    }

    void awaitChange() throws InterruptedException {
        synchronized (outer) {
            synchronized (inner) {
                inner.wait();
            }
        }
    }

    void change() {
        synchronized (outer) {
            synchronized (inner) {
                inner.notifyAll();
            }
        }
    }

    void changeSlowly() throws InterruptedException {
        Stage.rest();
        synchronized (inner) {
            inner.notifyAll();
        }
    }

    static Queues pipeline(String feeder, String worker) {
        Queues queues = new Queues();
        Stage.start(feeder, queues::feed);
        Stage.start(worker, queues::work);
        return queues;
    }

    static Queues nested(String waiter, String changer) throws InterruptedException {
        Queues queues = new Queues();
        Stage.settled(Stage.start(waiter, queues::awaitChange), Thread.State.WAITING);
        Stage.start(changer, queues::change);
        return queues;
    }

    static void begin() throws Exception {
        pipeline("feeder", "worker");
        nested("waiter", "changer");

        Stage.start("slow-collector", pipeline("patient-feeder", "patient-worker")::collectSlowly);
        Stage.start("slow-changer", nested("patient-waiter", "patient-changer")::changeSlowly);
    }
}
