#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "harness/report/report.h"

namespace heaphammer {

// Writes the page, its figures and the CSV file into an existing folder, and says so. Returns a report for each of
// `all`. The figures of an earlier report go.
std::vector<Report> Publish(std::span<const Results> all, const std::filesystem::path& folder);

// The report command: merges `folders`, publishes into `out`, and prints the answer. Throws std::invalid_argument.
void ReportOn(std::span<const std::filesystem::path> folders, const std::filesystem::path& out);

}  // namespace heaphammer
