// --keep-going, --accept and --update, on a malloc with several faults.
#include "tests/harness/check/check_test.h"

namespace heaphammer::check {
namespace {

using testing::HasSubstr;

class Accepting : public testing::Test {
 protected:
  // It counts its calls with a race, takes a lock, and has a hook that nothing sets.
  Request MallocWith(const std::string& statement = "") const {
    return {.subject = workshop_.Write("counting.c", R"(
      #include <pthread.h>
      #include <stddef.h>
      #include <sys/mman.h>
      static pthread_mutex_t mutex;
      static volatile int is_hooked;
      static _Atomic int hook_calls;
      static unsigned calls;
      static void lock(void) { pthread_mutex_lock(&mutex); }
      static void unlock(void) { pthread_mutex_unlock(&mutex); }
      __attribute__((constructor)) static void start(void) { pthread_atfork(lock, unlock, unlock); }
      static void count(void) { ++calls; }
      void* my_malloc(size_t bytes) {
        count();
        if (is_hooked) hook_calls += calls;
        if (bytes > 1 << 20) return NULL;
        lock();
        size_t* pages = mmap(0, bytes + 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        unlock();
        return pages == MAP_FAILED ? NULL : (*pages = bytes + 16, pages + 2);
      }
      void my_free(size_t* block) {
        )" + statement + R"(
        if (block) munmap(block - 2, block[-2]);
      })"),
            .prefix = "my_",
            .schedules = kSchedulesToPass,
            .accept = file_};
  }

  std::string ErrorOf(const std::string& text) const {
    workshop_.Write("known.toml", text);
    try {
      Check(MallocWith());
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return "";
  }

  Workshop workshop_;
  const std::string file_ =
      workshop_.Write("known.toml", "# Ours.\r\n[[Accept]]\r\nKind = ' Leak'\r\nfunction = 'gone'");
};

TEST_F(Accepting, ListsEachFindingThenFailsOnlyOnANewOne) {
  Request request = MallocWith();
  Verdict verdict = Check(request);
  EXPECT_EQ(verdict.status(false), ExitStatus::kFinding);
  EXPECT_THAT(
      ToText(request, verdict),
      testing::AllOf(HasSubstr("found: data-race in count, from my_malloc"), HasSubstr("found: blocking in my_malloc"),
                     HasSubstr("hook_calls += calls"), HasSubstr("not seen this time: leak in gone")));

  request.update = true;
  EXPECT_EQ(Check(request).status(false), ExitStatus::kFine);
  EXPECT_THAT(Edited(file_, {}),
              testing::AllOf(testing::StartsWith("# Ours.\r\n"), HasSubstr("kind = \"unreached\"\r\n")));

  request = MallocWith("\n\n");
  request.seed = 2;
  verdict = Check(request);
  EXPECT_EQ(verdict.status(false), ExitStatus::kFine) << ToText(request, verdict);
  EXPECT_EQ(verdict.safe(), false);

  request = MallocWith("if (block && block[-2] == 16 + 4096) block[-600] = 0;");
  verdict = Check(request);
  EXPECT_EQ(verdict.status(false), ExitStatus::kFinding);
  EXPECT_THAT(ToText(request, verdict),
              testing::AllOf(HasSubstr(" in my_free"), HasSubstr("accepted: data-race in count")));
}

TEST_F(Accepting, NamesWhatIsWrongWithTheFile) {
  EXPECT_THAT(ErrorOf("[[accept]]\nkind = data-race"), HasSubstr("known.toml:2: "));
  EXPECT_THAT(ErrorOf("[[accept]]\nkind = 'datarace'\nfunction = 'f'"), HasSubstr("did you mean 'data-race'"));
  EXPECT_THAT(ErrorOf("[[accept]]\nkind = 'leak'\nfuncton = 'f'"), HasSubstr("known.toml:3: unknown key 'functon'"));
  EXPECT_THAT(ErrorOf("[[accept]]\nkind = 'leak'"), HasSubstr("needs a kind and a function"));
  EXPECT_THAT(ErrorOf("[accept]\nkind = 'leak'"), HasSubstr("each entry begins with [[accept]]"));
}

}  // namespace
}  // namespace heaphammer::check
