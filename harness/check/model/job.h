// What the command asks of a worker process on its standard input, and what the worker answers on its output.
#pragma once

#include <atomic>
#include <optional>

#include "harness/check/model/finding.h"

namespace heaphammer::check {

// Plugins are linked here, so that their addresses are the same in every process. ThreadSanitizer allows the range.
inline constexpr std::uint64_t kImageBase = 0x7b00'0000'0000;

// An instrumented plugin.
struct Image {
  struct Variable {
    auto Fields() { return std::tie(address, bytes, name); }
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    std::string name;
  };

  auto Fields() { return std::tie(path, sites, variables, constants, has_fences, backend, releasing); }

  std::string path;
  std::vector<std::uint64_t> sites;  // The return address of each site's call, ascending.
  std::vector<Variable> variables;
  std::vector<std::uint64_t> constants;  // Those that the code compares with: likely sizes and counts.
  bool has_fences = false;
  std::string backend;  // Which built-in backend to use, if the image is theirs, and in which form.
  bool releasing = false;
};

// What a plugin serves.
struct Profile {
  struct Size {
    auto Fields() { return std::tie(bytes, region_bytes); }
    std::uint64_t bytes = 0;
    std::uint64_t region_bytes = 0;  // The smallest region tried in which it was served.
  };

  auto Fields() { return std::tie(sizes, edges, largest_region_bytes, can_release, keeps_memory_back); }

  std::vector<Size> sizes{};               // Ascending.
  std::vector<Size> edges{};               // Those beside which the plugin changes its path.
  std::uint64_t largest_region_bytes = 0;  // On which an allocator is still quick to create.
  bool can_release = false;
  bool keeps_memory_back = false;
};

struct Job {
  enum class Task : std::uint8_t { kProbe, kSearch, kShrink, kReplay };

  auto Fields() {
    return std::tie(task, image, profile, seed, lane, schedules, milliseconds, signal_path, excused_reads, finding);
  }

  Task task = Task::kProbe;
  Image image{};
  Profile profile{};
  std::uint64_t seed = 0;
  std::uint32_t lane = 0;
  std::uint64_t schedules = 0;  // A search has one of these two limits.
  std::uint64_t milliseconds = 0;
  std::string signal_path{};  // A file that holds a StopSignal.
  std::vector<Site> excused_reads{};
  Finding finding{};  // To shrink or replay.
};

// The earliest point in any lane's search at which a fault was found. Lanes stop once they are past it, so with a limit
// on schedules the earliest fault is the same whatever their speeds.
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

  auto Fields() { return std::tie(profile, findings, reached, total, exhaustive, three_by_two, undecided, stopped_at); }

  Profile profile;
  std::vector<Finding> findings;
  std::vector<Site> reached;
  Effort total;
  Effort exhaustive;                  // Its clients are those whose enumeration was completed.
  Effort three_by_two;                // Three threads of two operations: the yardstick of speed.
  std::uint64_t undecided = 0;        // Executions that neither ended nor repeated themselves.
  std::uint64_t stopped_at = kNever;  // What it gave the StopSignal.
};

// The preemptions up to which small clients are enumerated.
inline constexpr unsigned kExhaustivePreemptions = 2;

}  // namespace heaphammer::check
