// Only in the address build.
#include <gmock/gmock.h>

#include <fstream>

#include "harness/measure/trial_runner.h"
#include "tests/harness/scratch_folder.h"
#include "tests/workloads/small_jobs.h"

namespace heaphammer {
namespace {

// A trial of a plugin that takes its state from malloc, and has the functions `more` too.
Trial TrialOfPluginWith(const std::string& more, const std::string& name) {
  static const ScratchFolder kFolder;
  setenv("XDG_CACHE_HOME", kFolder.path().c_str(), 1);
  setenv("ASAN_OPTIONS", "exitcode=66", 1);  // As --sanitize sets it. This build's "plain" child is the sanitized one.
  std::ofstream(kFolder.path() / name) << R"(
    #include <stdlib.h>
    typedef struct { char* top; char* end; } Arena;
    void* hh_create(void* base, size_t bytes) {
      Arena* arena = malloc(sizeof *arena);
      *arena = (Arena){base, (char*)base + bytes};
      return arena;
    }
    void* hh_allocate(Arena* arena, size_t bytes) {
      return bytes <= (size_t)(arena->end - arena->top) ? (arena->top += bytes) - bytes : NULL;
    })" << more;
  const TrialSpec spec = {{SmallJob("mixed", 10'000, 1), 8 * kMiB, {"-Xmn256k"}}, {kFolder.path() / name}};
  return TrialRunner({&spec, 1}, std::chrono::minutes(2)).Run(spec);
}

TEST(LeakCheck, FailsATrialWhosePluginDoesNotFreeItsStateWhenAskedTo) {
  const Trial leaky = TrialOfPluginWith("void hh_destroy(Arena* arena) {}", "leaky.c");
  EXPECT_EQ(leaky.status, TrialStatus::kSanitizer);
  EXPECT_THAT(leaky.detail, testing::HasSubstr("byte(s) leaked"));
  EXPECT_THAT(leaky.log, testing::HasSubstr("hh_create"));
  EXPECT_TRUE(TrialOfPluginWith("void hh_destroy(Arena* arena) { free(arena); }", "tidy.c").ok());
  EXPECT_TRUE(TrialOfPluginWith("", "never_asked.c").ok());
}

}  // namespace
}  // namespace heaphammer
