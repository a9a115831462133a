import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/**
 * Runs the classes that its arguments name, beside a listener, a ticker and a shutdown hook.
 * It then answers "dump" with its threads' frames, and "collect" once it has made objects move.
 */
public class Stage {
    interface Body {
        void run() throws Exception;
    }

    static final List<Thread> threads = new CopyOnWriteArrayList<>();
    static volatile Object litter;

    static Runnable unchecked(Body body) {
        return () -> {
            try {
                body.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
    }

    static Thread start(String name, Body body) {
        return start(Thread::new, name, body);
    }

    static Thread start(ThreadFactory factory, String name, Body body) {
        Thread thread = factory.newThread(unchecked(body));
        thread.setName(name);
        threads.add(thread);
        thread.start();
        return thread;
    }

    /** Names a pool's threads, and wraps their work as many frameworks do. */
    static ThreadFactory named(String prefix) {
        AtomicInteger count = new AtomicInteger();
        return work -> {
            Thread thread = new Thread(work::run, prefix + count.incrementAndGet());
            threads.add(thread);
            return thread;
        };
    }

    static void until(BooleanSupplier holds) throws InterruptedException {
        while (!holds.getAsBoolean()) {
            Thread.sleep(2);
        }
    }

    static Thread settled(Thread thread, Thread.State state) throws InterruptedException {
        until(() -> thread.getState() == state);
        return thread;
    }

    static void rest() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
    }

    static String dump() {
        StringBuilder line = new StringBuilder();
        for (Thread thread : threads) {
            line.append(thread.getName()).append('=');
            for (StackTraceElement frame : thread.getStackTrace()) {
                line.append(frame.getClassName() + "." + frame.getMethodName() + ":" + Math.max(frame.getLineNumber(), 0) + " ");
            }
            line.append(';');
        }
        return line.toString();
    }

    static String collect() {
        for (int i = 0; i < 40_000; i++) {
            litter = new byte[1000];
        }
        System.gc();
        return "collected";
    }

    public static void main(String[] args) throws Exception {
        ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        start("listener", listener::accept);
        Executors.newScheduledThreadPool(1, work -> new Thread(work, "ticker")).scheduleAtFixedRate(Thread::yield, 0, 200, TimeUnit.MILLISECONDS);
        Runtime.getRuntime().addShutdownHook(new Thread());
        for (String name : args) {
            Class.forName(name).getDeclaredMethod("begin").invoke(null);
        }
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println(line.equals("dump") ? dump() : collect());
        }
    }
}
