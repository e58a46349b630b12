// What a sweep varied.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/report/summary.h"

namespace heaphammer {

// "-XX:TLABSize=4k" has the name TLABSize, "-Xmn8m" Xmn; "-XX:+ZeroTLAB" is "on".
Coordinate SplitFlag(const std::string& flag);

// Fills in each case's `varied`.
void FindVaried(std::span<CaseSummary> cases);

// "cache with 2 threads, heap 64m, TLABSize 4k": enough to tell it from the other cases, but for the axis `left_out`.
std::string NameOf(const CaseSummary& summary, const std::string& left_out = "");

// Cases that differ in one setting alone.
struct Curve {
  struct Step {
    const Coordinate* at;
    const CaseSummary* summary;
  };

  const Coordinate& axis() const { return *steps.front().at; }

  // The name of what they have in common.
  std::string name;
  std::vector<Step> steps{};  // At least two, rising.
};

std::vector<Curve> CurvesOf(std::span<const CaseSummary> cases);

}  // namespace heaphammer
