// The file of --accept: findings and unexamined places that are known, by kind and function.
#pragma once

#include <filesystem>
#include <set>

#include "harness/check/driver/check.h"

namespace heaphammer::check {

class AcceptedFindings {
 public:
  // Throws std::invalid_argument, naming the file and line.
  void Read(const std::filesystem::path& file, bool may_be_missing);

  bool Has(std::string_view kind, const std::string& function) const {
    return entries_.contains({std::string(kind), function});
  }

  // Adds what the verdict has and the file lacks, at the file's end. What is there stays, comments too, since a search
  // that is sampled need not meet every known finding.
  void Update(const std::filesystem::path& file, const Verdict& verdict);

  // Marks what is accepted, and notes the entries that matched nothing.
  void Apply(Verdict& verdict) const;

 private:
  using Entry = std::pair<std::string, std::string>;

  void Parse(const std::string& file_name);

  std::string text_;
  std::set<Entry> entries_;
};

}  // namespace heaphammer::check
