import java.util.*;
import java.util.concurrent.*;

/** Keeps the JVM's own threads busy: the compilers, the collector and safepoints. */
public class Workers {
    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        List<Future<Integer>> sizes = new ArrayList<>();
        for (int i = 0; i < 40; i++) {
            int seed = i;
            sizes.add(pool.submit(() -> {
                Set<String> words = new TreeSet<>();
                for (int j = 0; j < 5000; j++) words.add(Integer.toHexString(j * seed));
                if (seed % 10 == 0) System.gc();
                return words.size();
            }));
        }
        int total = 0;
        for (Future<Integer> size : sizes) total += size.get();
        pool.shutdown();
        System.out.println(total);
    }
}
