// Works out how each source file of a subject is compiled.
#pragma once

#include "harness/check/driver/compile.h"

namespace heaphammer::check {

struct CompileUnit {
  std::filesystem::path source;      // Absolute.
  std::vector<std::string> command;  // The compiler and its flags, without input, language or output.
  bool is_c = false;
};

bool IsCompilationDatabase(const std::filesystem::path& file);

// Each file once, in the order given. Throws std::invalid_argument if there is none, or one cannot be read.
std::vector<CompileUnit> UnitsOf(const Sources& sources);

}  // namespace heaphammer::check
