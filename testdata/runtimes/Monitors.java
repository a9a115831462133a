import java.util.concurrent.CyclicBarrier;

/** Two threads enter two monitors in opposite orders, or with "slow" one waits for a sleeper. */
public class Monitors {
    static final class Crate {}

    static final CyclicBarrier gate = new CyclicBarrier(3);

    static void start(String name, Object outer, Object inner) {
        new Thread(() -> {
            synchronized (outer) {
                try {
                    gate.await();
                    synchronized (inner) {
                        Thread.sleep(1_000_000);
                    }
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }
        }, name).start();
    }

    public static void main(String[] args) throws Exception {
        Object first = new Crate(), second = new Crate();
        start("left", first, second);
        start("right", second, args[0].equals("slow") ? second : first);
        gate.await();
        System.out.println("ready");
    }
}
