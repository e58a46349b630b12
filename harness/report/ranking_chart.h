// The chart that opens a report: contenders ranked on speed and memory.
#pragma once

#include <string>
#include <vector>

#include "harness/measure/trial.h"
#include "harness/report/statistics.h"

namespace heaphammer {

struct Ranking;

struct RankingChart {
  // As a multiple of the reference's.
  struct Bar {
    Estimate ratio;
    std::string amount{};  // With its unit, if there is only one case.
  };

  struct Entry {
    Contender contender;
    Bar speed;
    Bar memory;
    bool is_reference = false;
    bool among_the_fastest = false;
    std::string why_unranked{};  // "3 of 8 cases"; empty if it is ranked.
  };

  // The length that the longest of one kind of bar needs. A very wide interval runs off the end.
  double Extent(Bar Entry::* bar) const;

  std::string title;
  std::vector<std::string> caption{};  // Lines.
  std::vector<Entry> entries{};        // Fastest first, then the unranked.
};

RankingChart ChartOf(const Ranking& ranking);

// A figure of its own, which needs no gnuplot.
std::string RankingSvg(const RankingChart& chart);

}  // namespace heaphammer
