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

// Makes lab-freelist with release into a plugin, with a fault planted in a copy of one of its files.
TEST_P(MutatedBackend, IsCaught) {
  const Workshop workshop;
  const std::string file = "allocators/backends/" + GetParam().file;
  const std::filesystem::path root =
      std::filesystem::path(workshop.Write(file, Edited(kSourceRoot / file, GetParam().edits))).parent_path() / "../..";
  std::string plugin;
  for (const std::string unit : {"backends/chunk_pool", "backends/lab_freelist_releasing", "backends/lock_free_pool",
                                 "platform/reservation", "platform/units"}) {
    plugin += "#include \"allocators/" + unit + ".cpp\"\n";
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
  const Request request = {.subject = workshop.Write("mutant.cpp", plugin),
                           .flags = {"-I" + root.string(), "-I" + kSourceRoot.string()},
                           .schedules = kSchedulesToFail};
  const Verdict verdict = Check(request);
  EXPECT_EQ(verdict.safe(), false) << ToText(request, verdict);
}

// Weakens the memory order that follows `before`.
Mutation Weakened(std::string name, std::string file, const std::string& before, const std::string& from,
                  const std::string& to = "relaxed") {
  return {std::move(name), std::move(file), {before + "std::memory_order_" + from, before + "std::memory_order_" + to}};
}

INSTANTIATE_TEST_SUITE_P(
    , MutatedBackend,
    testing::Values(Mutation{"HeadWithoutTag", "index_stack.h", {"(head & kTagMask) + kTagUnit", "head & kTagMask"}},
                    Mutation{"ListTakenInTwoSteps",
                             "chunk_pool.cpp",
                             {"std::atomic_ref(lists_[chunk]).exchange(0, std::memory_order_acq_rel);",
                              "std::atomic_ref(lists_[chunk]).load();\nstd::atomic_ref(lists_[chunk]).store(0);"}},
                    Weakened("ListTakenWithoutAcquire", "chunk_pool.cpp", "exchange(0, ", "acq_rel", "release"),
                    Weakened("BlocksGivenWithoutRelease", "chunk_pool.cpp", "first_word, ", "acq_rel", "acquire"),
                    Weakened("BlocksGivenWithoutAcquire", "chunk_pool.cpp", "first_word, ", "acq_rel", "release"),
                    Weakened("RelaxedLookAtEmptyChunk", "chunk_pool.cpp", "word.load(", "acquire"),
                    Weakened("RelaxedPush", "index_stack.h", "| node, ", "release"),
                    Weakened("RelaxedLookAtHead", "index_stack.h", "head_.load(", "acquire"),
                    Weakened("RelaxedPop", "index_stack.h", "links.Next(NodeOf(seen)), ", "acquire"),
                    Weakened("RelaxedPopAll", "index_stack.h", "Retagged(seen), ", "acquire"),
                    Weakened("RelaxedGiveBack", "shared_top.h", "range.begin, ", "release"),
                    Weakened("RelaxedClaim", "shared_top.h", "wanted.end, ", "acquire")),
    [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace heaphammer::check
