// How steady the machine is, from timing one piece of work many times on every core at once.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/doctor/diagnosis.h"

namespace heaphammer::doctor {

struct NoiseSample {
  std::vector<std::uint64_t> piece_ns;  // Of all threads. Not empty.
  std::uint64_t cpu_ns = 0;             // What the process got meanwhile.
};

// Takes about a second.
NoiseSample SampleNoise(int threads);

Diagnosis DiagnoseNoise(NoiseSample sample);

}  // namespace heaphammer::doctor
