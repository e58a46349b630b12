import java.util.Arrays;

// Keeps two threads' hot fields off one cache line, which C++ gets by having them on the stack.
abstract class Padding {
  int p;
  long p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, pa, pb, pc, pd, pe, pf;
}

// One thread's instance of an ordinary program. Each subclass is the twin of a header in workloads/programs/, which
// describes it. Parameters are static and final, so that the compiler treats them as literals.
abstract class Program extends Padding {
  private static final int BATCH = 64;

  private long state;

  Program(int thread) { state = Main.SEED + thread + 1; }

  abstract long step();

  // In batches, so that the loop is in a method that is called often, and needs no on-stack replacement.
  final long run(long ops) {
    long sum = 0;
    for (long left = ops; left > 0; left -= BATCH) sum = runBatch(sum, (int) Math.min(left, BATCH));
    return sum;
  }

  private long runBatch(long sum, int ops) {
    for (int i = 0; i < ops; i++) sum = sum * 31 + step();
    return sum;
  }

  static long scramble(long bits) {
    bits = (bits ^ bits >>> 30) * 0xBF58476D1CE4E5B9L;
    bits = (bits ^ bits >>> 27) * 0x94D049BB133111EBL;
    return bits ^ bits >>> 31;
  }

  final long next() { return scramble(state += 0x9E3779B97F4A7C15L); }

  final int below(int bound) { return (int) ((next() >>> 32) * bound >>> 32); }

  final int skewedBelow(int bound) { return below(below(bound) + 1); }

  // Of ASCII text. The result is unsigned.
  static long hashText(byte[] text, int length) {
    int hash = 0;
    for (int i = 0; i < length; i++) hash = hash * 31 + text[i];
    hash *= 0x9E3779B1;
    return Integer.toUnsignedLong(hash ^ hash >>> 16);
  }

  // Spells numbers after a fixed prefix, least significant digit first.
  static final class Speller {
    private final byte[] text;
    private final int prefixLength;

    // The buffer is long enough that its front shares no cache line with the next object.
    Speller(String prefix) {
      text = Arrays.copyOf(prefix.getBytes(), 256);
      prefixLength = prefix.length();
    }

    byte[] text() { return text; }

    // Returns the length of the text.
    int spell(long number) {
      int length = prefixLength;
      do {
        text[length++] = (byte) ('0' + number % 10);
        number /= 10;
      } while (number != 0);
      return length;
    }

    byte[] copyOf(long number) { return Arrays.copyOf(text, spell(number)); }
  }
}
