#include "harness/record/ring.h"

#include <gtest/gtest.h>

#include <memory>
#include <thread>
#include <vector>

namespace heaphammer::record {
namespace {

TEST(RingTest, RefusesANoteOnlyWhenFull) {
  const auto ring = std::make_unique<Ring>();
  std::uint64_t pushed = 0;
  while (ring->TryPush({})) ++pushed;
  EXPECT_EQ(pushed, Ring::kCells);
  EXPECT_EQ(ring->Drain([](Note) {}), Ring::kCells);
  EXPECT_TRUE(ring->TryPush({}));
  EXPECT_EQ(ring->Drain([](Note) {}), 1);
}

TEST(RingTest, KeepsEachThreadsNotesWholeAndInOrderOverSeveralLaps) {
  constexpr std::uint64_t kThreads = 3;
  constexpr std::uint64_t kNotes = Ring::kCells;
  const auto ring = std::make_unique<Ring>();
  std::vector<std::jthread> threads(kThreads);
  for (std::uint64_t thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      for (std::uint64_t i = 0; i < kNotes; ++i) {
        while (!ring->TryPush({i, 0, i, thread, NoteKind::kFree})) std::this_thread::yield();
      }
    });
  }
  std::vector<std::uint64_t> next(kThreads);
  std::uint64_t wrong = 0;
  for (std::uint64_t taken = 0; taken < kThreads * kNotes; std::this_thread::yield()) {
    taken +=
        ring->Drain([&](Note note) { wrong += note.address != note.number || note.number != next[note.thread]++; });
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace heaphammer::record
