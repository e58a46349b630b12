#include "workloads/catalog.h"

#include <stdexcept>
#include <string>
#include <vector>

#include "workloads/dispatch.h"

namespace heaphammer {

std::span<const WorkloadInfo> Workloads() {
  static const std::vector<WorkloadInfo> kWorkloads = [] {
    std::vector<WorkloadInfo> all;
    ForEachWorkload([&]<class W>(std::type_identity<W>) { all.push_back(W::Info()); });
    return all;
  }();
  return kWorkloads;
}

const WorkloadInfo& FindWorkload(std::string_view name) {
  std::string known;
  for (const WorkloadInfo& workload : Workloads()) {
    if (workload.name == name) return workload;
    known.append(known.empty() ? "" : ", ").append(workload.name);
  }
  throw std::invalid_argument("unknown workload '" + std::string(name) + "'; use " + known);
}

Job DefaultJob(const WorkloadInfo& workload) {
  Job job = {.workload = std::string(workload.name), .parameters = {}, .ops = workload.default_ops};
  for (const Parameter& parameter : workload.parameters)
    job.parameters.emplace(parameter.name, parameter.default_value);
  return job;
}

std::uint64_t ExpectedChecksum(const Job& job) {
  std::uint64_t sum = 0;
  WithWorkload(job, [&](const auto& workload) {
    for (int thread = 0; thread < job.threads; ++thread) sum += workload.Expected(thread);
  });
  return sum;
}

std::uint64_t CountOperations(const Job& job) {
  std::uint64_t each = 0;
  WithWorkload(job, [&](const auto& workload) { each = workload.Operations(); });
  return each * job.threads;
}

}  // namespace heaphammer
