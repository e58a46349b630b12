import java.util.Arrays;

final class HashMap extends Program {
  static final int KEYS = Integer.getInteger("keys"), EPOCH = Integer.getInteger("epoch");

  record Text(int hash, byte[] bytes) {}

  record Box(long value) {}

  static final class Entry {
    int hash;
    Text key;
    Box value;
    Entry next;
  }

  final Speller speller = new Speller("customer:id:");
  Entry[] table;
  int size;
  long count, nextEpoch;

  HashMap(int thread) { super(thread); }

  @Override
  long step() {
    if (count++ == nextEpoch) {
      table = new Entry[16];
      size = 0;
      nextEpoch += EPOCH;
    }
    int length = speller.spell(below(KEYS));
    int hash = (int) hashText(speller.text(), length);
    boolean removes = (next() & 1) != 0;
    Text key = new Text(hash, Arrays.copyOf(speller.text(), length));

    int bucket = hash & (table.length - 1);
    Entry previous = null, entry = table[bucket];
    while (entry != null && !(entry.hash == hash && Arrays.equals(entry.key.bytes, key.bytes))) {
      previous = entry;
      entry = entry.next;
    }
    if (entry == null) {
      insert(bucket, key);
      return 0;
    }
    long value = entry.value.value;
    if (removes) {
      if (previous != null) previous.next = entry.next;
      else table[bucket] = entry.next;
      size--;
    } else {
      entry.value = new Box(count);
    }
    return value;
  }

  void insert(int bucket, Text key) {
    Box box = new Box(count);
    Entry entry = new Entry();
    entry.hash = key.hash;
    entry.key = key;
    entry.value = box;
    entry.next = table[bucket];
    table[bucket] = entry;
    if (++size > table.length / 4 * 3) grow();
  }

  void grow() {
    Entry[] grown = new Entry[2 * table.length];
    for (Entry entry : table) {
      while (entry != null) {
        Entry next = entry.next;
        int bucket = entry.hash & (grown.length - 1);
        entry.next = grown[bucket];
        grown[bucket] = entry;
        entry = next;
      }
    }
    table = grown;
  }
}
