#pragma once

#include <map>

#include "harness/check/clients/allocator_client.h"
#include "harness/check/model/job.h"
#include "harness/check/search/execution.h"

namespace heaphammer::check {

// An Execution with the leak rule: after any workload of one size, a fresh thread must get as many blocks as it would
// from a fresh allocator.
class AllocatorExecution final : public Execution {
 public:
  explicit AllocatorExecution(AllocatorClient& allocator) : Execution(allocator), client(allocator) {}

  // How many blocks a fresh allocator gives one thread before its first null; 0 if that takes too long to find.
  // Runs a program of its own.
  std::uint32_t Capacity(std::uint64_t region_bytes, unsigned skew_pages, std::uint64_t bytes);

  void Open(const Program& program) override;
  void Conclude() override;

  AllocatorClient& client;

  // Set once a shortfall has turned out to be bounded and to need no concurrency, as with a quarantine. Only a
  // shortfall that grows counts as a leak then.
  bool keeps_memory_back = false;
  // Whether to run the controls that tell these cases apart. Shrinking goes without.
  bool runs_controls = true;

 private:
  std::uint32_t Drain(const Program& program);
  Program WithoutOverlap(const Case& original);
  bool LossGrows(const Program& serial);

  std::map<std::tuple<std::uint64_t, unsigned, std::uint64_t>, std::uint32_t> capacities_;
  std::uint32_t capacity_ = 0;
};

}  // namespace heaphammer::check
