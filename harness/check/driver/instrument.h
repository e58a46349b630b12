// Turns a plugin's source into a library whose every access, lock and wait calls one of the worker's hooks.
#pragma once

#include <filesystem>

#include "harness/check/model/job.h"

namespace heaphammer::check {

struct Instrumented {
  Image image;
  std::vector<Site> synchronising;  // The sites of atomic operations and of taking locks.
};

// Throws std::invalid_argument if the file does not compile, or holds instructions that cannot be modelled.
Instrumented Instrument(const std::filesystem::path& source);

// All the built-in backends, from the sources that ship.
Instrumented InstrumentBuiltIns();

}  // namespace heaphammer::check
