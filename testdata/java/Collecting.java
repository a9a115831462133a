import java.util.concurrent.Phaser;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** A deadlock whose objects keep moving, since older ones die and the heap is compacted without a pause. */
class Collecting {
    static final Object[] kept = new Object[200_000];

    static void begin() {
        for (int i = 0; i < kept.length; i++) {
            kept[i] = new int[4];
        }
        Lock first = new ReentrantLock(), second = new ReentrantLock();
        Phaser both = new Phaser(2);
        Stage.start("moved-a", () -> Hung.lockBoth(first, second, both));
        Stage.start("moved-b", () -> Hung.lockBoth(second, first, both));
        Stage.start("collector", () -> {
            for (int i = 0; ; i = (i + 7919) % kept.length) {
                kept[i] = new int[4];
                System.gc();
            }
        });
    }
}
