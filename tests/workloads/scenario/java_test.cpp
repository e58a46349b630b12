// Classes as people paste them from Java.
#include "tests/workloads/scenario/play.h"

namespace heaphammer::scenario {
namespace {

// Wherever its objects go, and under counting too.
void ExpectOutput(const std::string& source, const std::vector<std::string>& expected) {
  for (const char* flag : {"-XX:+DoEscapeAnalysis", "-XX:-EliminateAllocations", "-XX:-DoEscapeAnalysis"}) {
    EXPECT_EQ(Play(source, {flag}).output, expected) << flag;
  }
  EXPECT_EQ(Play(source, {}, Regime::kCounting).output, expected);
}

constexpr const char* kCustomer = R"(package com.example.shop;

import java.util.*;

/** A customer.
 *  @author nobody */
@Entity @Table(name = "customers",
               schema = "shop")
public final class Customer<T extends Comparable<T>> extends Person
    implements Serializable, Comparable<Customer<T>> {
  private static final long serialVersionUID = 1L;
  private static int count;
  private Long id = 1001L;
  String name = "say \"hi\"";
  final Map<String, List<? extends T>> tags = new HashMap<String, List<T>>(16), spare;
  java.util.Date since;
  float rate = 1.5e-1f * 10; char grade = 'A'; int mask = 0xFF;
  int[] scores = {
      1, 2, 3,
  };
  enum Kind { NEW, OLD }
  static class Address { int zip; }
  Address home = new Address();

  public Customer() { this("anonymous", 0); }
  Customer(final String name,
           double bonus) throws IOException {
    super(count++);
    this.name = name;
    double half = bonus / 2;
    rate += half;
  }

  @Override public String toString() { return name + '}' + (id > 0 ? "{" : null); }
  public abstract <U> U map(Function<T, U> f);
}
class Person { protected int number; Person(int number) { this.number = number; } }
interface Marker { void mark(); }
)";

TEST(JavaTest, APastedClassRuns) {
  ExpectOutput(
      std::string(kCustomer) +
          "Customer<String> a = new Customer<>();\nvar b = new Customer(\"anonymous\", 1);\n"
          "System.out.println(b.number, b.id.value, b.rate, b.grade, b.mask, b.scores[2], b.tags, b.home, b.since);\n"
          "System.gc(); print a.name, a.name == b.name, a.name.value.length, Customer.count",
      {"1 1001 2 65 255 3 HashMap Address null", "String 1 9 2"});
  const Program program = Compile("t.heap", kCustomer);
  ASSERT_EQ(program.notes.size(), 1U);
  EXPECT_EQ(program.notes[0].text, "HashMap is not declared, so its instances have no fields");
}

TEST(JavaTest, ConstructionFollowsJavasOrder) {
  ExpectOutput(
      "class A { int x = say(1); A() { say(2); print x } }\n"
      "class B extends A { int x = say(3); { say(4) } int y = x; B(int x) { say(x); print this.x, y } B() { "
      "this(say(5)); say(6) } }\n"
      "class C extends B { }\n"
      "method say(n) { print n; return n }\n"
      "method make() { c = new C }\nmake()",
      {"5", "1", "2", "1", "3", "4", "5", "3 3", "6"});
}

TEST(JavaTest, AConstructorMayRecurseAndReturnEarly) {
  ExpectOutput(
      "class Tree { Tree left; int size = 1; Tree(int d) { if (d == 0) { return; } left = new Tree(d - 1); size += "
      "left.size; } }\n"
      "method sizes() { sum = 0; repeat 12 as d { t = new Tree(d); sum += t.size }; return sum }\nprint sizes()",
      {"78"});
}

TEST(JavaTest, AConstructedObjectIsStillReplacedByItsFields) {
  const Played played = Play(
      "class Base { long x; Base(long x) { this.x = x } }\nclass Point extends Base { long y = 1; Point(long x) { "
      "super(x) } }\n"
      "class Leaky { static Leaky last; Leaky() { last = this } }\n"
      "method f() { sum = 0; repeat 1000 as i { p = new Point(i); sum += p.x + p.y }; new Leaky(); return sum }\nprint "
      "f()");
  EXPECT_THAT(played.output, ElementsAre("500500"));
  ASSERT_EQ(played.sites.size(), 2U);
  EXPECT_EQ(played.sites[0].placement, Placement::kScalars);
  EXPECT_EQ(played.sites[1].placement, Placement::kHeap);
}

TEST(JavaTest, ConstructorsRunForNamesAndLoadersToo) {
  EXPECT_THAT(Play("loadable class P { static int made; Q q = new Q(); P() { made++ } P(int n) { made += n } "
                   "}\nloadable class Q { int v = 4; }\n"
                   "l = new loader; m = new loader; a = new \"P\" in l; b = new P(10) in l; c = new P in m\n"
                   "print a.q.v, (load P in l).made, (load P in m).made")
                  .output,
              ElementsAre("4 11 1"));
}

TEST(JavaTest, AnUpdateEvaluatesItsPlaceOnce) {
  ExpectOutput(
      "xs = new int[3]; i = 0; xs[i++] += 5; xs[++i]--; i *= 3; a = 4\nprint xs[0], xs[1], xs[2], i, a--1, a - -1",
      {"5 0 -1 6 5 5"});
}

TEST(JavaTest, RecordsGetTheirFieldsAndConstructor) {
  ExpectOutput(
      "public record Point(int x, long y) implements Shape { static int made; Point { made++; y *= 2; } Point() { "
      "this(7, 8); } }\n"
      "class Outer { record Pair<A>(A first, byte second) { Pair(A first, byte second) { this.first = first; } } }\n"
      "method f() { p = new Point(1, 2); q = new Point(); r = new Pair<>(p, 3); print r.first.x, p.y, q.y, r.second }\n"
      "f(); print Point.made",
      {"1 4 16 0", "2"});
}

TEST(JavaTest, EverydayStatementsAndExpressions) {
  ExpectOutput(
      "class Buffer<T> {\n static final int SIZE = 1 << 4 >> 1; T[] items; long low = Long.MIN_VALUE; int n = (byte) "
      "300;\n"
      " Buffer(int size) {\n if (size < 0) throw new IllegalArgumentException(\"size \" + size);\n"
      " if (size == 0)\n size = SIZE;\n else if (size > 99) size = 99; else size++;\n"
      " items = (T[]) new Object[size];\n } }\n"
      "Buffer<String> a, b; int i = 2, j; a = new Buffer<>(0); b = new Buffer(100); c = new Buffer(1)\n"
      "while (i < 5) i++;\nif (i - 1) > 3 { j = (int) -2.5 + (i) - 1 }\n"
      "print a.items.length, b.items.length, c.items.length, a.low, a.n, i, j",
      {"8 99 2 -9223372036854775808 44 5 2"});
}

TEST(JavaTest, AFieldOfATypeVariableTakesAnIntOrText) {
  const std::string pair = "class Pair<K, V> { K key; V item; Pair(K k, V v) { key = k; item = v; } }\n";
  ExpectOutput(pair + "method f() { p = new Pair<>(\"a\", 5); print p.key, p.item, p.item.value }\nf()",
               {"String Integer 5"});
  EXPECT_THAT(MistakeIn(pair + "new Pair<>(1, 2.5)"), HasSubstr("cannot store 2.5 where the type is V"));
}

TEST(JavaTest, ASynchronizedBlockUnlocksWhatItLocked) {
  EXPECT_THAT(Play("a = new Object; b = a\nsynchronized (a) { header b; a = null }\nheader b").output,
              ElementsAre(HasSubstr("thin"), HasSubstr("unlocked")));
}

TEST(JavaTest, AFieldWhoseValueNeedsOtherJavaKeepsItsZeroWithANote) {
  const std::string source =
      "class A {\n static final Logger LOG = Logger.getLogger(A.class);\n Color color = Color.RED;\n"
      " long born = System.nanoTime(); Runnable r = () -> { go(); }, s = this::go;\n"
      " static int[] TABLE = {4}; int size = TABLE.length, most = Byte.MAX_VALUE; }\n"
      "a = new A(); print A.LOG, a.color, a.born, a.r, a.s, a.size, a.most";
  ExpectOutput(source, {"null null 0 null null 1 127"});
  const Program program = Compile("t.heap", source);
  ASSERT_EQ(program.notes.size(), 5U);
  EXPECT_EQ(program.notes[2].line, 4U);
  EXPECT_THAT(program.notes[2].text, testing::StartsWith("'born' stays 0"));
}

TEST(JavaTest, OnlyTheFieldsMustBeUnderstoodToLayAClassOut) {
  const std::string source =
      "class A {\n static final Logger LOG = LoggerFactory\n .getLogger(A.class);\n Runnable r = () -> { go(); }, s;\n"
      " Long n; long[] xs = new long[8]; A() { for (;;) {} }\n}";
  const Program program = Compile("t.heap", source, ClassCode::kSkip);
  std::vector<std::string> types;
  for (const FieldDeclaration& field : program.classes[1].fields) {
    types.push_back(program.texts[field.type.spelling] + (field.type.is_reference() ? "*" : ""));
  }
  EXPECT_THAT(types, ElementsAre("Runnable*", "Runnable*", "Long*", "long[]*"));
  EXPECT_THAT(MistakeIn(source), testing::StartsWith("t.heap:2: the value goes on in the next line"));
}

TEST(JavaTest, Mistakes) {
  for (const auto& [source, message] : std::vector<std::pair<std::string, std::string>>{
           {"class A { A(int x) {} }\na = new A", "2: class A has no constructor with 0 parameter(s)"},
           {"class A { A(int x) {} }\na = new \"A\"", "2: class A has no constructor with 0 parameter(s)"},
           {"class A { A(int x) {} }\nclass B extends A {}", "2: class A has no constructor with 0"},
           {"class A {}\na = new A(1)", "2: class A has no constructor with 1"},
           {"class A { A(int x) {} A(String s) {} }\na = new A(1)", "2: class A has more than one constructor with 1"},
           {"class A { List<A> xs;\nA() { xs.add(this); } }", "2: 'add' cannot be called"},
           {"class A {\nA() { init(); } void init() {} }", "2: 'init' cannot be called"},
           {"class A {\nA() { for (;;) {} } }", "2: a scenario has no 'for'"},
           {"class A {\nA() { this(); } }\nnew A()", "2: calls nested more than"},
           {"class A {\nclass B {} }", "2: an inner class also holds"},
           {"class A {\nstatic int n = this.x; int x; }", "2: unknown name 'this'"},
           {"class A extends Unknown {}", "1: unknown class 'Unknown'"},
           {"class A { itn x; }", "1: unknown class 'itn'"},
           {"class Node { NODE next; }", "1: unknown class 'NODE'; did you mean 'Node'?"},
           {"a = new Unknown()", "1: unknown class 'Unknown'"},
           {"class A { int x = \"a\"; }\nnew A()", "1: cannot store text where the type is int"},
           {"class A { A() {\nthrow new Error(); } }\nnew A()", "2: Error is thrown"},
           {"method f(a) { synchronized (a) {\nreturn } }", "2: a return would leave"},
           {"class A {\nbyte[] b = new byte[Sizes.BIG]; }", "2: unknown name 'Sizes'"},
           {"record R(x) {}", "1: the component 'x' needs a type"},
           {"a = 1.5 << 1", "1: a shift takes whole numbers"},
           {"a = 'ab'", "1: single quotes hold one"},
           {"a = 1\n/* open", "2: this comment has no closing"},
       }) {
    EXPECT_THAT(MistakeIn(source), testing::StartsWith("t.heap:" + message)) << source;
  }
}

}  // namespace
}  // namespace heaphammer::scenario
