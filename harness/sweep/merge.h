// Reads results folders back, and decides what may be compared.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "harness/report/report.h"

namespace heaphammer {

// One Results for each set of trials whose machines and builds are alike. A folder with no trials of its own stands for
// the folders in it. A trial that is in two folders counts once; rounds of one job from two folders get distinct
// numbers, so that they are never taken for pairs. Throws std::invalid_argument.
std::vector<Results> MergeFolders(std::span<const std::filesystem::path> folders);

}  // namespace heaphammer
