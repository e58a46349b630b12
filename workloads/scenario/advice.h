// Finds flags that help a scenario whose full collections come often, by running it again with each.
#pragma once

#include <string>
#include <vector>

#include "workloads/scenario/run.h"

namespace heaphammer::scenario {

struct Remedy {
  std::vector<std::string> flags;
  std::size_t heap_bytes;
  std::uint64_t minor_collections;
  std::uint64_t full_collections;
};

struct Advice {
  std::size_t tried = 0;

  // Those that ran to the end with fewer full collections, or that ran to the end where memory had run out: the best
  // few that keep the heap's size, and then the best with the smallest larger heap.
  std::vector<Remedy> remedies{};
};

// `outcome` is that of a traced run of `program` with `options`. The new runs write no logs or dumps.
Advice TryRemedies(const Program& program, const HeapOptions& options, const Outcome& outcome);

}  // namespace heaphammer::scenario
