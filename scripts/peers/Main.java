// A trial on a JVM, for the hotspot-* baselines.
//
// usage: java -DPARAMETER=N.. -Dseed=N Main WORKLOAD THREADS OPS
// It prints: wall ns, CPU ns, checksum, the count and total ms of the minor and of the full collections, the timed
// pass's start by System.nanoTime, and the peak of resident KiB. That line may lie anywhere among the JVM's own logs.

import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.Phaser;

public class Main {
  static final long SEED = Long.parseUnsignedLong(System.getProperty("seed", "0"));

  interface Workload { long run(int thread, long ops); }

  static Workload named(String name) {
    return switch (name) {
      case "churn" -> Reference::churn;
      case "mixed" -> Reference::mixed;
      case "trees" -> Reference::trees;
      case "cache" -> Reference::cache;
      case "splay" -> (thread, ops) -> new Splay(thread).run(ops);
      case "hashmap" -> (thread, ops) -> new HashMap(thread).run(ops);
      case "queue" -> (thread, ops) -> new Queue(thread).run(ops);
      case "ast" -> (thread, ops) -> new Ast(thread).run(ops);
      case "blobs" -> (thread, ops) -> new Blobs(thread).run(ops);
      case "orders" -> (thread, ops) -> new Orders(thread).run(ops);
      case "snapshots" -> (thread, ops) -> new Snapshots(thread).run(ops);
      default -> throw new IllegalArgumentException("no workload is called " + name);
    };
  }

  // As in a native trial, the time runs from the first thread's start to the last one's end.
  record Pass(long startNs, long wallNs, long checksum) {}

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
    long startNs = Arrays.stream(starts).min().getAsLong();
    return new Pass(startNs, Arrays.stream(ends).max().getAsLong() - startNs, Arrays.stream(sums).sum());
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

  // Not the ru_maxrss that the parent could read, which is at least the parent's own peak.
  static String peakResidentKiB() throws IOException {
    for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
      if (line.startsWith("VmHWM:")) return line.substring("VmHWM:".length(), line.indexOf(" kB")).strip();
    }
    throw new IOException("/proc/self/status has no VmHWM");
  }

  public static void main(String[] args) throws InterruptedException, IOException {
    // Otherwise the other threads would wait for ever for one that could not start, or go on without one that died.
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      try {
        error.printStackTrace();
      } finally {
        Runtime.getRuntime().halt(1);
      }
    });
    Workload workload = named(args[0]);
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
    line.append(' ').append(pass.startNs()).append(' ').append(peakResidentKiB());
    // One write, which starts a line of its own even if a log is in the middle of one.
    System.out.writeBytes(("\n" + line + "\n").getBytes());
    System.out.flush();
  }
}
