import java.util.Arrays;

final class Splay extends Program {
  static final int NODES = Integer.getInteger("nodes"), LEVELS = Integer.getInteger("levels");
  static final String TAG_PREFIX = "String in leaf node for key ";

  record Leaf(int[] array, byte[] text) {}

  record Branch(Object left, Object right) {}

  static final class Node {
    long key;
    Object value;
    Node left, right;
  }

  final Speller speller = new Speller(TAG_PREFIX);
  final Node header = new Node();
  Node root;
  int tagLength;

  Splay(int thread) {
    super(thread);
    for (int i = 0; i < NODES; i++) insertNew();
  }

  @Override
  long step() {
    long key = insertNew();
    Node below = root.left;
    while (below != null && below.right != null) below = below.right;
    Object part = remove(below != null ? below.key : key);
    for (int level = 0; level < LEVELS; level++) {
      Branch branch = (Branch) part;
      part = (key >> level & 1) != 0 ? branch.left : branch.right;
    }
    Leaf leaf = (Leaf) part;
    return leaf.text[TAG_PREFIX.length()] + leaf.array[(int) (key & 7)];
  }

  Object payload(int depth) {
    if (depth > 0) return new Branch(payload(depth - 1), payload(depth - 1));
    return new Leaf(new int[] {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, Arrays.copyOf(speller.text(), tagLength));
  }

  long insertNew() {
    long key;
    do {
      key = next() >>> 11;
      splayTo(key);
    } while (root != null && root.key == key);
    tagLength = speller.spell(key);
    Object payload = payload(LEVELS);
    Node node = new Node();
    node.key = key;
    node.value = payload;
    if (root != null && key > root.key) {
      node.left = root;
      node.right = root.right;
      root.right = null;
    } else if (root != null) {
      node.right = root;
      node.left = root.left;
      root.left = null;
    }
    root = node;
    return key;
  }

  Object remove(long key) {
    splayTo(key);
    Node removed = root;
    if (removed.left != null) {
      root = removed.left;
      splayTo(key);
      root.right = removed.right;
    } else {
      root = removed.right;
    }
    return removed.value;
  }

  void splayTo(long key) {
    Node current = root, left = header, right = header;
    if (current == null) return;
    while (key != current.key) {
      if (key < current.key) {
        if (current.left != null && key < current.left.key) current = rotateRight(current);
        if (current.left == null) break;
        right.left = current;
        right = current;
        current = current.left;
      } else {
        if (current.right != null && key > current.right.key) current = rotateLeft(current);
        if (current.right == null) break;
        left.right = current;
        left = current;
        current = current.right;
      }
    }
    left.right = current.left;
    right.left = current.right;
    current.left = header.right;
    current.right = header.left;
    header.left = header.right = null;
    root = current;
  }

  static Node rotateRight(Node node) {
    Node child = node.left;
    node.left = child.right;
    child.right = node;
    return child;
  }

  static Node rotateLeft(Node node) {
    Node child = node.right;
    node.right = child.left;
    child.left = node;
    return child;
  }
}
