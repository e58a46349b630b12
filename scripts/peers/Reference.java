// The four reference workloads.
final class Reference {
  // Static and final, so that the compiler treats them as the literals that they would be in a fixed benchmark.
  static final int SLOTS = Integer.getInteger("slots", 1024);
  static final int DEPTH = Integer.getInteger("depth", 20);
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
    long x = Main.SEED + thread + 1, sum = 0;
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
    long x = Main.SEED + thread + 1, sum = 0;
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
}
