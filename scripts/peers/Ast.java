import java.util.Arrays;

final class Ast extends Program {
  static final int FUNCTIONS = Integer.getInteger("functions"), HEIGHT = Integer.getInteger("height");
  static final int CONSTANT = 0, VARIABLE = 1, CALL = 2, ADD = 3, SUBTRACT = 4, MULTIPLY = 5;
  static final int VALUE_MASK = (1 << 24) - 1, MOST_INLINED_NODES = 12;

  // A class, since a store or cast to an interface costs more.
  abstract static sealed class Expression permits Atom, Binary {
    final byte kind;

    Expression(int kind) { this.kind = (byte) kind; }
  }

  static final class Atom extends Expression {
    final int value;

    Atom(int kind, int value) {
      super(kind);
      this.value = value;
    }
  }

  static final class Binary extends Expression {
    final Expression left, right;

    Binary(int kind, Expression left, Expression right) {
      super(kind);
      this.left = left;
      this.right = right;
    }
  }

  record Function(Expression body, int[] code, int result) {}

  final int[] emitted = new int[(MOST_INLINED_NODES + 1) << HEIGHT];
  final int[] stack = new int[64];
  final Function[] module = new Function[FUNCTIONS];

  Ast(int thread) {
    super(thread);
    for (int index = 0; index < FUNCTIONS; index++) compile(index);
  }

  @Override
  long step() {
    int result = compile(below(FUNCTIONS));
    return result + execute(module[below(FUNCTIONS)].code);
  }

  static int apply(int kind, int a, int b) {
    return (kind == ADD ? a + b : kind == SUBTRACT ? a - b : kind == MULTIPLY ? a * b : a ^ b) & VALUE_MASK;
  }

  int compile(int index) {
    Expression body = fold(inline(parse(1 + below(HEIGHT))));
    int[] code = Arrays.copyOf(emitted, emit(body, 0));
    int result = execute(code);
    module[index] = new Function(body, code, result);
    return result;
  }

  Expression parse(int height) {
    long token = next();
    int choice = (int) (token >> 8 & 7);
    if (height > 0 && (token & 7) != 0) {
      Expression left = parse(height - 1), right = parse(height - 1);
      return new Binary(ADD + (choice & 3), left, right);
    }
    if (choice == 7) return new Atom(CALL, below(FUNCTIONS));
    return new Atom(choice < 4 ? CONSTANT : VARIABLE, (int) (token >> 32 & 15));
  }

  Expression inline(Expression tree) {
    if (tree instanceof Binary binary) {
      Expression left = inline(binary.left), right = inline(binary.right);
      return new Binary(binary.kind, left, right);
    }
    if (tree.kind != CALL) return tree;
    Function callee = module[((Atom) tree).value];
    return callee == null || callee.code.length > MOST_INLINED_NODES ? tree : copy(callee.body);
  }

  static Expression fold(Expression tree) {
    if (!(tree instanceof Binary binary)) return tree;
    Expression left = fold(binary.left), right = fold(binary.right);
    if (left.kind != CONSTANT || right.kind != CONSTANT) return new Binary(binary.kind, left, right);
    return new Atom(CONSTANT, apply(binary.kind, ((Atom) left).value, ((Atom) right).value));
  }

  static Expression copy(Expression tree) {
    if (!(tree instanceof Binary binary)) return new Atom(tree.kind, ((Atom) tree).value);
    Expression left = copy(binary.left), right = copy(binary.right);
    return new Binary(binary.kind, left, right);
  }

  int emit(Expression tree, int at) {
    if (tree instanceof Binary binary) {
      at = emit(binary.right, emit(binary.left, at));
      emitted[at] = tree.kind;
    } else {
      emitted[at] = ((Atom) tree).value << 8 | tree.kind;
    }
    return at + 1;
  }

  int execute(int[] code) {
    int[] stack = this.stack;
    int top = 0;
    for (int instruction : code) {
      int kind = instruction & 255, value = instruction >>> 8;
      if (kind > CALL) {
        top--;
        stack[top - 1] = apply(kind, stack[top - 1], stack[top]);
      } else if (kind == CALL) {
        Function callee = module[value];
        stack[top++] = callee != null ? callee.result : 0;
      } else {
        stack[top++] = kind == CONSTANT ? value : value * value;
      }
    }
    return stack[0];
  }
}
