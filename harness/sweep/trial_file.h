// Files of trials, one to a line.
#pragma once

#include <filesystem>
#include <vector>

#include "harness/measure/trial.h"

namespace heaphammer {

// Reads the whole lines: what follows the last newline was cut short, or is still being written. A file that is not
// there has no trials. Throws std::invalid_argument, naming the line.
std::vector<Trial> ReadTrials(const std::filesystem::path& file);

// Creates the file, or cuts off an unfinished last line. It needs no free space.
void PrepareToAppend(const std::filesystem::path& file);

// The trial is on the disk when this returns.
void AppendTrial(const std::filesystem::path& file, const Trial& trial);

// Readers see the old text or all of the new, even after a crash.
void ReplaceFile(const std::filesystem::path& file, std::string_view text);

}  // namespace heaphammer
