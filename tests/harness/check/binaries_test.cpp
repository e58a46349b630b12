#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "harness/check/driver/binary_plan.h"
#include "harness/check/driver/token.h"
#include "harness/support/compile_cache.h"
#include "tests/harness/check/check_test.h"

namespace heaphammer::check {
namespace {

using nlohmann::json;
using testing::AnyOfArray;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Method = BinaryCase::Method;
using Texts = std::vector<std::string>;

const std::filesystem::path kTestMallocs = kTestPlugins / "mallocs";

class CheckedBinary : public testing::Test {
 protected:
  void Build(const std::filesystem::path& source) {
    request_.subject =
        CompileCached(source, {"-O2", "-g", "-shared", "-fPIC", "-fno-builtin", "-ftls-model=initial-exec"}, ".so");
  }

  // Builds the example malloc with the edits that `edits` gives for each of its files, and with `extra` code.
  void BuildExample(const json& edits, const std::string& extra = "") {
    for (const char* file : {"tiny_malloc.h", "internal.h", "spans.c", "cache.c", "interface.c"}) {
      workshop_.Write(file, Edited(kSourceRoot / "examples/mallocs" / file, edits.value(file, Texts())));
    }
    Build(workshop_.Write("all.c", "#include \"spans.c\"\n#include \"cache.c\"\n#include \"interface.c\"\n" + extra));
    request_.prefix = "tiny_";
  }

  Verdict CheckLibrary(const std::filesystem::path& source) {
    Build(source);
    return Check(request_);
  }

  Verdict Replay(const std::string& token, std::chrono::milliseconds budget = std::chrono::seconds(60)) const {
    Request request = request_;
    request.replay = token;
    request.budget = budget;
    return Check(request);
  }

  Verdict TryOnce(const BinaryCase& trial) const { return Replay(ToToken(trial), {}); }

  // Runs only the planned trials of one method, until one of them finds something.
  Verdict TryUntilFound(Method method) const {
    for (unsigned pass = 0; pass < 8; ++pass) {
      for (const BinaryCase& trial : PlanPass(pass, 1, /*is_plugin=*/false)) {
        if (trial.method != method) continue;
        if (Verdict verdict = TryOnce(trial); !verdict.findings.empty()) return verdict;
      }
    }
    return {};
  }

  Workshop workshop_;
  Request request_ = {.subject = "", .schedules = 1};
};

TEST_F(CheckedBinary, GlibcIsSafeAndBlocks) {
  request_.subject = "glibc";
  const Verdict verdict = Check(request_);
  ASSERT_THAT(KindsOf(verdict), ElementsAre("blocking")) << ToText(request_, verdict);
  EXPECT_THAT(verdict.findings[0].interleaving, HasSubstr("libc.so.6+0x"));
  EXPECT_EQ(verdict.status(/*allow_blocking=*/true), ExitStatus::kFine);
  EXPECT_EQ(Replay(verdict.findings[0].token).progress(), "blocking");
}

TEST_F(CheckedBinary, JemallocBlocks) {
  request_.subject = "jemalloc";
  const Verdict verdict = TryUntilFound(Method::kLocks);
  ASSERT_THAT(KindsOf(verdict), ElementsAre("blocking"));
  EXPECT_THAT(verdict.findings[0].interleaving, HasSubstr("libjemalloc.so.2+0x"));
}

TEST_F(CheckedBinary, IsNeverCalledLockFree) {
  const Verdict verdict = CheckLibrary(kExamplePlugin);
  EXPECT_EQ(verdict.safe(), true);
  EXPECT_EQ(verdict.progress(), "unknown");
  EXPECT_EQ(verdict.status(/*allow_blocking=*/false), ExitStatus::kInconclusive);
  EXPECT_EQ(verdict.status(/*allow_blocking=*/true), ExitStatus::kFine);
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
  EXPECT_THAT(KindsOf(Replay(verdict.findings[0].token)), ElementsAre("overlap"));
}

TEST_F(CheckedBinary, RefusesALibraryThatIsNoAllocator) {
  EXPECT_THAT([&] { CheckLibrary(workshop_.Write("other.c", "int other;")); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("neither hh_create nor a malloc")));
}

TEST_F(CheckedBinary, RefusesAWrongPrefixAndATokenThatDoesNotFit) {
  Build(kExamplePlugin);
  EXPECT_THROW(TryOnce({Method::kFork, 64}), std::invalid_argument);
  request_.prefix = "my_";
  EXPECT_THAT([&] { Check(request_); }, testing::ThrowsMessage<std::invalid_argument>(HasSubstr("no my_malloc")));
}

TEST_F(CheckedBinary, PassesTheExampleMalloc) {
  BuildExample(json::object());
  const Verdict verdict = Check(request_);
  EXPECT_EQ(verdict.status(/*allow_blocking=*/true), ExitStatus::kFine) << ToText(request_, verdict);
}

TEST_F(CheckedBinary, ListsEachFaultyFunctionWhenItKeepsGoing) {
  BuildExample({{"interface.c", Texts{"memset(block, 0, bytes);", "", " || alignment < sizeof(void*)", ""}}});
  request_.keep_going = true;
  Texts found;
  for (const ReportedFinding& finding : Check(request_).findings) {
    found.push_back(finding.fault == Fault::kBlocking ? "blocking" : finding.function);
  }
  found.erase(std::unique(found.begin(), found.end()), found.end());
  EXPECT_THAT(found, testing::UnorderedElementsAre("tiny_calloc", "tiny_posix_memalign", "blocking"));
}

TEST_F(CheckedBinary, LetsALibrarysOperatorsCallEachOther) {
  Build(workshop_.Write("operators.cpp", R"(
    #include <cstddef>
    extern "C" void* __libc_malloc(std::size_t);
    extern "C" void __libc_free(void*);
    extern "C" void* malloc(std::size_t bytes) { return __libc_malloc(bytes); }
    extern "C" void free(void* block) { __libc_free(block); }
    void* operator new(std::size_t bytes) { return malloc(bytes); }
    void* operator new[](std::size_t bytes) { return operator new(bytes); }
    void operator delete(void* block) noexcept { free(block); }
    void operator delete[](void* block) noexcept { free(block); })"));
  EXPECT_THAT(TryOnce({Method::kStress, 64}).findings, IsEmpty());
}

TEST_F(CheckedBinary, IsInconclusiveWhenTheMachineRefusesAThreadOrAFork) {
  // The library is preloaded, so these take the place of the C library's functions.
  BuildExample(json::object(), "int fork(void) { errno = EAGAIN; return -1; }");
  const Verdict verdict = TryOnce({Method::kFork, 64});
  EXPECT_EQ(verdict.status(/*allow_blocking=*/true), ExitStatus::kInconclusive);
  EXPECT_THAT(verdict.notes, Contains(HasSubstr("cannot fork; raise `ulimit -u`")));

  BuildExample(
      json::object(),
      "int pthread_create(pthread_t* t, const pthread_attr_t* a, void* (*f)(void*), void* v) { return EAGAIN; }");
  EXPECT_THAT(Check(request_).notes, Contains(HasSubstr("cannot start a thread")));
}

TEST_F(CheckedBinary, IsInconclusiveUnderALimitOnAddresses) {
  request_.subject = "glibc";
  rlimit usual{};
  getrlimit(RLIMIT_AS, &usual);
  const rlimit lowered = {std::uint64_t{1} << 36, usual.rlim_max};
  setrlimit(RLIMIT_AS, &lowered);
  const Verdict verdict = Check(request_);
  setrlimit(RLIMIT_AS, &usual);
  EXPECT_EQ(verdict.status(/*allow_blocking=*/true), ExitStatus::kInconclusive);
  EXPECT_THAT(verdict.notes, ElementsAre(HasSubstr("ulimit -v unlimited")));
}

class MallocFromTable : public CheckedBinary, public testing::WithParamInterface<json> {};

std::string NameOfEntry(const testing::TestParamInfo<json>& test) { return test.param["name"]; }

// Each sound specimen differs from a faulty one by a line, so only the one that keeps most memory back is run.
std::vector<json> SpecimenLibraries() {
  std::vector<json> specimens;
  const json expected = json::parse(std::ifstream(kTestMallocs / "expected.json"));
  for (const auto& [file, specimen] : expected.items()) {
    if (specimen["safe"] && file != "home_malloc_2.c") continue;
    specimens.emplace_back(specimen)["name"] = std::filesystem::path(file).stem().string();
  }
  return specimens;
}

class SpecimenLibrary : public MallocFromTable {};

TEST_P(SpecimenLibrary, GetsItsVerdictAndReplays) {
  const json& specimen = GetParam();
  const Verdict verdict = CheckLibrary(kTestMallocs / (specimen["name"].get<std::string>() + ".c"));
  SCOPED_TRACE(ToText(request_, verdict));
  const Texts kinds = specimen["safe"] ? Texts{specimen["progress"]} : specimen["findings"].get<Texts>();
  ASSERT_THAT(KindsOf(verdict), ElementsAre(AnyOfArray(kinds)));
  const Verdict again = Replay(verdict.findings[0].token);
  ASSERT_EQ(KindsOf(again), KindsOf(verdict));
  if (!specimen["safe"]) EXPECT_EQ(again.findings[0].function, verdict.findings[0].function);
}

INSTANTIATE_TEST_SUITE_P(, SpecimenLibrary, testing::ValuesIn(SpecimenLibraries()), NameOfEntry);

class EditedExample : public MallocFromTable {};

TEST_P(EditedExample, GetsItsVerdictFromTheTrialThatIsMeantForIt) {
  const std::map<std::string, Method> methods = {{"edges", Method::kEdges},           {"sizes", Method::kSizes},
                                                 {"exhaustion", Method::kExhaustion}, {"pauses", Method::kPauses},
                                                 {"interleave", Method::kInterleave}, {"fork", Method::kFork},
                                                 {"storm", Method::kStorm},           {"pipeline", Method::kPipeline}};
  const json& entry = GetParam();
  BuildExample(entry);
  const Verdict verdict =
      entry["trial"] == "growth"
          ? TryOnce({.method = Method::kGrowth, .bytes = entry.value("bytes", 16'000UL), .variant = entry["traffic"]})
          : TryUntilFound(methods.at(entry["trial"]));
  if (entry["findings"].empty()) {
    EXPECT_THAT(verdict.notes, ElementsAre(HasSubstr("did not recur")));
    return;
  }
  ASSERT_THAT(KindsOf(verdict), ElementsAre(AnyOfArray(entry["findings"].get<Texts>())));
  EXPECT_THAT(verdict.findings[0].message, HasSubstr(entry.value("says", "")));
}

INSTANTIATE_TEST_SUITE_P(
    , EditedExample,
    testing::ValuesIn(json::parse(std::ifstream(kTestMallocs / "planted.json")).get<std::vector<json>>()), NameOfEntry);

}  // namespace
}  // namespace heaphammer::check
