#include "allocators/backends/catalog.h"
#include "tests/harness/check/check_test.h"

namespace heaphammer::check {
namespace {

TEST(CheckedBackends, AreSafeAndMakeTheProgressThatTheyDeclare) {
  const Workshop workshop;
  for (const BackendInfo& backend : BuiltInBackends()) {
    const Request request = {.subject = std::string(backend.name), .schedules = kSchedulesToPass};
    const Verdict verdict = Check(request);
    SCOPED_TRACE(ToText(request, verdict));
    EXPECT_EQ(verdict.safe(), true);
    EXPECT_EQ(verdict.status(/*allow_blocking=*/true), ExitStatus::kFine);
    EXPECT_EQ(verdict.progress(), backend.progress == Progress::kLockFree ? "lock-free" : "blocking");
    ExpectEachFindingReplays(request, verdict);
  }
}

struct Mutation {
  std::string name;
  std::string file;
  std::vector<std::string> edits;
};

class MutatedBackend : public testing::TestWithParam<Mutation> {};

// Makes lab-freelist with release into a plugin, from a copy of the sources with one fault planted.
TEST_P(MutatedBackend, IsCaught) {
  const Workshop workshop;
  const auto localised = [](std::string text) {
    const std::string shipped = "#include \"allocators/";
    for (std::size_t at = 0; (at = text.find(shipped, at)) != std::string::npos;)
      text.replace(at, shipped.size(), "#include \"../");
    return text;
  };
  for (const std::filesystem::path folder : {"backends", "platform"}) {
    for (const auto& entry : std::filesystem::directory_iterator(kSourceRoot / "allocators" / folder)) {
      const bool is_mutated = entry.path().filename() == GetParam().file;
      workshop.Write(folder / entry.path().filename(),
                     localised(Edited(entry, is_mutated ? GetParam().edits : std::vector<std::string>())));
    }
  }
  std::string plugin;
  for (const std::string unit : {"backends/chunk_pool", "backends/lab_freelist_releasing", "backends/lock_free_pool",
                                 "platform/reservation", "platform/units"}) {
    plugin += "#include \"" + unit + ".cpp\"\n";
  }
  plugin += R"(
    using Heap = heaphammer::ReleasingLabFreeList;
    extern "C" {
    void* hh_create(std::byte* base, size_t bytes) { return new Heap({base, base + bytes}, {}); }
    void* hh_attach(Heap* heap) { return new Heap::Client(*heap); }
    void* hh_allocate(Heap::Client* client, size_t bytes) { return client->Allocate(bytes); }
    void hh_release(Heap::Client* client, void* block, size_t bytes) { client->Release(block, bytes); }
    void hh_detach(Heap::Client* client) { delete client; }
    })";
  const Request request = {.subject = workshop.Write("mutant.cpp", plugin), .schedules = kSchedulesToFail};
  const Verdict verdict = Check(request);
  EXPECT_EQ(verdict.safe(), false) << ToText(request, verdict);
}

INSTANTIATE_TEST_SUITE_P(
    , MutatedBackend,
    testing::Values(Mutation{"HeadWithoutTag", "index_stack.h", {"(head & kTagMask) + kTagUnit", "head & kTagMask"}},
                    Mutation{
                        "RelaxedGiveBack", "shared_top.h", {"std::memory_order_release", "std::memory_order_relaxed"}},
                    Mutation{"ListTakenInTwoSteps",
                             "chunk_pool.cpp",
                             {"std::atomic_ref(lists_[chunk]).exchange(0, std::memory_order_acq_rel);",
                              "std::atomic_ref(lists_[chunk]).load();\nstd::atomic_ref(lists_[chunk]).store(0);"}}),
    [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace heaphammer::check
