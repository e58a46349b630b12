#include "workloads/catalog.h"

#include <stdexcept>
#include <string>
#include <vector>

#include "allocators/platform/suggestion.h"
#include "workloads/dispatch.h"

namespace heaphammer {

WorkloadKind KindOfWorkload(std::string_view name) {
  if (name.starts_with(kTracePrefix)) return WorkloadKind::kTrace;
  if (scenario::NamesScenario(name)) return WorkloadKind::kScenario;
  for (const std::string_view suffix : {".cpp", ".cc", ".cxx", ".c++", ".C"}) {
    if (name.ends_with(suffix)) return WorkloadKind::kSource;
  }
  return WorkloadKind::kBuiltIn;
}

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

const WorkloadInfo& SourceWorkload() {
  static const WorkloadInfo kSource = {
      "FILE.cpp", "what your class Workload says", "whatever it does, on every backend and baseline", 0, {}};
  return kSource;
}

const WorkloadInfo& CommandWorkload() {
  static const WorkloadInfo kCommand = {
      "-- COMMAND..", "one run of a real program", "whatever it does, on a malloc or on a backend with release", 1, {}};
  return kCommand;
}

const WorkloadInfo& FindWorkload(std::string_view name) {
  switch (KindOfWorkload(name)) {
    case WorkloadKind::kTrace:
      return TraceWorkload();
    case WorkloadKind::kScenario:
      return scenario::Workload::Info();
    case WorkloadKind::kSource:
      return SourceWorkload();
    case WorkloadKind::kBuiltIn:
      break;
  }
  std::string known;
  for (const WorkloadInfo& workload : Workloads()) {
    if (workload.name == name) return workload;
    known.append(known.empty() ? "" : ", ").append(workload.name);
  }
  throw std::invalid_argument("unknown workload '" + std::string(name) + "'" +
                              DidYouMean(name, Workloads(), &WorkloadInfo::name) + "; use " + known +
                              ", FILE.cpp, FILE.heap or trace:FILE");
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
  if (KindOfWorkload(job.workload) == WorkloadKind::kSource) return LoadWorkload(job)->Operations() * job.threads;
  std::uint64_t each = 0;
  WithBuiltInWorkload(job, [&](const auto& workload) { each = workload.Operations(); });
  return each * job.threads;
}

}  // namespace heaphammer
