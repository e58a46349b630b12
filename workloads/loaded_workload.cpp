#include "workloads/loaded_workload.h"

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

namespace heaphammer {
namespace {

const WorkloadLibrary& Library() {
  const char* const file = std::getenv(kWorkloadLibraryVariable);
  if (file == nullptr) throw std::logic_error("only a trial's process loads a user's workload");
  void* const handle = dlopen(file, RTLD_NOW);
  const void* const library = handle != nullptr ? dlsym(handle, "hh_workload") : nullptr;
  if (library == nullptr) throw std::invalid_argument(dlerror());
  return *static_cast<const WorkloadLibrary*>(library);
}

}  // namespace

WorkloadInfo LoadWorkloadInfo() { return Library().info(); }

std::unique_ptr<LoadedWorkload> LoadWorkload(const Job& job) { return Library().make(job); }

}  // namespace heaphammer
