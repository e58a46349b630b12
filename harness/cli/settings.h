// The settings of a sweep as options of the command line, which run, sweep and gate share.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>

#include "harness/sweep/sweep.h"

namespace heaphammer {

// `key` is the setting's, as in a sweep file. With "workloads" come --stdin and "-- COMMAND..".
void AddSetting(CLI::App& command, std::string_view key);

// Lays the command's options over `sweep`. `program` is the words after "--".
Sweep WithOptions(const CLI::App& command, const std::vector<std::string>& program, Sweep sweep);

// A sweep with nothing but the command's --define options.
Sweep DefinitionsOf(const CLI::App& command);

// The backend that `option` names, which may be one that `sweep` defines.
std::string OneBackend(const CLI::App& command, const char* option, Sweep sweep);

std::optional<std::string> LastValue(const CLI::App& command, const char* option);

}  // namespace heaphammer
