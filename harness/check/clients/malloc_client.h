#pragma once

#include <map>

#include "harness/check/clients/allocator_client.h"
#include "harness/check/contract/malloc_contract.h"

namespace heaphammer::check {

// Calls a malloc through the contract, and adds what real programs do around it: threads that end, forks,
// pauses, and a kernel that refuses memory.
class MallocClient final : public AllocatorClient, private MallocEnvironment {
 public:
  explicit MallocClient(const Subject& subject);

  void Load() override;
  void Prepare(const Program& program) override;
  bool can_release() const override { return true; }
  const std::vector<MallocCall>& edge_cases() const { return edge_cases_; }
  // One for each way in which the malloc departs from POSIX or glibc while it keeps to C.
  std::vector<std::string> Notes() const;

 private:
  void* Attach() override;
  MallocBlock Obtain(const Op& op) override;
  void GiveBack(const MallocBlock& block) override { contract_.Free(block); }
  bool PerformOther(const Op& op) override;
  void EndOther(const Program& program) override;

  MallocFunctions UsableFunctions() const;
  void MakeFirstCall();
  // Calls the malloc's own pthread_create, which is how it learns that there are threads.
  void AnnounceThread();
  bool Reallocate(const Op& op);
  void Fork(bool goes_on_as_child);

  void BeforeCall(const MallocCall& call, const void* block) override;
  void AfterCall(const MallocCall& call, const void* result) override;
  void Hold(const MallocBlock& block) override;
  void Unhold(const MallocBlock& block) override;
  void Read(const std::byte* address, std::byte* into, std::size_t bytes) override;
  void Write(std::byte* address, const std::byte* from, std::size_t bytes) override;
  int& Errno() override { return scheduler.Errno(); }
  bool ToleratesMisalignment() const override { return avoids_.misalignment; }
  void Note(Deviation deviation, const MallocCall& call) override { deviations_.try_emplace(deviation, call); }
  [[noreturn]] void Fail(Fault fault, EntryPoint function, std::string_view message) override;

  const MallocFunctions functions_;
  const MallocContract contract_;
  const std::vector<MallocCall> edge_cases_;
  int (*const start_thread_)(Address* handle, const void* attributes, void* (*start)(void*), void* argument);
  Avoidance avoids_;
  std::array<Op, kClientThreads> late_ops_{};
  std::map<Deviation, MallocCall> deviations_;
};

}  // namespace heaphammer::check
