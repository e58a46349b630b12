#pragma once

#include <string>
#include <vector>

#include "workloads/scenario/observer.h"
#include "workloads/scenario/step.h"

namespace heaphammer::scenario {

// All that a run told, in order. The full collections of one pause, such as a last-ditch one, count as one.
struct Transcript : Observer {
  struct CollectionEntry {
    std::uint32_t line;
    CollectionKind kind;
  };
  struct ProbeEntry {
    std::uint32_t line;
    Probe probe;
    std::string_view subject;
  };
  struct RemarkEntry {
    std::uint32_t line;
    Remark kind;
    std::string text;
  };

  void OnCollections(std::uint32_t line, std::span<const Collection> pause) override {
    if (pause.front().kind == CollectionKind::kMinor) collections.push_back({line, CollectionKind::kMinor});
    if (pause.back().kind == CollectionKind::kFull) collections.push_back({line, CollectionKind::kFull});
  }
  void OnProbe(std::uint32_t line, std::string_view subject, const Probe& probe) override {
    probes.push_back({line, probe, subject});
  }
  void OnRemark(std::uint32_t line, Remark kind, const std::string& text) override {
    remarks.push_back({line, kind, text});
  }
  void OnStep(const Step& step) override { steps.push_back(step); }

  std::vector<CollectionEntry> collections;
  std::vector<ProbeEntry> probes;
  std::vector<RemarkEntry> remarks;
  std::vector<Step> steps;
};

}  // namespace heaphammer::scenario
