import java.util.concurrent.Semaphore;

/** Blocks in code that has been compiled, with calls inlined. The second thread's frame has since been deoptimised. */
class Compiled {
    static class Step {
        int size() {
            return 1;
        }
    }

    static class Stride extends Step {
        @Override
        int size() {
            return 2;
        }
    }

    static final Semaphore NEVER = new Semaphore(0);
    static volatile int total;

    /** The test keeps the compiler from inlining this. */
    static void block(boolean now) {
        if (now) {
            NEVER.acquireUninterruptibly();
        }
    }

    static void inner(boolean now) {
        block(now);
    }

    static void outer(boolean now) {
        inner(now);
        total++;
    }

    static void hopeful(Step step, boolean now) {
        inner(now);
        total += step.size();
    }

    static void begin() throws Exception {
        Step step = new Step();
        for (int i = 0; i < 30_000; i++) {
            outer(false);
            hopeful(step, false);
        }
        Stage.settled(Stage.start("compiled", () -> outer(true)), Thread.State.WAITING);
        Stage.settled(Stage.start("deoptimised", () -> hopeful(step, true)), Thread.State.WAITING);
        Class.forName("Compiled$Stride");
    }
}
