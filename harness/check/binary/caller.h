#pragma once

#include "harness/check/binary/subject.h"
#include "harness/check/contract/malloc_contract.h"
#include "harness/check/model/random.h"

namespace heaphammer::check {

// Set by a thread that reports from inside a call, so that its memory is the checker's own again.
inline thread_local bool is_reporting = false;

// One thread's way into the subject. A malloc is called through the contract, and a plugin by its own rules.
class Caller final : private MallocEnvironment {
 public:
  class Observer {
   public:
    virtual void BeforeCall() = 0;
    virtual void AfterCall() = 0;

   protected:
    ~Observer() = default;
  };

  static constexpr Coverage kUsualCoverage = {.edge_bytes = 64, .probes = 4};

  Caller(Subject& subject, std::uint64_t seed, Coverage coverage = kUsualCoverage);
  Caller(const Caller&) = delete;
  ~Caller();

  // The call that this thread is in, or null. A signal handler may ask.
  static const MallocCall* CurrentCall();

  // Asks for `bytes`, rounded up to 8 for a plugin, through any of `functions`. The block is empty if it is refused.
  MallocBlock Allocate(std::uint64_t bytes);
  // Frees `block` and allocates `bytes`, which is not 0. Now and then one reallocation does both.
  MallocBlock Replace(const MallocBlock& block, std::uint64_t bytes);
  // An empty block is ignored.
  void Release(const MallocBlock& block);

  // For calls that the trial chooses itself. The subject must be a malloc.
  const MallocContract& contract() const { return contract_; }

  Random random;
  MallocFunctions functions;  // A trial may leave some out.
  std::uint64_t most_alignment = kHugePageBytes;
  Observer* observer = nullptr;
  // Raised on entering and on leaving the allocator, so it is odd within a call.
  std::atomic<std::uint64_t> crossings = 0;

 private:
  void BeforeCall(const MallocCall& call, const void* block) override;
  void AfterCall(const MallocCall& call, const void* result) override;
  void Hold(const MallocBlock& block) override;
  void Unhold(const MallocBlock& block) override;
  void Read(const std::byte* address, std::byte* into, std::size_t bytes) override;
  void Write(std::byte* address, const std::byte* from, std::size_t bytes) override;
  void Note(Deviation deviation, const MallocCall& call) override;
  [[noreturn]] void Fail(Fault fault, EntryPoint function, std::string_view message) override;

  [[noreturn]] void FailFor(const MallocBlock& block, Fault fault, std::string_view what);
  bool MayWriteAll(std::uint64_t bytes);
  MallocBlock AllocateFromPlugin(std::uint64_t bytes);
  void ReleaseToPlugin(const MallocBlock& block);

  Subject& subject_;
  const MallocContract contract_;
  const BlockContents plugin_contents_;
  void* handle_ = nullptr;  // The plugin's, for this thread.
};

}  // namespace heaphammer::check
