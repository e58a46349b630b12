// Sweep files, and the presets that are installed as such files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "harness/sweep/sweep.h"

namespace heaphammer {

std::vector<std::string> PresetNames();
std::filesystem::path PresetFile(const std::string& name);

// The file of that name if there is one, else the preset. Throws std::invalid_argument.
std::filesystem::path FindSweepFile(const std::string& file_or_preset);

// `given` holds definitions from elsewhere, which the file may name. These throw std::invalid_argument, naming the file
// and the line.
Sweep ReadSweepFile(const std::filesystem::path& file, Sweep given = {});
Sweep ParseSweep(std::string_view toml, const std::string& file_name, Sweep given = {});

}  // namespace heaphammer
