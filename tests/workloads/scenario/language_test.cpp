#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/workloads/scenario/play.h"

namespace heaphammer::scenario {
namespace {

TEST(LanguageTest, ArithmeticFollowsJava) {
  EXPECT_THAT(Play("print 2 + 3 * 4, (2 + 3) * 4, 7 / -2, -7 % 3, 1k, 1_000, 1.5 * 3, 10 - 3 - 2\n"
                   "big = 9223372036854775807\n"
                   "print big + 1, (big + 1) / -1, 1 < 2, 2 <= 1, 2 > 1, 1 >= 2, 1 == 1.0, 1 != 1, !false")
                  .output,
              ElementsAre("14 20 -3 -1 1024 1000 4.5 5", "-9223372036854775808 -9223372036854775808 1 0 1 0 1 0 1"));
}

TEST(LanguageTest, FieldsAndElementsNarrowToTheirTypes) {
  const std::string source =
      "class All { boolean z; byte b; char c; short s; int i; float f; long l; double d; }\n"
      "a = new All\n"
      "a.z = 7; a.b = 200; a.c = -1; a.s = 40000; a.i = 4g + 5; a.f = 0.5; a.l = 2.9; a.d = 3\n"
      "print a.z, a.b, a.c, a.s, a.i, a.f, a.l, a.d / 2\n"
      "a.i = 1.0 * 8g; a.l = -1.0 / 0\n"
      "xs = new short[3]; xs[2] = 65537\n"
      "print a.i, a.l, xs[0], xs[2], xs.length";
  for (const char* flag : {"-XX:+UseCompressedOops", "-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers"}) {
    EXPECT_THAT(Play(source, {flag}).output,
                ElementsAre("1 -56 65535 -25536 5 0.5 2 1.5", "2147483647 -9223372036854775808 0 1 3"));
  }
}

TEST(LanguageTest, BranchesAndLoops) {
  EXPECT_THAT(Play("sum = 0\n"
                   "repeat 5 as i {\n"
                   "  if i == 0 { print \"first\" } else if i < 4 { sum = sum + i }\n"
                   "  else { print \"last\", sum }\n"
                   "  i = 100\n"
                   "}\n"
                   "repeat 0 { print \"never\" }\n"
                   "while sum > 0 { sum = sum - 4 }\n"
                   "xs = null\n"
                   "print sum, xs != null && xs[0] == 1, xs == null || xs[0] == 1")
                  .output,
              ElementsAre("first", "last 6", "-2 0 1"));
}

TEST(LanguageTest, AListSurvivesCollectionsWhileItIsBuiltAndWalked) {
  const Played played = Play(
      "class Node { long value; Node next; byte[] data; }\n"
      "repeat 2000 as i {\n"
      "  node = new Node; node.value = i; node.next = head; head = node\n"
      "  head.data = new byte[8k]; head.data = null\n"
      "}\n"
      "sum = 0\n"
      "while head != null { sum = sum + head.value; head = head.next }\n"
      "print sum");
  EXPECT_GT(played.collections.size(), 2U);
  EXPECT_THAT(played.output, ElementsAre("1999000"));
}

TEST(LanguageTest, OnlyVariablesAreRootsBetweenStatements) {
  EXPECT_THAT(Play("class Node { Node next; }\n"
                   "a = new Node; a.next = new Node; a.next.next = new Node\n"
                   "w = weak a.next.next\n"
                   "if a.next.next != null { probe a.next.next }\n"
                   "a = null\n"
                   "gc full; probe w")
                  .probes,
              ElementsAre("young 0", "cleared"));
}

TEST(LanguageTest, ReferencesToNullAreClearedOrNeverEnqueued) {
  EXPECT_THAT(Play("x = null\nw = weak x\ns = soft x\np = phantom x\ngc full\nprobe w\nprobe s\nprobe p").probes,
              ElementsAre("cleared", "cleared", "pending"));
}

TEST(LanguageTest, KeywordsAreNotReserved) {
  EXPECT_THAT(Play("class Weak { int hash; int length; }\n"
                   "probe = new Weak; weak = probe; flags = 3; gc = 4; repeat = flags - gc\n"
                   "weak.hash = repeat; probe.length = 2; hash = weak weak\n"
                   "print probe.hash, weak.length; probe hash")
                  .output,
              ElementsAre("-1 2"));
}

TEST(LanguageTest, ReadsAFileHoweverItWasSaved) {
  const Played clean = Play("flags -Xmn4m\nclass A { int x; }\na = new A\nrepeat 2 {\nb = new byte[2m]\n}\nprobe a");
  ASSERT_THAT(clean.collections, ElementsAre("5 minor"));
  for (const char* source : {
           "\xEF\xBB\xBF"
           "flags -Xmn4m\r\nclass A { int x; }\r\na = new A\r\nrepeat 2 {\r\nb = new byte[2m]\r\n}\r\nprobe a\r\n",
           "flags -Xmn4m\rclass A { int x; }\ra = new A\rrepeat 2 {\rb = new byte[2m]\r}\rprobe a\r",
           "FLAGS\t-Xmn4M # young\nCLASS A{private INT x};a=NEW A();\n\tRepeat 2\n{\n b\xC2\xA0= new Byte [ 2M ] // "
           "big\n}PROBE a",
       }) {
    const Played played = Play(source);
    EXPECT_EQ(played.collections, clean.collections) << source;
    EXPECT_EQ(played.probes, clean.probes) << source;
  }
}

TEST(LanguageTest, LaterFlagsOverrideTheFiles) {
  const std::string source = "flags -XX:MaxTenuringThreshold=0\na = new Object\ngc minor\nprobe a";
  EXPECT_THAT(Play(source).probes, ElementsAre("old"));
  EXPECT_THAT(Play(source, {"-XX:MaxTenuringThreshold=1"}).probes, ElementsAre("young 1"));
}

TEST(LanguageTest, WhyShowsWhatElseHoldsAnObject) {
  EXPECT_THAT(
      Play("class Node { Object next; }\n"
           "a = new Node; xs = new Object[4]; a.next = xs; b = new Node; xs[3] = b; xs = null\n"
           "why b; why a; s = soft a; why a; why xs")
          .output,
      ElementsAre("b: the variable a (Node) -> .next (Object[]) -> [3] (Node)",
                  "a: only the variable a (Node) holds it",
                  HasSubstr("strongly; there is also the variable s (SoftReference) -soft-> "), "xs: it is null"));
}

TEST(LanguageTest, HistogramCountsWhatIsReachable) {
  EXPECT_THAT(Play("class Node { Node next; }\nrepeat 7 { n = new Node; n.next = head; head = n; n = new Node }\nn = "
                   "null\nhistogram")
                  .output,
              ElementsAre(testing::ContainsRegex(" 7 +112 +Node")));
}

TEST(LanguageTest, AHundredThousandLinesWithAsManyVariables) {
  std::string source = "v0 = 0\n";
  for (int line = 1; line < 100'000; ++line) source += fmt::format("v{} = v{} + 1\n", line, line - 1);
  EXPECT_THAT(Play(source + "print v99999").output, ElementsAre("99999"));
}

RC_GTEST_PROP(LanguageProperty, IntegerExpressionsAgreeWithCpp, (std::int16_t a, std::int16_t b, std::int16_t c)) {
  RC_PRE(c != 0);
  const std::int64_t wide = a;
  RC_ASSERT(
      Play(fmt::format("a = {}; b = {}; c = {}\nprint a - b * c, a * b / c % 7, a < b || b >= c", a, b, c)).output ==
      std::vector{fmt::format("{} {} {:d}", wide - b * c, wide * b / c % 7, a < b || b >= c)});
}

}  // namespace
}  // namespace heaphammer::scenario
