// What the command asks of the process that tries a binary, and what that answers.
#pragma once

#include <optional>

#include "harness/check/model/finding.h"

namespace heaphammer::check {

// Replay tokens hold this structure.
struct BinaryCase {
  enum class Method : std::uint8_t {
    kStep,    // One thread is stopped at each new instruction while another works.
    kLocks,   // It runs at full speed for far longer, and is stopped whenever it holds a POSIX mutex.
    kStress,  // Four threads run freely.
  };

  auto Fields() { return std::tie(method, bytes, region_bytes, seed); }

  Method method = Method::kStep;
  std::uint64_t bytes = 0;         // Under stress, the largest size.
  std::uint64_t region_bytes = 0;  // For a plugin.
  std::uint64_t seed = 0;
};

struct BinaryJob {
  auto Fields() { return std::tie(library, is_plugin, trial); }

  std::string library;  // A malloc has been preloaded.
  bool is_plugin = false;
  BinaryCase trial;
};

struct BinaryAnswer {
  auto Fields() { return std::tie(finding, served, steps, stops); }

  std::optional<Finding> finding;  // Its rows give code as offsets in the library.
  std::uint64_t served = 0;
  std::uint64_t steps = 0;
  std::uint64_t stops = 0;
};

}  // namespace heaphammer::check
