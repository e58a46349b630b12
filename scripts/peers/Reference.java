// The four reference workloads on a JVM, for the hotspot-* baselines.
//
// usage: java -Dslots=N -Ddepth=N -Dseed=N Reference WORKLOAD THREADS OPS
// It prints: wall ns, CPU ns, checksum, then the count and total ms of the minor and of the full collections. That
// line may lie anywhere among the JVM's own logs.

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.concurrent.Phaser;

public class Reference {
  // Static and final, so that the compiler treats them as the literals that they would be in a fixed benchmark.
  static final int SLOTS = Integer.getInteger("slots", 1024);
  static final int DEPTH = Integer.getInteger("depth", 20);
  static final long SEED = Long.parseUnsignedLong(System.getProperty("seed", "0"));
  static final boolean POWER_OF_TWO = SLOTS > 1 && Integer.bitCount(SLOTS) == 1;
  static final int SLOT_SHIFT = 64 - Integer.numberOfTrailingZeros(SLOTS);

  static final class Cell { long value; Cell link; }
  static final class Node { Node left, right; }
  static final class Entry { long key; byte[] data; }

  static volatile Object keep;

  static long next(long x) { return x * 6364136223846793005L + 1442695040888963407L; }

  static int slotOf(long x) {
    return (int) (POWER_OF_TWO ? x >>> SLOT_SHIFT : Math.multiplyHigh(x, SLOTS) + (x >> 63 & SLOTS));
  }

  static long churn(int thread, long ops) {
    Cell[] window = new Cell[SLOTS];
    keep = window;
    long sum = 0;
    for (long i = 0; i < ops; i++) {
      int slot = (int) (POWER_OF_TWO ? i & (SLOTS - 1) : i % SLOTS);
      Cell old = window[slot];
      if (old != null) sum += old.value;
      Cell cell = new Cell();
      cell.value = i + thread;
      window[slot] = cell;
    }
    return sum;
  }

  static long mixed(int thread, long ops) {
    byte[][] window = new byte[SLOTS][];
    keep = window;
    long x = SEED + thread + 1, sum = 0;
    for (long i = 0; i < ops; i++) {
      x = next(x);
      int slot = slotOf(x);
      int length = 8 + (int) ((x >>> 32) & ((16 << Long.numberOfTrailingZeros((x >>> 24) | 64)) - 1));
      byte[] old = window[slot];
      if (old != null) sum += old.length + (old[0] & 255) + (old[old.length - 1] & 255) + (old[4] & 255);
      byte[] data = new byte[length];
      data[0] = (byte) i;
      data[length - 1] = (byte) (i >>> 8);
      window[slot] = data;
    }
    return sum;
  }

  static Node build(int depth) {
    Node node = new Node();
    if (depth > 0) {
      node.left = build(depth - 1);
      node.right = build(depth - 1);
    }
    return node;
  }

  static long count(Node node) { return node.left == null ? 1 : 1 + count(node.left) + count(node.right); }

  static long trees(int thread, long ops) {
    Node lasting = build(DEPTH);
    long sum = 0;
    for (int stage = 1; stage <= 5; stage++) {
      int depth = DEPTH * stage / 5;
      long rounds = ops / 5 / ((2L << depth) - 1);
      for (long i = 0; i < rounds; i++) sum += count(build(depth));
    }
    return sum + count(lasting);
  }

  static long cache(int thread, long ops) {
    Entry[] table = new Entry[SLOTS];
    long x = SEED + thread + 1, sum = 0;
    for (long i = 0; i < ops; i++) {
      x = next(x);
      int slot = slotOf(x);
      Entry old = table[slot];
      if (old != null) sum += old.key + old.data.length;
      Entry entry = new Entry();
      entry.key = i;
      entry.data = new byte[16 + (int) ((x >>> 32) & 127)];
      table[slot] = entry;
    }
    return sum;
  }

  interface Workload { long run(int thread, long ops); }

  // As in a native trial, the time runs from the first thread's start to the last one's end.
  record Pass(long wallNs, long checksum) {}

  static Pass run(Workload workload, int threads, long ops) throws InterruptedException {
    long[] sums = new long[threads], starts = new long[threads], ends = new long[threads];
    Phaser together = new Phaser(threads);
    Thread[] pool = new Thread[threads];
    for (int t = 0; t < threads; t++) {
      int id = t;
      pool[t] = new Thread(() -> {
        together.arriveAndAwaitAdvance();
        starts[id] = System.nanoTime();
        sums[id] = workload.run(id, ops);
        ends[id] = System.nanoTime();
      });
      pool[t].start();
    }
    for (Thread thread : pool) thread.join();
    long wallNs = Arrays.stream(ends).max().getAsLong() - Arrays.stream(starts).min().getAsLong();
    return new Pass(wallNs, Arrays.stream(sums).sum());
  }

  static long[] collections() {
    long[] totals = new long[4];
    for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
      if (bean.getName().contains("Concurrent")) continue;
      int at = bean.getName().contains("Old") || bean.getName().contains("MarkSweep") ? 2 : 0;
      totals[at] += bean.getCollectionCount();
      totals[at + 1] += bean.getCollectionTime();
    }
    return totals;
  }

  public static void main(String[] args) throws InterruptedException {
    // Otherwise the other threads would wait for ever for one that could not start, or go on without one that died.
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      try {
        error.printStackTrace();
      } finally {
        Runtime.getRuntime().halt(1);
      }
    });
    Workload workload = switch (args[0]) {
      case "churn" -> Reference::churn;
      case "mixed" -> Reference::mixed;
      case "trees" -> Reference::trees;
      default -> Reference::cache;
    };
    int threads = Integer.parseInt(args[1]);
    long ops = Long.parseLong(args[2]);
    OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    // Three warm-ups where a native trial has one, since the code has yet to be compiled.
    for (int i = 0; i < 3; i++) run(workload, threads, ops / 3);
    collections();
    System.gc();

    long[] before = collections();
    long cpuNs = system.getProcessCpuTime();
    Pass pass = run(workload, threads, ops);
    cpuNs = system.getProcessCpuTime() - cpuNs;
    long[] after = collections();
    StringBuilder line = new StringBuilder(pass.wallNs() + " " + cpuNs + " " + Long.toUnsignedString(pass.checksum()));
    for (int i = 0; i < after.length; i++) line.append(' ').append(after[i] - before[i]);
    // One write, which starts a line of its own even if a log is in the middle of one.
    System.out.writeBytes(("\n" + line + "\n").getBytes());
    System.out.flush();
  }
}
