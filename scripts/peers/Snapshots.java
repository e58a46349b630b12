final class Snapshots extends Program {
  static final int ROWS = Integer.getInteger("rows"), VERSIONS = Integer.getInteger("versions");

  record Node(int key, int[] row, Node left, Node right) {}

  final Node[] roots = new Node[VERSIONS];
  int kept = 1, newest;

  Snapshots(int thread) {
    super(thread);
    roots[newest] = build(0, ROWS);
  }

  @Override
  long step() {
    int total = 0;
    for (int cell : find(roots[below(kept)], below(ROWS))) total += cell;

    Node root = put(roots[newest], below(ROWS), total);
    newest = newest + 1 == VERSIONS ? 0 : newest + 1;
    if (kept < VERSIONS) kept++;
    roots[newest] = root;
    return Integer.toUnsignedLong(total);
  }

  int[] newRow(int first) {
    int[] row = new int[2 + below(8)];
    for (int i = 0; i < row.length; i++) row[i] = first + i;
    return row;
  }

  Node build(int begin, int end) {
    if (begin == end) return null;
    int key = (begin + end) / 2;
    Node left = build(begin, key), right = build(key + 1, end);
    int[] row = newRow(key);
    return new Node(key, row, left, right);
  }

  static int[] find(Node node, int key) {
    while (key != node.key) node = key < node.key ? node.left : node.right;
    return node.row;
  }

  Node put(Node old, int key, int firstCell) {
    if (key == old.key) {
      int[] row = newRow(firstCell);
      return new Node(key, row, old.left, old.right);
    }
    boolean goesLeft = key < old.key;
    Node child = put(goesLeft ? old.left : old.right, key, firstCell);
    return new Node(old.key, old.row, goesLeft ? child : old.left, goesLeft ? old.right : child);
  }
}
