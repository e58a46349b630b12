// A scenario as a workload: one operation runs the whole file, and each thread has its own variables and statics.
#pragma once

#include <optional>
#include <utility>

#include "allocators/heap/mutator.h"
#include "workloads/counted_memory.h"
#include "workloads/scenario/program.h"
#include "workloads/workload.h"

namespace heaphammer::scenario {

bool NamesScenario(std::string_view workload);

class Workload {
 public:
  static const WorkloadInfo& Info();

  // Puts what the file's flags, and then `flags`, say of escapes into the job, where it holds under any regime.
  // False if the file has other flags: they have no effect, since the trial sets the heap up.
  static bool TakeFlags(Job& job, std::span<const std::string> flags);

  // Reads the file that the job names. Throws std::invalid_argument.
  explicit Workload(const Job& job);

  // Whether it can run under reference counting.
  bool countable() const;

  std::uint64_t Run(Mutator& mutator, int thread) const;
  std::uint64_t Run(GeneralMutator& mutator, int thread) const;

  // Its classes are known only at run time, so it takes the allocator and keeps the counts itself.
  template <class Allocator>
  std::uint64_t Run(CountedMemory<Allocator>& memory, int /*thread*/) const {
    struct Client : Backend::Client {
      explicit Client(Allocator& raw) : allocator(raw) {}
      void* Allocate(std::size_t bytes) override { return allocator.Allocate(bytes, Contents::kPlain); }
      void Release(void* block, std::size_t bytes) override { allocator.Release(block, bytes); }
      Allocator& allocator;
    } client(memory.allocator());
    const auto [checksum, leaked_bytes] = RunCounted(client);
    memory.AddToBalance(leaked_bytes);
    return checksum;
  }

  // From one thread on a heap with no buffers and no parallel collection.
  std::uint64_t Expected(int thread) const;

  std::uint64_t Operations() const { return ops_; }

 private:
  std::pair<std::uint64_t, std::size_t> RunCounted(Backend::Client& memory) const;
  std::uint64_t RunAlone(std::uint64_t ops) const;

  template <class Store>
  std::uint64_t Repeat(Store& store, std::uint64_t ops) const;

  Program program_;
  const std::uint64_t ops_;
  const bool depends_on_timing_;  // Whether it uses `get`, `poll` or `hash`.
  mutable std::optional<std::uint64_t> expected_;
};

}  // namespace heaphammer::scenario
