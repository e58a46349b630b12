#pragma once

#include <algorithm>
#include <atomic>
#include <map>

#include "allocators/platform/threads.h"
#include "workloads/catalog.h"

namespace heaphammer {

inline Job JobOf(std::string_view workload, std::uint64_t ops, int threads = 1, const ParameterValues& settings = {}) {
  Job job = DefaultJob(FindWorkload(workload));
  job.ops = ops;
  job.threads = threads;
  for (auto& [name, value] : job.parameters) value = settings.contains(name) ? settings.at(name) : value;
  return job;
}

// With a live set that fits a heap of a few MiB.
inline Job SmallJob(std::string_view workload, std::uint64_t ops, int threads) {
  return JobOf(workload, ops, threads,
               {{"slots", 300},     {"depth", 11}, {"grain", 5},   {"batch", 50},        {"bytes", 16'384},
                {"doubles", 3000},  {"holes", 1},  {"writes", 3},  {"period", 500},      {"max_bytes", 200},
                {"nodes", 200},     {"levels", 1}, {"keys", 900},  {"epoch", 1500},      {"messages", 700},
                {"functions", 60},  {"height", 3}, {"files", 200}, {"capacity", 20'000}, {"largest", 6000},
                {"customers", 100}, {"items", 80}, {"pending", 4}, {"rows", 60},         {"versions", 40}});
}

// Sums what body(thread) returns on each of the job's threads.
inline std::uint64_t SumOverThreads(const Job& job, const std::function<std::uint64_t(int)>& body) {
  ReserveThreads(job.threads);
  std::atomic<std::uint64_t> sum = 0;
  RunOnThreads(job.threads, [&](int thread) { sum += body(thread); });
  return sum;
}

}  // namespace heaphammer
