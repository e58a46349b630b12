#include "harness/measure/user_allocator.h"

#include <gmock/gmock.h>

#include <fstream>
#include <set>

#include "allocators/backends/plugin.h"
#include "allocators/platform/reservation.h"
#include "harness/measure/contenders.h"
#include "harness/measure/trial_runner.h"
#include "harness/support/compile_cache.h"
#include "tests/harness/scratch_folder.h"
#include "tests/workloads/small_jobs.h"
#include "workloads/native_memory.h"
#include "workloads/scratch.h"

namespace heaphammer {
namespace {

using std::chrono_literals::operator""ms;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kFalseSharing = HEAPHAMMER_SOURCE_DIR "/examples/plugins/false_sharing.c";
constexpr const char* kHoarding = HEAPHAMMER_SOURCE_DIR "/examples/plugins/hoarding.cpp";

class UserAllocatorTest : public testing::Test {
 protected:
  // Compiled files are remembered for the whole process, and so their cache must last as long.
  static void SetUpTestSuite() {
    static const ScratchFolder kCache;
    setenv("XDG_CACHE_HOME", kCache.path().c_str(), 1);
  }

  std::string Write(const std::string& name, const std::string& text) const {
    std::ofstream(folder_.path() / name) << text;
    return folder_.path() / name;
  }

  // A bump allocator for one thread that keeps its state in its region, and runs `prologue` at each allocation.
  std::string BumpPlugin(const std::string& prologue, const std::string& name = "bump.c") const {
    return Write(name, R"(
      #include <stdio.h>
      #include <stdlib.h>
      #include <unistd.h>
      typedef struct { char* top; char* end; long alive; } Arena;
      void* hh_create(void* base, size_t bytes) {
        *(Arena*)base = (Arena){(char*)base + 64, (char*)base + bytes, 42};
        return base;
      }
      void hh_destroy(Arena* arena) { if (arena->alive-- != 42) abort(); }
      void hh_release(Arena* arena, void* block, size_t bytes) {}
      void* hh_allocate(Arena* arena, size_t bytes) {
        if (arena->alive != 42) abort();
        )" + prologue + R"(
        return bytes <= (size_t)(arena->end - arena->top) ? (arena->top += bytes) - bytes : NULL;
      })");
  }

  static TrialSpec SpecOf(const Job& job, const std::string& file, Reclaim reclaim) {
    return {{job, 8 * kMiB, {"-Xmn256k"}}, {file, reclaim}};
  }
  static Trial Try(const TrialSpec& spec, std::chrono::milliseconds timeout = 120'000ms) {
    return TrialRunner({&spec, 1}, timeout).Run(spec);
  }

  // The status of a small trial, which must be the same in every regime, and the detail under gc.
  static std::string Outcome(const std::string& file, std::chrono::milliseconds timeout = 120'000ms) {
    std::set<TrialStatus> statuses;
    Trial trial;
    for (const Reclaim reclaim : {Reclaim::kFree, Reclaim::kCount, Reclaim::kGc}) {
      trial = Try(SpecOf(SmallJob("mixed", 10'000, 1), file, reclaim), timeout);
      statuses.insert(trial.status);
    }
    EXPECT_EQ(statuses.size(), 1U) << file;
    return std::string(NameOf(trial.status)) + ": " + trial.detail;
  }

 private:
  ScratchFolder folder_;
};

TEST_F(UserAllocatorTest, APluginRunsOnManyThreadsInEveryRegimeAndItsCountersAreAbsent) {
  EXPECT_EQ(RegimesOf(kFalseSharing), (std::vector{Reclaim::kFree, Reclaim::kGc, Reclaim::kCount}));
  for (const Reclaim reclaim : RegimesOf(kFalseSharing)) {
    TrialSpec spec = SpecOf(SmallJob("server", 5000, 3), kFalseSharing, reclaim);
    spec.test.flags.insert(spec.test.flags.end(), {"-XX:ObjectAlignmentInBytes=32"});
    const Trial trial = Try(spec);
    ASSERT_TRUE(trial.ok()) << FormatTrial(trial);
    EXPECT_EQ(trial.measured->collections.minor > 0, reclaim == Reclaim::kGc);
    EXPECT_FALSE(trial.measured->contention);
  }
}

TEST_F(UserAllocatorTest, APluginMayKeepItsStateInEdenAndPrint) {
  EXPECT_EQ(Outcome(BumpPlugin(R"(if (bytes > 1000) { puts("large"); fflush(stdout); })")), "ok: ");
}

TEST_F(UserAllocatorTest, EachWayThatAPluginFailsIsARow) {
  EXPECT_EQ(Outcome(BumpPlugin("if (bytes > 1100) return NULL;", "small.c")),
            "unsupported: the backend refuses 1216 bytes from an empty Eden");
  EXPECT_THAT(Outcome(BumpPlugin("return arena->top + 4;", "odd.c")), testing::MatchesRegex("wrong-result.*aligned"));
  EXPECT_THAT(Outcome(BumpPlugin("return arena->end - 8;", "past.c")), testing::MatchesRegex("wrong-result.*region"));
  EXPECT_EQ(Outcome(BumpPlugin("abort();", "abort.c")), "crash: Aborted");
  EXPECT_THAT(Outcome(BumpPlugin("pause();", "hang.c"), 100ms), testing::StartsWith("timeout"));
}

TEST_F(UserAllocatorTest, AFileThatIsNoAllocatorIsRefusedByName) {
  const auto refuses = [](const std::string& file, const char* cause) {
    EXPECT_THAT([&] { RegimesOf(file); },
                ThrowsMessage<std::invalid_argument>(testing::AllOf(HasSubstr(file), HasSubstr(cause))));
  };
  refuses("absent.cpp", "no such file");
  refuses(Write("broken.c", "int"), "does not compile");
  refuses(Write("mangled.cpp", "void* hh_create(void*, unsigned long) { return nullptr; }"), "extern \"C\"");
  refuses(Write("text.so", "text"), "not a shared library");
  refuses(CompileCached(Write("other.c", "int other;"), {"-shared"}, ".so"), "does not export malloc");
}

TEST_F(UserAllocatorTest, ALibraryIsAPluginOrAMallocByWhatItExports) {
  const std::string built = UserAllocatorOf(BumpPlugin("")).library;
  EXPECT_EQ(Outcome(built), "ok: ");
  EXPECT_TRUE(WhyUnsupported({built, Reclaim::kFree}, Flavour::kThread));
  EXPECT_EQ(RegimesOf(RequireLibrary(*FindBaseline("jemalloc")).string()),
            (std::vector{Reclaim::kFree, Reclaim::kCount}));
}

TEST_F(UserAllocatorTest, AChangedPluginIsAnotherConditionAndStopsASweepThatIsRunning) {
  const TrialSpec first = SpecOf(SmallJob("mixed", 100, 1), BumpPlugin("", "a.c"), Reclaim::kFree);
  const TrialSpec second = SpecOf(first.test.job, BumpPlugin("if (bytes == 7) abort();", "b.c"), Reclaim::kFree);
  const auto build_of = [](const TrialSpec& spec) {
    return TrialRunner({&spec, 1}, 1000ms).conditions().at("build of " + spec.contender.backend);
  };
  EXPECT_NE(build_of(first), build_of(second));

  TrialRunner runner({&first, 1}, 120'000ms);
  std::filesystem::last_write_time(UserAllocatorOf(first.contender.backend).library, {});
  EXPECT_THAT([&] { runner.Run(first); }, ThrowsMessage<std::runtime_error>(HasSubstr("was rebuilt")));
}

// 12 MiB of objects pass through a region of 8, and under 100 KiB are live at once.
TEST_F(UserAllocatorTest, HandoffExhaustsThePluginThatHoardsAndNoOther) {
  const auto status = [](const std::string& backend, int threads) {
    return NameOf(Try(SpecOf(SmallJob("handoff", 200'000 / threads, threads), backend, Reclaim::kFree)).status);
  };
  EXPECT_EQ(status(kHoarding, 2), "out-of-memory");
  EXPECT_EQ(status(kHoarding, 1), "ok");
  EXPECT_EQ(status(kFalseSharing, 2), "ok");
  EXPECT_EQ(status("lab-freelist", 2), "ok");
}

// Notes the cache line of the latest block.
struct LineSpy {
  static constexpr bool kFrees = true;
  void* Allocate(std::size_t bytes, Contents /*contents*/) const {
    void* const block = plugin.allocate(handle, bytes);
    line = reinterpret_cast<std::uintptr_t>(block) / kCacheLineBytes;
    return block;
  }
  void Release(void* block, std::size_t bytes) const { plugin.release(handle, block, bytes); }

  const Plugin& plugin;
  void* handle;
  std::uintptr_t& line;
};

bool ScratchThreadsWriteOneLine(const std::string& file) {
  const Plugin plugin = Plugin::Load(UserAllocatorOf(file).library);
  const Reservation region(kMiB, Pages::kSmall);
  void* const allocator = plugin.create(region.range().begin, kMiB);
  const Job job = SmallJob("scratch", 100, 2);
  const Scratch scratch(job);
  std::array<std::uintptr_t, 2> lines{};
  SumOverThreads(job, [&](int thread) {
    void* const handle = plugin.attach(allocator);
    NativeMemory<LineSpy> memory(LineSpy{plugin, handle, lines[thread]});
    const std::uint64_t sum = scratch.Run(memory, thread);
    plugin.detach(handle);
    return sum;
  });
  plugin.destroy(allocator);
  return lines[0] == lines[1];
}

TEST_F(UserAllocatorTest, ScratchPutsTwoThreadsOnOneLineOnThePluginThatPacksThem) {
  EXPECT_TRUE(ScratchThreadsWriteOneLine(kFalseSharing));
  EXPECT_FALSE(ScratchThreadsWriteOneLine(kHoarding));
}

}  // namespace
}  // namespace heaphammer
