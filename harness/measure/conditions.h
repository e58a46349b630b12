// What timings depend on beside the plan, and a watch on the files among that.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "harness/measure/baselines.h"

namespace heaphammer {

// By name: the machine, the builds, each baseline's library and options, and the environment.
using Conditions = std::map<std::string, std::string>;

class FileWatch {
 public:
  // Returns the fingerprint of a file, which from now on must not change.
  std::string Add(const std::filesystem::path& file);

  // The same for a program or library, with every library that the loader would give it in that environment.
  std::string AddLinked(const std::filesystem::path& file, const Environment& environment = {});

  // Throws std::runtime_error, naming the file.
  void RequireUnchanged() const;

 private:
  struct Seen {
    std::filesystem::file_time_type written;
    std::string fingerprint;
  };
  std::map<std::filesystem::path, Seen> files_;
};

// Those of this process's variables that tune a well-known malloc, collector or runtime, or the loader.
Environment InheritedTuning();

// Those whose names stand in the library, and which it may thus read.
Environment InheritedByName(const std::filesystem::path& library);

// "A=1 B=2"
std::string Describe(const Environment& environment);

}  // namespace heaphammer
