// Finds the files that are installed with the running program, in a build tree or under a prefix alike.
#pragma once

#include <filesystem>
#include <string_view>

namespace heaphammer {

// PREFIX/libexec/heaphammer/`name`: helper programs and libraries. The caller runs from PREFIX/bin.
std::filesystem::path LibexecPath(std::string_view name);

// PREFIX/share/heaphammer/`name`: presets and other data.
std::filesystem::path SharePath(std::string_view name);

// The headers that a user's workload is compiled against.
std::filesystem::path IncludePath();

}  // namespace heaphammer
