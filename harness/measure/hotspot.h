// HotSpot as a baseline: the reference workloads and the ordinary programs in Java, run as trials like any other.
// The JVM is $JAVA_HOME's, or else the one on PATH, and must be a JDK of release 17 or later.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/baselines.h"
#include "harness/measure/trial.h"
#include "harness/support/process.h"

namespace heaphammer {

// One collector with its fastest known options. A case's own heap flags follow these, so they win.
struct HotSpot {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string> flags;
};

std::span<const HotSpot> HotSpots();

// Null when `name` is none of them.
const HotSpot* FindHotSpot(std::string_view name);

bool HotSpotHasWorkload(std::string_view workload);

// The JVM's own first words on its release, and its options. Throws std::invalid_argument if there is no JDK.
std::string DescribeHotSpot(const HotSpot& hotspot, const Environment& defined = {});

Trial RunOnHotSpot(const HotSpot& hotspot, const TrialSpec& spec, std::chrono::milliseconds timeout);

// Reads a trial from how the JVM ended.
Trial JudgeJvm(const TrialSpec& spec, const ProcessResult& jvm);

}  // namespace heaphammer
