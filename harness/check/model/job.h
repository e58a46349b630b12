// What the command asks of a worker process on its standard input, and what the worker answers on its output.
#pragma once

#include <atomic>

#include "harness/check/model/finding.h"

namespace heaphammer::check {

// What the probe has learnt about an allocator: the sizes that it serves, and the regions that it accepts.
struct Profile {
  struct Size {
    auto Fields() { return std::tie(bytes, region_bytes); }
    std::uint64_t bytes = 0;
    std::uint64_t region_bytes = 0;  // The smallest region tried in which it was served. A malloc has none.
  };

  auto Fields() {
    return std::tie(sizes, edges, quick_region_bytes, large_regions, can_release, keeps_memory_back, avoids,
                    fails_huge_sizes);
  }

  std::vector<Size> sizes{};                   // Ascending.
  std::vector<Size> edges{};                   // The sizes on both sides of each change of code path.
  std::uint64_t quick_region_bytes = 0;        // The largest region in which creating and filling it is quick.
  std::vector<std::uint64_t> large_regions{};  // Larger ones that it accepts, such as `run` gives it.
  bool can_release = false;
  bool keeps_memory_back = false;
  Avoidance avoids{};
  bool fails_huge_sizes = false;
};

struct Job {
  enum class Task : std::uint8_t { kProbe, kSearch, kShrink, kReplay };

  auto Fields() {
    return std::tie(task, image, profile, choices, keeps_going, seed, worker, schedules, milliseconds, share_percent,
                    signal_path, known, finding);
  }

  Task task = Task::kProbe;
  Image image{};
  Profile profile{};
  ChoiceSet choices = kAllChoices;
  bool keeps_going = false;
  std::uint64_t seed = 0;
  std::uint32_t worker = 0;     // Varies the search, as the seed does.
  std::uint64_t schedules = 0;  // A search has one of these two limits. Shrinking has the second.
  std::uint64_t milliseconds = 0;
  std::uint32_t share_percent = 0;  // This worker's part of the least work that a passing verdict needs.
  std::string signal_path{};        // A file that holds a StopSignal.
  std::vector<Finding> known{};     // Those of earlier jobs, which are not reported again.
  Finding finding{};                // To shrink or replay.
};

// The earliest point in any worker's search at which a fault was found. Workers stop once they are past it, so with a
// limit on schedules the earliest fault is the same whatever their speeds.
using StopSignal = std::atomic<std::uint64_t>;

struct Effort {
  auto Fields() { return std::tie(schedules, clients, cpu_ns); }
  Effort& operator+=(const Effort& other) {
    schedules += other.schedules;
    clients += other.clients;
    cpu_ns += other.cpu_ns;
    return *this;
  }

  std::uint64_t schedules = 0;
  std::uint64_t clients = 0;
  std::uint64_t cpu_ns = 0;
};

struct Answer {
  static constexpr std::uint64_t kNever = ~std::uint64_t{0};

  // A call that has waited at the place of a finding of blocking.
  struct Wait {
    auto Fields() { return std::tie(site, call); }
    Site site = kNoSite;
    std::string call;
  };

  auto Fields() {
    return std::tie(profile, findings, waits, notes, reached, total, enumerated, three_by_two, is_exhaustive,
                    done_percent, undecided, cut_short, stopped_at);
  }

  Profile profile;
  std::vector<Finding> findings;
  std::vector<Wait> waits;
  std::vector<std::string> notes;
  std::vector<Site> reached;
  Effort total;
  Effort enumerated;           // Counts only the clients whose interleavings were all run.
  Effort three_by_two;         // Three threads of two operations: the yardstick of speed.
  bool is_exhaustive = false;  // Every execution of a program was run.
  // How much of the work that a pass needs has been done, in the family of clients that is furthest behind.
  std::uint32_t done_percent = 100;
  std::uint64_t undecided = 0;        // Executions that neither ended nor repeated themselves.
  std::uint64_t cut_short = 0;        // Clients that ended early, on a finding that was known already.
  std::uint64_t stopped_at = kNever;  // The position that this worker wrote to the StopSignal.
};

// The preemptions up to which small clients are enumerated.
inline constexpr unsigned kEnumeratedPreemptions = 2;
// The spurious events and alternatives in one execution up to which a program is exhausted.
inline constexpr unsigned kExhaustedSpuriousEvents = 2;

}  // namespace heaphammer::check
