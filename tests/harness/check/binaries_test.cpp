#include "harness/support/compile_cache.h"
#include "tests/harness/check/check_test.h"

namespace heaphammer::check {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CheckedBinary : public testing::Test {
 protected:
  Verdict CheckLibrary(const std::filesystem::path& source) {
    library_ = CompileCached(source, {"-O2", "-g", "-shared", "-fPIC"}, ".so");
    return Check({.subject = library_, .schedules = 1});
  }

  Workshop workshop_;
  std::string library_;
};

TEST_F(CheckedBinary, GlibcAndJemallocBlock) {
  for (const auto& [name, file] : {std::pair("glibc", "libc.so.6+0x"), {"jemalloc", "libjemalloc.so.2+0x"}}) {
    const Verdict verdict = Check({.subject = name, .schedules = 1});
    ASSERT_THAT(KindsOf(verdict), ElementsAre("blocking")) << name;
    EXPECT_THAT(verdict.findings[0].interleaving, HasSubstr(file));
    EXPECT_EQ(Check({.subject = name, .replay = verdict.findings[0].token}).progress(), "blocking");
  }
}

TEST_F(CheckedBinary, IsNeverCalledLockFree) {
  const Verdict verdict = CheckLibrary(kExamplePlugin);
  EXPECT_EQ(verdict.safe(), true);
  EXPECT_EQ(verdict.progress(), "unknown");
  EXPECT_EQ(verdict.status(/*allow_blocking=*/true), ExitStatus::kInconclusive);
}

TEST_F(CheckedBinary, ShowsASpinLoopWithItsLine) {
  const Verdict verdict = CheckLibrary(kTestPlugins / "specimens/record_arena_1.cpp");
  ASSERT_THAT(KindsOf(verdict), ElementsAre("blocking"));
  EXPECT_THAT(verdict.findings[0].interleaving, HasSubstr("walkable.compare_exchange_weak"));
}

TEST_F(CheckedBinary, ShowsALockThatIsRarelyTaken) {
  EXPECT_EQ(CheckLibrary(kTestPlugins / "hard/rare_lock.cpp").progress(), "blocking");
}

TEST_F(CheckedBinary, ShowsAndReplaysALostUpdate) {
  const Verdict verdict = CheckLibrary(kTestPlugins / "specimens/linear_arena_2.cpp");
  ASSERT_THAT(KindsOf(verdict), ElementsAre("overlap"));
  EXPECT_THAT(KindsOf(Check({.subject = library_, .replay = verdict.findings[0].token})), ElementsAre("overlap"));
}

TEST_F(CheckedBinary, ShowsAMallocThatOverlaps) {
  const std::string source = workshop_.Write("malloc.c", R"(
    #include <stddef.h>
    static _Alignas(16) char memory[1 << 30];
    static volatile size_t top;
    void* malloc(size_t bytes) {
      size_t at = top;
      if (bytes > sizeof memory - at) return NULL;
      top = at + (bytes + 15) / 16 * 16;
      return memory + at;
    }
    void* calloc(size_t count, size_t size) { return (void*)((volatile size_t){(size_t)malloc(count * size)}); }
    void free(void* block) {})");
  EXPECT_EQ(CheckLibrary(source).safe(), false);
}

TEST_F(CheckedBinary, RefusesALibraryThatIsNoAllocator) {
  EXPECT_THAT([&] { CheckLibrary(workshop_.Write("other.c", "int other;")); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("neither hh_create nor a malloc")));
}

}  // namespace
}  // namespace heaphammer::check
