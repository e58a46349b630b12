#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "harness/measure/command/preload/block_header.h"
#include "harness/measure/command/supervisor/memory_series.h"
#include "harness/measure/command/supervisor/output_digest.h"

namespace heaphammer::command {
namespace {

std::size_t Below(std::size_t end) { return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, end)); }

TEST(OutputDigest, DependsOnEveryByteAndNotOnThePieces) {
  EXPECT_TRUE(rc::check([] {
    std::string text(1 + Below(20'000), 'a');
    OutputDigest whole;
    whole.Append(text);
    OutputDigest pieces;
    for (std::size_t done = 0, bytes = 0; done < text.size(); done += bytes) {
      pieces.Append(text.substr(done, bytes = 1 + Below(6000)));
    }
    RC_ASSERT(pieces.checksum() == whole.checksum());
    text[Below(text.size())] = 'b';
    OutputDigest changed;
    changed.Append(text);
    RC_ASSERT(changed.checksum() != whole.checksum());
  }));
}

TEST(MemorySeries, GivesTheHighestSampleSinceThePointBefore) {
  EXPECT_TRUE(rc::check([] {
    std::vector<MemoryPoint> samples(Below(300));
    MemorySeries series;
    std::uint64_t time_us = 0;
    for (MemoryPoint& sample : samples) series.Add(sample = {time_us += 1 + Below(1 << Below(20)), Below(1000)});
    auto next = samples.begin();
    for (const MemoryPoint& point : series.points()) {
      std::uint64_t most = 0;
      for (; next != samples.end() && next->time_us <= point.time_us; ++next)
        most = std::max(most, next->resident_bytes);
      RC_ASSERT(point.resident_bytes == most);
    }
    RC_ASSERT(next == samples.end());
  }));
}

TEST(BlockHeader, FitsAnAlignedBlockInsideAnyOfThePluginsAndFindsThatAgain) {
  EXPECT_TRUE(rc::check([] {
    std::vector<std::uint64_t> memory(1024);
    const std::size_t bytes = Below(1 << Below(10));
    const std::size_t alignment = kMallocAlignment << Below(8);
    auto* const begin = reinterpret_cast<std::byte*>(&memory[Below(512)]);
    const Range outer = {begin, begin + OuterBytes(bytes, alignment)};
    auto* const block = static_cast<std::byte*>(Enclose(outer, alignment));
    RC_ASSERT(outer.size() % kWordBytes == 0U && block == AlignUp(block, alignment));
    RC_ASSERT(UsableBytesOf(block) >= std::max(bytes, kWordBytes));
    std::fill_n(block, UsableBytesOf(block), std::byte{0xff});
    RC_ASSERT(OuterOf(block).begin == outer.begin && OuterOf(block).end == outer.end);
    RC_ASSERT(
        std::all_of(reinterpret_cast<std::byte*>(memory.data()), begin, [](std::byte b) { return b == std::byte{}; }));
  }));
}

}  // namespace
}  // namespace heaphammer::command
