#include "workloads/catalog.h"

#include <stdexcept>
#include <string>
#include <vector>

#include "allocators/platform/suggestion.h"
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

const WorkloadInfo& TraceWorkload() {
  static const WorkloadInfo kTrace = {"trace:FILE",
                                      "an allocation, reallocation or free that `heaphammer record` saw",
                                      "whatever the program does; the trace sets the threads and the count",
                                      0,
                                      {}};
  return kTrace;
}

const WorkloadInfo& FindWorkload(std::string_view name) {
  if (name.starts_with(kTracePrefix)) return TraceWorkload();
  if (scenario::NamesScenario(name)) return scenario::Workload::Info();
  std::string known;
  for (const WorkloadInfo& workload : Workloads()) {
    if (workload.name == name) return workload;
    known.append(known.empty() ? "" : ", ").append(workload.name);
  }
  throw std::invalid_argument("unknown workload '" + std::string(name) + "'" +
                              DidYouMean(name, Workloads(), &WorkloadInfo::name) + "; use " + known +
                              ", FILE.heap or trace:FILE");
}

Job DefaultJob(const WorkloadInfo& workload) {
  Job job = {.workload = std::string(workload.name), .parameters = {}, .ops = workload.default_ops};
  for (const Parameter& parameter : workload.parameters)
    job.parameters.emplace(parameter.name, parameter.default_value);
  return job;
}

const trace::Script* ScriptOf(std::string_view workload) {
  if (!workload.starts_with(kTracePrefix)) return nullptr;
  return &trace::Script::Of(std::string(workload.substr(kTracePrefix.size())));
}

std::uint64_t ExpectedChecksum(const Job& job) {
  if (const trace::Script* script = ScriptOf(job.workload)) return script->summary().checksum;
  std::uint64_t sum = 0;
  WithBuiltInWorkload(job, [&](const auto& workload) {
    for (int thread = 0; thread < job.threads; ++thread) sum += workload.Expected(thread);
  });
  return sum;
}

std::uint64_t CountOperations(const Job& job) {
  if (const trace::Script* script = ScriptOf(job.workload)) return script->summary().operations;
  std::uint64_t each = 0;
  WithBuiltInWorkload(job, [&](const auto& workload) { each = workload.Operations(); });
  return each * job.threads;
}

}  // namespace heaphammer
