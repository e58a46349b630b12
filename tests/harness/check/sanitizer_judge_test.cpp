// This program is linked with ThreadSanitizer, as the second judge's worker is.
#include "tests/harness/check/script.h"

namespace heaphammer::check {
namespace {

// The first thread writes a word and sets a flag, and the second then reads both. The machine's own detector is not
// told of the word, as if it had a fault.
std::optional<Finding> PassMessage(std::memory_order order, bool has_fences) {
  const auto access = [](bool is_write) {
    sanitizer_judge.Access(AddressOf(WordAt(8)), sizeof(std::uint32_t), is_write);
    FailIfSanitizerDisagrees(AddressOf(WordAt(8)), kFirstSite);
  };
  Script script({[&] {
                   access(/*is_write=*/true);
                   if (has_fences) Fence(2, std::memory_order_release);
                   Store(3, 0, 1, order);
                 },
                 [&] {
                   Load(4, 0, order);
                   if (has_fences) Fence(5, std::memory_order_acquire);
                   access(/*is_write=*/false);
                 }});
  Execution execution(script);
  return FindingOf([&] { execution.Replay({}); });
}

TEST(SanitizerJudge, ReportsARaceThatTheMachineMissedAndNoOther) {
  EXPECT_FALSE(PassMessage(std::memory_order_seq_cst, /*has_fences=*/false));
  EXPECT_FALSE(PassMessage(std::memory_order_relaxed, /*has_fences=*/true));
  const std::optional<Finding> finding = PassMessage(std::memory_order_relaxed, /*has_fences=*/false);
  ASSERT_TRUE(finding);
  EXPECT_EQ(finding->fault, Fault::kUnmodelled);
  EXPECT_THAT(finding->message, testing::HasSubstr("the checker's own detector does not"));
}

}  // namespace
}  // namespace heaphammer::check
