// The folder that keeps a sweep's results.
#pragma once

#include <filesystem>
#include <string>

#include "harness/measure/trial_runner.h"
#include "harness/support/file_descriptor.h"
#include "harness/sweep/plan.h"

namespace heaphammer {

inline constexpr const char* kManifestFile = "sweep.json";  // Which sweep this is, and under what conditions.
inline constexpr const char* kTrialsFile = "trials.jsonl";
inline constexpr const char* kProbesFile = "heaps.jsonl";  // The trials that looked for the smallest heap.
inline constexpr const char* kReportFile = "report.html";
inline constexpr const char* kCsvFile = "trials.csv";
inline constexpr const char* kFiguresFolder = "figures";

// Trials may share a folder only if they have the same.
struct Manifest {
  static Manifest Of(const Plan& whole, Shard shard, const Conditions& conditions);

  // Throws std::invalid_argument.
  static Manifest Read(const std::filesystem::path& file);

  std::string Text() const;

  std::string plan;        // The fingerprint of the whole plan.
  std::size_t trials = 0;  // Planned for this shard.
  Shard shard;
  Conditions conditions;
};

// Holds the folder against other processes for as long as it lives.
class ResultsFolder {
 public:
  // Makes the folder, or takes up one with the same manifest. Throws std::invalid_argument, having changed nothing,
  // when it is in use or holds other results.
  ResultsFolder(const std::filesystem::path& path, const Manifest& manifest);

  // Throws what the constructor would, and changes nothing.
  static void RequireUsable(const std::filesystem::path& path, const Manifest& manifest);

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  FileDescriptor lock_;
};

}  // namespace heaphammer
