#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <fstream>
#include <sstream>

#include "tests/workloads/trace/made_traces.h"
#include "workloads/trace/profile.h"

namespace heaphammer::trace {
namespace {

using enum EventKind;
using testing::ElementsAre;
using testing::HasSubstr;

// Put together from the description in docs/traces.md, without the writer. It must never be changed.
constexpr const char* kFormat1 = HEAPHAMMER_SOURCE_DIR "/tests/workloads/trace/format1.hht";

std::string Format1Bytes() { return (std::ostringstream() << std::ifstream(kFormat1).rdbuf()).str(); }

// Empty if the trace reads to its end.
std::string ComplaintAbout(const std::string& name) {
  try {
    EventsOf(name);
    return "";
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
}

class TraceFileTest : public testing::Test {
 protected:
  std::string FileOf(const std::string& bytes, const std::string& name = "file") const {
    std::ofstream(folder_.path() / name) << bytes;
    return folder_.path() / name;
  }

  ScratchFolder folder_;
};

TEST_F(TraceFileTest, FormatOneStillOpensAtItsBusiestProcess) {
  const Trace trace(kFormat1);
  EXPECT_EQ(trace.process().pid, 42);
  EXPECT_EQ(trace.process().command, "second -x");
  EXPECT_EQ(trace.process().unknown_frees, 3);
  EXPECT_THAT(EventsOf(kFormat1),
              ElementsAre(EventFields{kAllocate, 0, 0, 100, 0}, EventFields{kAllocateZeroed, 0, 1, 4000, 0},
                          EventFields{kAllocateAligned, 0, 2, 24, 64}, EventFields{kFree, 1, 1, 0, 0},
                          EventFields{kReallocate, 1, 0, 300, 0}, EventFields{kEndThread, 1, 0, 0, 0},
                          EventFields{kAllocate, 0, 1, 0, 0}, EventFields{kFree, 0, 2, 0, 0}));
}

TEST_F(TraceFileTest, FormatOneKnowsNoTimes) {
  const Trace trace(kFormat1);
  EXPECT_EQ(trace.command_cpu_us(), 0);
  EXPECT_EQ(trace.process().cpu_us, 0);
}

TEST_F(TraceFileTest, WhatTheProcessUsedReadsBack) {
  const MadeTrace made([](ProcessWriter& out) {
    out.Allocate(0, 8);
    out.SetCpuTime(1'234'567);
    out.SetResidentLimit(5 * kGiB);
  });
  EXPECT_EQ(Trace(made.path()).process().cpu_us, 1'234'567);
  EXPECT_EQ(Trace(made.path()).process().resident_limit_bytes, 5 * kGiB);
}

TEST_F(TraceFileTest, ASuffixChoosesAProcessUnlessItIsPartOfTheName) {
  EXPECT_EQ(Trace(std::string(kFormat1) + "@1").process().command, "first");
  for (const char* suffix : {"@", "@0", "@3", "@99999999999999999999999"}) {
    EXPECT_THAT(ComplaintAbout(std::string(kFormat1) + suffix), HasSubstr("use @1 to @2"));
  }
  EXPECT_EQ(Trace(FileOf(Format1Bytes(), "run@1")).process().pid, 42);
}

TEST_F(TraceFileTest, EveryTruncationIsNamed) {
  const std::string whole = Format1Bytes();
  EXPECT_THAT(ComplaintAbout(FileOf("")), HasSubstr("is empty"));
  for (std::size_t bytes = 1; bytes < whole.size(); ++bytes) {
    EXPECT_THAT(ComplaintAbout(FileOf(whole.substr(0, bytes))), HasSubstr("is truncated")) << bytes;
  }
}

TEST_F(TraceFileTest, NoFlippedBitChangesTheEventsUnnoticed) {
  const std::string whole = Format1Bytes();
  for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    std::string bytes = whole;
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
    const std::string file = FileOf(bytes);
    if (ComplaintAbout(file).empty()) EXPECT_EQ(EventsOf(file), EventsOf(kFormat1)) << bit;
  }
}

TEST_F(TraceFileTest, OtherFilesAreToldApart) {
  EXPECT_THAT(ComplaintAbout(FileOf("malloc 16\nfree 1\n")), HasSubstr("is not a heaphammer trace"));
  EXPECT_THAT(ComplaintAbout(FileOf(Format1Bytes().replace(8, 1, "\x03"))), HasSubstr("has format 3"));
  EXPECT_THAT(ComplaintAbout(folder_.path()), HasSubstr("is not a regular file"));
  EXPECT_THAT(ComplaintAbout(folder_.path() / "absent"), HasSubstr("No such file"));
}

TEST_F(TraceFileTest, ImpossibleEventsAreRefused) {
  const MadeTrace freed_twice([](ProcessWriter& out) {
    out.Free(0, out.Allocate(0, 8));
    out.Free(0, 0);
  });
  EXPECT_THAT(ComplaintAbout(freed_twice.path()), HasSubstr("not live"));
  const MadeTrace skipped_thread([](ProcessWriter& out) { out.Allocate(5, 8); });
  EXPECT_THAT(ComplaintAbout(skipped_thread.path()), HasSubstr("out of turn"));
}

RC_GTEST_PROP(TraceFormatTest, EventsReadBackAsWritten, (unsigned seed)) {
  const int count = *rc::gen::inRange(1, 500);
  std::vector<EventFields> written;
  const MadeTrace made([&](ProcessWriter& out) { written = WriteRandomEvents(out, seed, count, 5, 36); });
  RC_ASSERT(EventsOf(made.path()) == written);
}

TEST(TraceFormatTest, ALongTraceSpansChunksAndEvenRandomEventsTakeUnderSixBytes) {
  std::vector<EventFields> written;
  const MadeTrace made([&](ProcessWriter& out) { written = WriteRandomEvents(out, 1, 200'000, 4, 20); });
  EXPECT_GT(Trace(made.path()).process().chunks.size(), 1);
  EXPECT_TRUE(EventsOf(made.path()) == written);
  EXPECT_LT(std::filesystem::file_size(made.path()), 6 * written.size());
}

TEST(TraceProfileTest, CountsWhatTheEventsImply) {
  const Profile profile = ProfileOf(Trace(kFormat1));
  EXPECT_EQ(profile.threads, 2);
  EXPECT_EQ(profile.allocations, 4);
  EXPECT_EQ(profile.zeroed_allocations, 1);
  EXPECT_EQ(profile.aligned_allocations, 1);
  EXPECT_EQ(profile.reallocations, 1);
  EXPECT_EQ(profile.frees, 2);
  EXPECT_EQ(profile.cross_thread_blocks, 2);
  EXPECT_EQ(profile.allocated_bytes, 4424);
  EXPECT_EQ(profile.peak_live_bytes, 4124);
  EXPECT_EQ(profile.peak_live_blocks, 3);
  EXPECT_EQ(profile.never_freed.blocks, 2);
  EXPECT_EQ(profile.never_freed.bytes, 300);
  EXPECT_EQ(profile.sizes.bins[0].blocks, 1);
  EXPECT_EQ(profile.sizes.bins[12].bytes, 4000);
  EXPECT_EQ(profile.lifetimes.bins[1].bytes, 4000);      // It lived through its own making and one more.
  EXPECT_EQ(profile.lifetimes.bins[2].bytes, 100 + 24);  // Each through three.
}

}  // namespace
}  // namespace heaphammer::trace
