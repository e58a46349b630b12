// Finds a command's program, and reads from the file whether a malloc can be preloaded into it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace heaphammer::command {

// The absolute path of the file that a shell in `directory` would run for `name`. Throws std::invalid_argument.
std::filesystem::path FindProgram(const std::string& name, const std::filesystem::path& directory);

// A clause that names the file at fault, which for a script may be its interpreter.
std::optional<std::string> WhyNoPreload(const std::filesystem::path& program, const std::filesystem::path& directory);

}  // namespace heaphammer::command
