#include "harness/check/driver/token.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace heaphammer::check {
namespace {

SourceToken TokenOf(const std::vector<std::uint64_t>& numbers) {
  SourceToken token;
  token.witness.program.region_bytes = 4096;
  for (const std::uint64_t number : numbers) {
    const auto thread = static_cast<std::uint8_t>(number % kClientThreads);
    token.witness.program.concurrent.push_back(
        {Op::Kind::kChurn, thread, (number | 1) << 3, static_cast<std::uint32_t>(number)});
    token.witness.schedule.push_back({thread, number | 1, kNoSite, static_cast<Choice>(number % kChoices)});
  }
  return token;
}

RC_GTEST_PROP(Token, ReadsBackWhatWasWritten, (const std::vector<std::uint64_t>& numbers)) {
  RC_ASSERT(ParseSourceToken(ToToken(TokenOf(numbers))) == TokenOf(numbers));
}

RC_GTEST_PROP(Token, IsRefusedWithOneCharacterChanged, (const std::vector<std::uint64_t>& numbers, char wrong)) {
  std::string text = ToToken(TokenOf(numbers));
  RC_PRE(std::exchange(text[*rc::gen::inRange<std::size_t>(0, text.size())], wrong) != wrong);
  RC_ASSERT_THROWS_AS(ParseSourceToken(text), std::invalid_argument);
}

TEST(Token, OfAnotherReleaseIsRefusedAsSuch) {
  EXPECT_THAT([] { ParseSourceToken("s1.400ww4002008100318110000215003000ebc1"); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("from another release")));
}

TEST(Token, IsRefusedIfItAsksForAnIllegalUse) {
  SourceToken token = TokenOf({1});
  token.witness.program.concurrent[0].thread = kClientThreads;
  EXPECT_THROW(ParseSourceToken(ToToken(token)), std::invalid_argument);
}

}  // namespace
}  // namespace heaphammer::check
