#include "allocators/platform/suggestion.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace heaphammer {
namespace {

const std::vector<std::string> kKnownNames = {"run", "trace", "trees", "lab-freelist", "SurvivorRatio"};

TEST(Suggestion, FindsTheNearestName) {
  EXPECT_EQ(NearestName("rnu", kKnownNames), "run");
  EXPECT_EQ(NearestName("tree", kKnownNames), "trees");
  EXPECT_EQ(NearestName("LAB_FREELIST", kKnownNames), "lab-freelist");
  EXPECT_EQ(NearestName("survivrRation", kKnownNames), "SurvivorRatio");
  EXPECT_EQ(NearestName("lab", kKnownNames), "lab-freelist");
  EXPECT_EQ(DidYouMean("trcae", kKnownNames), " (did you mean 'trace'?)");
}

TEST(Suggestion, MakesNoWildGuess) {
  for (const char* const typed : {"", "t", "check", "NewRatio"}) EXPECT_EQ(DidYouMean(typed, kKnownNames), "") << typed;
  EXPECT_EQ(DidYouMean(std::string(100'000, 'r'), kKnownNames), "");
}

RC_GTEST_PROP(Suggestion, UndoesAnyOneSlip, ()) {
  const std::string name = *rc::gen::elementOf(kKnownNames);
  const std::size_t at = *rc::gen::inRange<std::size_t>(0, name.size() - 1);
  std::string swapped = name;
  std::swap(swapped[at], swapped[at + 1]);
  const std::string typed = *rc::gen::element(swapped, std::string(name).erase(at, 1),
                                              std::string(name).insert(at, "z"), std::string(name).replace(at, 1, "z"));
  RC_ASSERT(NearestName(typed, kKnownNames).value_or("") == name);
}

}  // namespace
}  // namespace heaphammer
