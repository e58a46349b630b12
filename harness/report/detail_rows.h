// What the files that make detail tables share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/report/report.h"
#include "harness/report/summary.h"

namespace heaphammer {

struct DetailTable {
  std::string_view title;
  bool Measures::* asked;
  std::vector<Heading> headings;  // After the backend and its regime.
  // The series has a good repeat. A row's cells follow the headings.
  std::vector<Row> (*rows)(const Series& series, const Case& test);
};

std::vector<DetailTable> LatencyTables();
std::vector<DetailTable> ContentionTables();
std::vector<DetailTable> MemoryTables();

// A dash for what was not measured.
template <class T>
std::string OrDash(const std::optional<T>& value, auto format) {
  return value ? format(*value) : "-";
}

}  // namespace heaphammer
