// From code addresses to source lines, and from rows to the interleaving that users read.
#pragma once

#include <filesystem>

#include "harness/check/model/finding.h"

namespace heaphammer::check {

struct Place {
  // "plugin.cpp:12", and the line's text if the file is still there.
  std::string Label() const;
  std::string Text() const;
  bool is_users() const { return line != 0 && !file.starts_with("/usr/include/") && !file.starts_with("/usr/lib/"); }
  auto operator<=>(const Place&) const = default;

  std::string file;
  unsigned line = 0;  // 0 when it is not known.
};

Place PlaceOf(const SiteTable& sites, Site site);

// One column to a thread, followed by the source lines that it mentions.
std::string DrawInterleaving(const Instrumented& subject, const std::vector<Row>& rows);
// The same for a library, whose rows have no sites.
std::string DrawInterleaving(const std::filesystem::path& library, const std::vector<Row>& rows);

}  // namespace heaphammer::check
