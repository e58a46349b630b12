import java.util.Arrays;

final class Blobs extends Program {
  static final int FILES = Integer.getInteger("files"), CAPACITY = Integer.getInteger("capacity");
  static final int LARGEST = Integer.getInteger("largest");
  static final int MOST_REPLY_BYTES = 4096, HASHED_BYTES = 256;

  static final class Blob {
    int key;
    byte[] data;
    Blob newer, older;
  }

  final byte[] store = new byte[2 * LARGEST];
  final Blob[] index = new Blob[FILES];
  final Blob ring = new Blob();
  int heldBytes;

  Blobs(int thread) {
    super(thread);
    for (int at = 0; at < store.length; at++) store[at] = (byte) (at * 0x9E3779B1 >>> 25);
    link(ring, ring);
  }

  @Override
  long step() {
    int key = skewedBelow(skewedBelow(FILES) + 1);
    Blob blob = index[key];
    if (blob != null) link(blob.older, blob.newer);
    else blob = load(key);
    link(ring.older, blob);
    link(blob, ring);

    int from = below(blob.data.length);
    int length = Math.min(blob.data.length - from, MOST_REPLY_BYTES);
    byte[] reply = Arrays.copyOfRange(blob.data, from, from + length);
    return hashText(reply, Math.min(length, HASHED_BYTES)) + reply[length - 1];
  }

  Blob load(int key) {
    int bits = (int) (scramble(key + 1) >>> 33);
    int most = Math.max(LARGEST >> bits % 12, 1);
    int length = most - (bits >> 4) % (most + 1) / 2;
    while (heldBytes > 0 && heldBytes + length > CAPACITY) evictOldest();
    heldBytes += length;
    byte[] data = Arrays.copyOfRange(store, bits % LARGEST, bits % LARGEST + length);
    Blob blob = new Blob();
    blob.key = key;
    blob.data = data;
    index[key] = blob;
    return blob;
  }

  void evictOldest() {
    Blob blob = ring.newer;
    link(blob.older, blob.newer);
    blob.newer = blob.older = null;
    index[blob.key] = null;
    heldBytes -= blob.data.length;
  }

  static void link(Blob older, Blob newer) {
    older.newer = newer;
    newer.older = older;
  }
}
