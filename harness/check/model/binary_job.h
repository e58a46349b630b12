// What the command asks of the process that tries a binary, and what that answers.
#pragma once

#include <optional>

#include "harness/check/model/finding.h"

namespace heaphammer::check {

// Which threads allocate and which free, in a trial that looks for growth.
enum class Traffic : std::uint8_t {
  kToConsumer,       // One thread allocates, and another frees.
  kOwnBlocks,        // One thread frees its own blocks.
  kBriefThreads,     // Each of a series of threads frees its own blocks and ends.
  kBriefProducers,   // Each of a series of threads ends, and then another frees its blocks.
  kBriefConsumers,   // Each of a series of threads frees the blocks of a thread that stays.
  kLateDestructors,  // Each of a series of threads allocates and frees in its destructors too.
};

inline constexpr unsigned kTrafficCount = static_cast<unsigned>(Traffic::kLateDestructors) + 1;

// Replay tokens hold this structure.
struct BinaryCase {
  enum class Method : std::uint8_t {
    kEdges,       // One function is called at the edges of the interface.
    kSizes,       // Every size class is asked for at both its ends.
    kExhaustion,  // mmap fails for a while.
    kPauses,      // Time passes between bursts of calls.
    kGrowth,      // The footprint is measured under a steady live set.
    kStep,        // One thread is stopped at each new instruction until another has done some work.
    kInterleave,  // The same, in the exit of a thread too, but it goes on when the other has to wait for it.
    kLocks,       // It runs at full speed for far longer, and is stopped whenever it holds a POSIX mutex.
    kFork,        // It is stopped while another thread forks.
    kStorm,       // Threads start and end, and call from their destructors.
    kPipeline,    // Producers and consumers run freely, through every size class.
    kStress,      // Four threads run freely.
  };

  auto Fields() { return std::tie(method, bytes, region_bytes, seed, variant, omitted); }

  bool suits_plugin() const {
    return method == Method::kStep || method == Method::kInterleave || method == Method::kLocks ||
           method == Method::kStress;
  }

  Method method = Method::kStep;
  std::uint64_t bytes = 0;         // A multiple of 8. In a trial with many sizes, it is the largest.
  std::uint64_t region_bytes = 0;  // For a plugin.
  std::uint64_t seed = 0;
  std::uint8_t variant = 0;   // The EntryPoint for kEdges, and the Traffic for kGrowth.
  std::uint32_t omitted = 0;  // The EntryPointSet that is not called, since it is known to be at fault.
};

struct BinaryJob {
  auto Fields() { return std::tie(library, prefix, is_plugin, trial); }

  std::string library;  // A malloc has been preloaded.
  std::string prefix;
  bool is_plugin = false;
  BinaryCase trial;
};

struct BinaryFinding {
  auto Fields() { return std::tie(fault, entry_point, message, rows); }

  Fault fault = Fault::kCrash;
  std::uint8_t entry_point = 0;  // The EntryPoint at fault. It is malloc for a fault that belongs to no one call.
  std::string message{};
  std::vector<Row> rows{};  // These give code as offsets in the library.
};

struct BinaryAnswer {
  auto Fields() { return std::tie(finding, deviations, served, steps, stops); }

  std::optional<BinaryFinding> finding;
  std::vector<std::string> deviations{};  // For each Deviation, the text of one instance, or nothing.
  std::uint64_t served = 0;
  std::uint64_t steps = 0;
  std::uint64_t stops = 0;
};

}  // namespace heaphammer::check
