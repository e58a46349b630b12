// Methods, classes and locks.
#include <fmt/core.h>

#include "tests/workloads/scenario/play.h"

namespace heaphammer::scenario {
namespace {

TEST(MethodTest, RecursesAndKeepsEachFramesObjectsThroughCollections) {
  const Played played = Play(
      "class Tree { Tree left, right; }\n"
      "print count(grow(10)), nothing()\n"
      "method grow(depth) {\n"
      "  tree = new Tree; junk = new byte[8k]\n"
      "  if depth > 0 { tree.left = grow(depth - 1); tree.right = grow(depth - 1) }\n"
      "  return tree\n"
      "}\n"
      "method count(tree) { if tree == null { return 0 }; return 1 + count(tree.left) + count(tree.right) }\n"
      "method nothing() { }");
  EXPECT_GT(played.collections.size(), 2U);
  EXPECT_THAT(played.output, ElementsAre("2047 null"));
}

TEST(MethodTest, VariablesStartNullAndDieOnReturn) {
  const Played played = Play(
      "method make() { probe local; local = new Object; why local; return weak local }\n"
      "make(); w = make(); gc minor; probe w");
  EXPECT_THAT(played.probes, ElementsAre("null", "null", "cleared"));
  EXPECT_THAT(played.output, testing::Each(HasSubstr("the variable local of make")));
}

TEST(MethodTest, Mistakes) {
  EXPECT_THAT(MistakeIn("method f() {\nf()\n}\nf()"), HasSubstr(":2: calls nested more than 10000 deep"));
  EXPECT_THAT(MistakeIn("method f(a) {}\nf()"), HasSubstr(":2: f has 1 parameter(s), but is given 0"));
  EXPECT_THAT(MistakeIn("method fill() {}\nFill()"), HasSubstr(":2: unknown method 'Fill'; did you mean 'fill'?"));
  EXPECT_THAT(MistakeIn("a = 1\nmethod f() { print a }"), HasSubstr(":2: unknown name 'a': a method sees only"));
  EXPECT_THAT(MistakeIn("method f(long a) {}"), HasSubstr(":1: a parameter has a name and no type"));
}

TEST(ClassTest, IsInitialisedOnceAtFirstUseSuperclassFirstWhereverItsObjectsGo) {
  const std::string source =
      "class Base { const int N = 20 + 1; static { print \"Base\" } }\n"
      "class Sub extends Base { static long twice = Base.N * 2; static Sub first = new Sub; static { print \"Sub\" } "
      "}\n"
      "method make() { s = new Sub }\n"
      "print \"start\"; make(); make(); print \"made\"; print Sub.twice, Sub.first";
  const auto expected = ElementsAre("start", "Base", "Sub", "made", "42 Sub");
  for (const char* flag : {"-XX:+DoEscapeAnalysis", "-XX:-EliminateAllocations", "-XX:-DoEscapeAnalysis"}) {
    EXPECT_THAT(Play(source, {flag}).output, expected) << flag;
  }
  EXPECT_THAT(Play(source, {}, Regime::kCounting).output, expected);
}

TEST(ClassTest, AnInitialiserMayCallDeeplyAndRunOutOfMemory) {
  const std::string source =
      "method deep(n) { held = new Object; if n > 0 { deep(n - 1) }; return held }\n"
      "class A { static Object a = deep(2000);\nstatic byte[] b = new byte[{}]; }\n"
      "x = new A\nprobe A.a";
  const auto with_size = [&](const char* size) {
    return std::string(source).replace(source.find("[{}]") + 1, 2, size);
  };
  EXPECT_THAT(Play(with_size("1")).probes, ElementsAre("young 0"));
  EXPECT_EQ(Play(with_size("1g")).outcome.out_of_memory->line, 3U);
}

TEST(ClassTest, EachLoaderHasItsOwnStaticsAndUnloadedIdsAreReusedSafely) {
  const Played played = Play(
      "loadable class A { long x; static int made; static B helper = new B; }\n"
      "loadable class B { byte pad; A a; long x; }\n"
      "sum = 0\n"
      "repeat 20 as i {\n"
      "  l = new loader; name = \"B\"; if i % 2 == 0 { name = \"A\" }\n"
      "  o = new (name) in l; o.x = i; c = load A in l; c.made = c.made + 1\n"
      "  sum = sum + o.x + c.made + c.helper.x; w = weak c; l = null; o = null; c = null\n"
      "  gc full\n"
      "}\n"
      "print sum; probe w");
  EXPECT_THAT(played.output, ElementsAre("210"));
  EXPECT_THAT(played.probes, ElementsAre("cleared"));
}

TEST(ClassTest, Mistakes) {
  EXPECT_THAT(MistakeIn("x = new \"Nowhere\""), HasSubstr(":1: class Nowhere was not found"));
  EXPECT_THAT(MistakeIn("loadable class A {}\nx = new A"), HasSubstr(":2: class A is loadable, so it needs a loader"));
  EXPECT_THAT(MistakeIn("loadable class A {}\nx = new A in 1"), HasSubstr(":2: expected a loader"));
  EXPECT_THAT(MistakeIn("loadable class A {}\nclass B extends A {}"),
              HasSubstr(":2: class B extends a loadable class"));
  EXPECT_THAT(MistakeIn("class A { const int N; }"), HasSubstr(":1: expected '=' and the constant's value"));
  EXPECT_THAT(MistakeIn("class A {\nstatic int n = 1 / 0; }\nx = new A"), HasSubstr(":2: division by zero"));
  std::string chain = "class C300 { static int n; }\nprint C0.n\n";
  for (int link = 0; link < 300; ++link)
    chain += fmt::format("class C{} {{ static int n = C{}.n; }}\n", link, link + 1);
  EXPECT_THAT(MistakeIn(chain), HasSubstr("initialisers nested more than 100 deep"));
}

TEST(LockTest, IsRecursiveAndKeepsTheAge) {
  const Played played = Play(
      "a = new Object; lock a; lock a; gc minor; probe a; unlock a; notify a; notifyAll a; header a\n"
      "unlock a; header a; lock a");
  EXPECT_THAT(played.probes, ElementsAre("young 1"));
  EXPECT_THAT(played.output, ElementsAre(HasSubstr("thin"), "a: 0x0000000000000009 unlocked, age 1"));
}

TEST(LockTest, Mistakes) {
  for (const char* statement : {"unlock a", "wait a", "notify a", "notifyAll a"}) {
    EXPECT_EQ(MistakeIn(std::string("a = new Object\n") + statement), "t.heap:2: 'a' is not locked");
  }
  EXPECT_EQ(MistakeIn("a = null\nlock a"), "t.heap:2: null dereference: 'a' is null");
}

}  // namespace
}  // namespace heaphammer::scenario
