#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "tests/workloads/scenario/play.h"

namespace heaphammer::scenario {
namespace {

constexpr std::string_view kEscapePrelude =
    "class Box { byte value; Box next; byte[] data; static Box kept; }\n"
    "method read(box) { return box.value }; method same(box) { return box }; method inner(box) { return box.next }\n"
    "method keep(box) { Box.kept = box }; method keep_inner(box) { keep(box.next) }\n"
    "method ping(box, n) { if n > 0 { pong(box, n - 1) } }; method pong(box, n) { ping(box, n); Box.kept = box }\n";

std::vector<Site> SitesOf(const std::string& body, const EscapeOptions& options = {}) {
  Program program = Compile("t.heap", fmt::format("{}method test(given) {{ {} }}", kEscapePrelude, body));
  return PlaceObjects(program, options);
}

std::string PlacementsOf(const std::string& body, const EscapeOptions& options = {}) {
  std::string placements;
  for (const Site& site : SitesOf(body, options)) placements += fmt::format(" {}", NameOf(site.placement));
  return placements.substr(1);
}

TEST(EscapeTest, DecidesEachSite) {
  for (const auto& [body, placements] : std::vector<std::pair<std::string, std::string>>{
           {"a = new Box; b = a; b.value = 1; return a.value", "scalars"},
           {"a = new Box; a.value = 1; a = new Box; return a", "scalars heap"},
           {"xs = new int[3]; xs[2] = 1; return xs[2] + xs.length", "scalars"},
           {"xs = new int[3]; xs[given] = 1", "frame"},
           {"xs = new int[64]; ys = new int[65]; zs = new int[given]", "scalars heap heap"},
           {"a = new Box; if given { a = new Box }; return a.value", "frame frame"},
           {"a = new Box; a.next = new Box; return a.next.value", "scalars frame"},
           {"a = new Box; a.next = new Box; return a.next", "scalars heap"},
           {"a = new Box; a.next = new Box; return a", "heap heap"},
           {"a = new Box; b = new Box; Box.kept = a; a.next = b", "heap heap"},
           {"given.next = new Box", "heap"},
           {"return read(new Box)", "frame"},
           {"return same(new Box).value", "frame"},
           {"return same(new Box)", "heap"},
           {"a = new Box; a.next = new Box; return inner(a)", "frame heap"},
           {"a = new Box; a.next = new Box; keep_inner(a)", "frame heap"},
           {"keep(new Box)", "heap"},
           {"ping(new Box, 3)", "heap"},
           {"repeat 9 { a = new Box; b = new Box; a.next = b; read(a) }", "frame frame"},
           {"repeat 9 { a = new Box; a.next = head; head = a }", "heap"},
           {"repeat 9 { last = a; a = new Box; if last != null { print last.value } }", "heap"},
           {"a = new Box; lock a; b = new Box; hash b; w = weak new Box; c = new \"Box\"", "heap heap heap heap"},
           {Repeated("xs = new long[64]; ", 5), "scalars scalars scalars scalars heap"},
       }) {
    EXPECT_EQ(PlacementsOf(body), placements) << body;
  }
}

TEST(EscapeTest, FollowsTheFlagsAndGivesReasons) {
  EXPECT_EQ(PlacementsOf("a = new Box", {.eliminate_allocations = false}), "frame");
  EXPECT_EQ(PlacementsOf("a = new Box", {.analysis = false}), "heap");
  EXPECT_EQ(SitesOf("a = new Box\nreturn a")[0].reason, "it is returned at line 6");
  EXPECT_EQ(SitesOf("keep(new Box)")[0].reason, "it escapes in keep, called at line 5");
  EXPECT_EQ(SitesOf("read(new Box)")[0].reason, "it does not escape, but it is passed to read at line 5");
  EXPECT_EQ(SitesOf("a = new Box\n" + Repeated("a.value = 1\n", 5000))[0].reason, "the method is too large to analyse");
}

TEST(EscapeTest, LeavesTheTopLevelAlone) {
  const Played played = Play("method local() { a = new Object; probe a }\nlocal(); b = new Object; probe b");
  EXPECT_EQ(played.sites.size(), 1U);
  EXPECT_THAT(played.probes, ElementsAre("frame", "young 0"));
}

TEST(EscapeTest, AFrameObjectIsARootForJustAsLongAsItIsHeld) {
  const std::string source = std::string(kEscapePrelude) +
                             "method test() {\n"
                             "  a = new Box; a.data = new byte[9m]; w = weak a.data; gc full; probe w\n"
                             "  a = null; other = new byte[9m]; probe w\n"
                             "}\ntest()";
  for (const char* flag : {"-XX:+DoEscapeAnalysis", "-XX:-EliminateAllocations", "-XX:-DoEscapeAnalysis"}) {
    EXPECT_THAT(Play(source, {flag}).probes, ElementsAre("live", "cleared")) << flag;
  }
}

// Writes programs whose objects alias, link, escape and outlive loop rounds in every way that the language has.
class RandomScenario {
 public:
  // `pick(n)` is below n.
  explicit RandomScenario(std::function<int(int)> pick) : pick_(std::move(pick)) {}

  std::string Write() {
    constexpr int kMethods = 3;
    std::string source = "class Box { byte value; double weight; Box next; static Box kept = new Box; }\n";
    for (method_ = 0; method_ < kMethods; ++method_) {
      source += fmt::format("method m{}(a, b) {{\nn = 1; c = new Box; d = new Box; xs = new Box[2]; ns = new int[3]\n",
                            method_);
      source += Block(2);
      source += fmt::format("print n, {}.value, ns[1]\nreturn {}\n}}\n", Variable(), "aab"[pick_(3)]);
    }
    return source +
           fmt::format("a = new Box; b = m{}(a, new Box); print a.value, b.value, Box.kept.value", kMethods - 1);
  }

 private:
  char Variable() { return "abcdcd"[pick_(6)]; }

  std::string Block(int depth) {
    std::string block;
    for (int left = 1 + pick_(6); left > 0; --left) block += Statement(depth) + "\n";
    return block;
  }

  std::string Statement(int depth) {
    static constexpr std::array kTemplates = {
        "{x} = new Box",
        "{x} = new Box; {x}.value = n",
        "{x} = {y}",
        "n = n * 3 + {y}.value + 1; {x}.value = n",
        "{x}.weight = {y}.weight + n / 2.0; print {x}.weight",
        "print {x}.value",
        "print {x} == {y}",
        "{x}.next = {y}",
        "t = {y}.next; if t != null {{ {x} = t }}",
        "xs[{i}] = {x}",
        "t = xs[{i}]; if t != null {{ {x} = t }}",
        "ns[{i}] = n; n = n + ns[1] + ns.length",
        "ns[(n % 3 + 3) % 3] = {x}.value; ns = new int[3]",
        "Box.kept = {x}",
        "{x} = Box.kept",
        "gc minor",
        "if n % 5 == 0 {{ return {x} }}",
    };
    const char x = Variable();
    const char y = Variable();
    const int kind = pick_(kTemplates.size() + 7) - static_cast<int>(kTemplates.size());
    if (kind < 0) {
      return fmt::format(fmt::runtime(kTemplates[kind + kTemplates.size()]), fmt::arg("x", x), fmt::arg("y", y),
                         fmt::arg("i", pick_(2)));
    }
    if (kind < 2 && method_ > 0) return fmt::format("{} = m{}({}, {})", Variable(), pick_(method_), x, y);
    if (depth == 0) return fmt::format("{}.value = {}.value + 1", x, y);
    const std::string block = Block(depth - 1);
    if (kind < 5) return fmt::format("repeat 3 {{\n{}}}", block);
    return fmt::format("if n % 2 == 0 {{\n{}}} else {{\n{}}}", block, Block(depth - 1));
  }

  std::function<int(int)> pick_;
  int method_ = 0;
};

RC_GTEST_PROP(EscapeProperty, RandomScenariosComputeTheSameValuesEitherWay, ()) {
  for (int round = 0; round < (kChecked ? 1 : 5); ++round) {
    const std::string source =
        RandomScenario([](int bound) { return *rc::gen::resize(100, rc::gen::inRange(0, bound)); }).Write();
    RC_LOG() << source;
    const std::vector expected = Play(source, {"-XX:-DoEscapeAnalysis"}).output;
    RC_ASSERT(Play(source).output == expected);
    RC_ASSERT(Play(source, {"-XX:-EliminateAllocations"}).output == expected);
    RC_ASSERT(Play(source, {}, Regime::kCounting).output == expected);
  }
}

TEST(EscapeTest, RandomScenariosReachEveryPlacement) {
  std::mt19937 random(1);
  std::map<Placement, int> counts;
  for (int round = 0; round < 50; ++round) {
    Program program =
        Compile("t.heap", RandomScenario([&](int bound) { return static_cast<int>(random() % bound); }).Write());
    for (const Site& site : PlaceObjects(program, {})) ++counts[site.placement];
  }
  for (const Placement placement : {Placement::kHeap, Placement::kFrame, Placement::kScalars}) {
    EXPECT_GT(counts[placement], 100) << NameOf(placement);
  }
}

}  // namespace
}  // namespace heaphammer::scenario
