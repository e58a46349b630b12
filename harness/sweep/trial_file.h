// Files of trials, one to a line.
#pragma once

#include <filesystem>
#include <vector>

#include "harness/measure/trial.h"

namespace heaphammer {

// What follows the last newline counts if it is a whole trial; else it was cut short, or is still being written. A file
// that is not there has no trials. Throws std::invalid_argument, naming the line.
std::vector<Trial> ReadTrials(const std::filesystem::path& file);

// Creates the file, or ends its last line, which is cut off if it is unfinished.
void PrepareToAppend(const std::filesystem::path& file);

// The trial is on the disk when this returns.
void AppendTrial(const std::filesystem::path& file, const Trial& trial);

void ReplaceTrials(const std::filesystem::path& file, const std::vector<Trial>& trials);

// Readers see the old text or all of the new, even after a crash. Any number of processes may call it at once.
void ReplaceFile(const std::filesystem::path& file, std::string_view text);

}  // namespace heaphammer
