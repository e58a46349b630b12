// The folder that keeps a sweep's results:
//   sweep.json    which sweep this is, and the conditions that it runs under
//   trials.jsonl  one line for each finished trial
//   report.html
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/trial.h"
#include "harness/measure/trial_runner.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer {

// The text of sweep.json. Trials may share a folder only if they have the same.
std::string Manifest(std::span<const TrialSpec> plan, const Conditions& conditions);

// Holds the folder against other processes for as long as it lives.
class ResultsFolder {
 public:
  // Makes the folder, or takes up one with the same manifest. Throws std::invalid_argument, having changed nothing,
  // when it is in use or holds other results.
  ResultsFolder(const std::filesystem::path& path, const std::string& manifest);

  // What earlier runs finished.
  const std::vector<Trial>& stored() const { return stored_; }

  // The trial is on the disk when this returns.
  void Append(const Trial& trial);

  // Returns the report's path.
  std::filesystem::path WriteReport(std::string_view html) const;

 private:
  void Claim(const std::string& manifest) const;
  void Load();
  void Replace(const char* name, std::string_view text) const;

  std::filesystem::path path_;
  FileDescriptor folder_;
  std::vector<Trial> stored_;
};

}  // namespace heaphammer
