#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "workloads/scenario/placement.h"
#include "workloads/scenario/run.h"
#include "workloads/scenario/transcript.h"

namespace heaphammer::scenario {

// What a scenario told, as strings.
struct Played {
  const HeapStats& stats() const { return outcome.tracing->stats; }

  std::vector<Site> sites;
  Outcome outcome;
  std::vector<std::string> collections{};  // "7 minor"
  std::vector<std::string> probes{};       // "young 1", "cleared"
  std::vector<std::string> output{};
  std::vector<Step> steps{};
};

inline Played Play(Program program, const std::vector<std::string>& flags = {}, Regime regime = Regime::kTracing,
                   HeapOptions base = {.heap_bytes = 16 * kMiB}, const RunOptions& run = {}) {
  if (regime == Regime::kCounting) base.backend = "lab-freelist";
  const HeapOptions options = OptionsFor(program, flags, base);
  Transcript transcript;
  Played played = {.sites = PlaceObjects(program, {options.escape_analysis, options.eliminate_allocations}),
                   .outcome = Run(program, options, regime, transcript, run)};
  played.steps = std::move(transcript.steps);
  for (const auto& entry : transcript.collections) {
    played.collections.push_back(std::to_string(entry.line) + " " + std::string(WordFor(entry.kind)));
  }
  for (const auto& entry : transcript.probes) {
    const bool young = entry.probe.state == Probe::State::kYoung;
    played.probes.push_back(std::string(NameOf(entry.probe.state)) +
                            (young ? " " + std::to_string(entry.probe.age) : ""));
  }
  for (const auto& entry : transcript.remarks) played.output.push_back(entry.text);
  return played;
}

inline Played Play(std::string_view source, const std::vector<std::string>& flags = {},
                   Regime regime = Regime::kTracing) {
  return Play(Compile("t.heap", source), flags, regime);
}

// Empty if it reads and runs without a mistake.
inline std::string MistakeIn(std::string_view source, const std::vector<std::string>& flags = {},
                             Regime regime = Regime::kTracing) {
  try {
    Play(source, flags, regime);
    return "";
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
}

inline std::string Repeated(std::string_view text, std::size_t times) {
  std::string repeated;
  while (times-- > 0) repeated += text;
  return repeated;
}

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

}  // namespace heaphammer::scenario
