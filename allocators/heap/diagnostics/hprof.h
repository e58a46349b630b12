// Heap dumps in HPROF, the format of `jmap -dump`.
#pragma once

#include <cstdint>
#include <cstdio>

namespace heaphammer {

class HeapView;

struct DumpSummary {
  std::uint64_t file_bytes = 0;
  std::uint64_t truncated_arrays = 0;  // The format ends an array at 4 GiB, or at 2^31 - 1 elements.
};

// Writes the classes, the roots and every object that those lead to, however weakly. `file` may be a pipe.
// Throws std::system_error if a write fails, and std::length_error if a class declares more than 65,535 fields.
DumpSummary WriteHprof(const HeapView& view, std::FILE* file);

}  // namespace heaphammer
