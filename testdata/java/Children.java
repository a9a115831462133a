import java.util.concurrent.TimeUnit;

/** A thread that waits for a child whose output nobody reads, and two that only look like it. */
class Children {
    static Process talker() throws Exception {
        return new ProcessBuilder("seq", "1000000").start();
    }

    static void begin() {
        Stage.start("deaf-parent", () -> talker().waitFor());
        Stage.start("timed-parent", () -> talker().waitFor(1, TimeUnit.DAYS));
        Stage.start("launcher", () -> new ProcessBuilder("sleep", "infinity").start().waitFor());
    }
}
