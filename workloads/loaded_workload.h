// A workload in a shared library, as a user's file is compiled.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <typeinfo>

#include "workloads/memory.h"
#include "workloads/workload.h"

namespace heaphammer {

// One virtual call for each thread of a pass leads to code that was compiled for that model of Memory.
class LoadedWorkload {
 public:
  virtual ~LoadedWorkload() = default;

  template <Memory M>
  std::uint64_t Run(M& memory, int thread) const {
    return RunOn(typeid(M), &memory, thread);
  }

  virtual std::uint64_t Operations() const = 0;
  virtual std::optional<std::uint64_t> ExpectedSum(int threads) const = 0;  // If the workload can tell.

 private:
  virtual std::uint64_t RunOn(const std::type_info& model, void* memory, int thread) const = 0;
};

// The library exports one as hh_workload.
struct WorkloadLibrary {
  WorkloadInfo (*info)();
  std::unique_ptr<LoadedWorkload> (*make)(const Job& job);
};

// Names the library, in a process that may load it.
inline constexpr const char* kWorkloadLibraryVariable = "HEAPHAMMER_CHILD_WORKLOAD";

// Both throw std::invalid_argument when it does not load.
WorkloadInfo LoadWorkloadInfo();
std::unique_ptr<LoadedWorkload> LoadWorkload(const Job& job);

}  // namespace heaphammer
