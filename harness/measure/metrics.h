// What a trial finds beyond its time. docs/metrics.md defines each figure. What an allocator cannot report is absent,
// not zero, and an absent series is empty.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/measure/command/usage.h"
#include "harness/measure/recorded.h"

namespace heaphammer {

inline constexpr std::size_t kMostSeriesPoints = 64;

// What is asked for beyond the timed pass. Each of the first three adds a pass in a process of its own.
struct Measures {
  bool any() const { return latency || contention || memory; }
  auto operator<=>(const Measures&) const = default;

  bool latency = false;
  bool contention = false;
  bool memory = false;
  std::uint64_t rate = 0;  // Allocations a second for each thread in the latency pass, or 0 for a closed loop.
};

// Latency.

struct Percentiles {
  std::uint64_t p50 = 0;
  std::uint64_t p99 = 0;
  std::uint64_t p999 = 0;
  std::uint64_t max = 0;
  std::uint64_t total = 0;
  std::optional<std::uint64_t> p90{};
  std::optional<std::uint64_t> p9999{};
  std::optional<std::uint64_t> count{};
};

// How long calls took, the timer's cost included. A path that no call took is absent.
struct LatencyDetail {
  std::uint64_t timer_ns = 0;
  std::optional<Percentiles> fast_ns{};
  std::optional<Percentiles> refill_ns{};
  std::optional<Percentiles> collection_ns{};
  std::optional<Percentiles> release_ns{};
  // These two are of an open loop, where latency_ns runs from when each allocation was due.
  std::optional<Percentiles> service_ns{};
  std::optional<std::uint64_t> achieved_rate{};  // Of the slowest thread.
};

// The share of time outside pauses, in thousandths.
struct Utilisation {
  std::vector<std::uint64_t> window_us{};
  std::vector<std::uint64_t> minimum_permille{};    // In the worst window of each length.
  std::vector<std::uint64_t> over_time_permille{};  // In equal slices of the pass.
};

// Contention.

// A shared word's compare-and-swaps and their failures, or a mutex's acquisitions and those that found it taken.
struct ContendedSite {
  std::string name;
  std::uint64_t attempts = 0;
  std::uint64_t failures = 0;
  std::optional<std::uint64_t> wait_ns{};
};

// Summed over the workload's threads. jemalloc tells of its locks and refills, and not of its atomic operations.
struct Contention {
  std::uint64_t shared_operations() const { return cas_attempts.value_or(0) + other_atomics.value_or(0) + locks; }

  std::optional<std::uint64_t> cas_attempts{};
  std::optional<std::uint64_t> cas_failures{};
  std::optional<std::uint64_t> other_atomics{};
  std::uint64_t locks = 0;
  std::uint64_t lock_waits = 0;
  std::optional<std::uint64_t> refills{};
  std::vector<ContendedSite> cas_sites{};  // This and the next list only those that were used.
  std::vector<ContendedSite> mutexes{};
};

// How the workload's threads shared the cores.
struct Scheduling {
  std::uint64_t voluntary_switches = 0;
  std::uint64_t involuntary_switches = 0;
  double running_threads = 0;        // On average.
  double overlap = 1;                // The share of the pass in which every thread had started and none had ended.
  std::optional<double> fairness{};  // The fastest thread's time over the slowest's, where they do equal work.
  std::optional<double> starved{};   // The share of their time in which the threads could run and had no core.
  bool oversubscribed = false;
  bool overlapped = true;
};

// Memory.

struct Fragmentation {
  std::optional<std::uint64_t> allocated_bytes{};
  std::optional<std::uint64_t> promoted_bytes{};
  std::optional<std::uint64_t> buffer_waste_bytes{};
  std::optional<std::uint64_t> free_bytes{};  // This and the next are of the old generation, at the end.
  std::optional<std::uint64_t> largest_free_bytes{};
  std::optional<std::uint64_t> peak_live_bytes{};  // These three are of the memory pass.
  std::optional<std::uint64_t> peak_held_bytes{};
  std::optional<std::uint64_t> peak_resident_bytes{};
};

// Where the bytes were at one moment. For a built-in backend they add up to the heap's size.
struct Breakdown {
  std::uint64_t payload_bytes = 0;
  std::optional<std::uint64_t> header_bytes{};
  std::optional<std::uint64_t> padding_bytes{};
  std::optional<std::uint64_t> dead_bytes{};    // Not yet collected, with the tails of buffers.
  std::optional<std::uint64_t> idle_bytes{};    // Held, and in no object: holes, caches, the allocator's own tables.
  std::optional<std::uint64_t> unused_bytes{};  // The rest of the heap.
};

// The free memory of the old generation, or of a backend's region under free and count, at one moment.
struct Holes {
  std::uint64_t extent_bytes = 0;  // From the space's start to the end of its last block.
  std::uint64_t hole_bytes = 0;
  std::uint64_t largest_hole_bytes = 0;
  std::uint64_t free_bytes = 0;  // The holes, and the rest of the space beyond the extent.
  std::uint64_t largest_free_bytes = 0;
  std::vector<std::uint64_t> count_by_log2{};  // Element k is of the holes from 2^k bytes to under 2^(k+1).
  std::vector<std::uint64_t> bytes_by_log2{};
  std::vector<std::uint64_t> map_permille{};  // The free share of each equal slice of the extent.
};

// Point i is the most that was seen after allocations[i - 1] allocations and up to allocations[i].
struct Timeline {
  std::vector<std::uint64_t> allocations{};
  std::vector<std::uint64_t> live_bytes{};
  std::vector<std::uint64_t> held_bytes{};
  std::vector<std::uint64_t> resident_bytes{};
};

struct MemoryDetail {
  Timeline timeline{};
  std::optional<Breakdown> breakdown{};  // When the most was live.
  std::optional<Holes> holes{};          // When the most was free outside the largest free block.
};

struct Collections {
  std::uint64_t minor = 0;
  std::uint64_t full = 0;
  std::optional<std::uint64_t> minor_ns{};  // Of all minor collections together.
  std::optional<std::uint64_t> full_ns{};
};

// Of the timed pass, except that the peak of resident memory is the whole process's.
struct Measurement {
  double seconds = 0;
  double cpu_seconds = 0;
  std::uint64_t operations = 0;
  std::uint64_t checksum = 0;
  std::uint64_t peak_rss_bytes = 0;
  int cores = 0;
  Collections collections{};
  std::optional<Contention> contention{};
  std::optional<Fragmentation> fragmentation{};
  std::optional<Percentiles> pause_ns{};
  std::optional<std::uint64_t> leaked_bytes{};  // Under count: what the pass never released.
  std::string malloc_library{};                 // The file whose malloc served the process.
  std::optional<Percentiles> safepoint_ns{};    // The part of each pause before the last thread had stopped.
  std::optional<Scheduling> scheduling{};
  std::optional<std::string> frequent_full_cause{};  // One sentence.
  std::optional<std::uint64_t> huge_page_bytes{};    // Resident in transparent huge pages as the pass ended.
  std::optional<ProcessUsage> process{};             // Of a command.
  std::optional<Recorded> recorded{};                // Of a trace.
  std::uint64_t start_ns = 0;                        // By NowNs. It is not stored.

  // Only where Case::measures asks. All but the first are of passes of their own.
  std::optional<Utilisation> utilisation{};
  std::optional<std::uint64_t> allocations{};
  std::optional<Percentiles> latency_ns{};
  std::optional<LatencyDetail> latency{};
  std::optional<MemoryDetail> memory{};
};

}  // namespace heaphammer
