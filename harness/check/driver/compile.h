// Turns sources into an image whose every access, lock and wait calls one of a worker's hooks.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "harness/check/model/image.h"

namespace heaphammer::check {

struct Sources {
  std::vector<std::filesystem::path> files;  // C and C++ files, or one compile_commands.json.
  std::vector<std::string> flags{};          // The user's, for the compiler.
  std::string prefix{};                      // Of a malloc's functions.
};

// Throws std::invalid_argument if the sources cannot be used, and Inconclusive if the machine refuses the work.
Instrumented Instrument(const Sources& sources);

// The same for another worker than the installed one. Its dynamic symbols tell which library functions have stand-ins.
Instrumented InstrumentFor(const std::filesystem::path& worker, const Sources& sources);

// A built-in backend, from the sources that ship.
Instrumented InstrumentBuiltIn(std::string_view backend, bool releasing);

}  // namespace heaphammer::check
