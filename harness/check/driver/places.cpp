#include "harness/check/driver/places.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "harness/support/compile_cache.h"

namespace heaphammer::check {
namespace {

// A longer cell runs on into the next column, which is empty on that row.
constexpr std::size_t kTableWidth = 96;
constexpr std::size_t kWidestColumn = 48;

// For each address of a row, the innermost line that is not in a system header.
std::vector<Place> Locate(const std::filesystem::path& library, const std::vector<std::uint64_t>& addresses) {
  if (std::ranges::count(addresses, 0) == std::ssize(addresses)) return std::vector<Place>(addresses.size());
  std::string input;
  for (const std::uint64_t address : addresses) input += fmt::format("{:#x}\n", address == 0 ? 0 : address - 1);
  // Each address gets a "file:line:column" for each inlined frame, and then a blank line.
  std::istringstream frames(RunLlvmTool("llvm-symbolizer",
                                        {"--functions=none", "--no-debuginfod", "--obj=" + library.string()},
                                        "cannot find source lines", input));
  std::vector<Place> places(1);
  for (std::string frame; std::getline(frames, frame);) {
    if (frame.empty()) {
      places.emplace_back();
    } else if (!places.back().is_users()) {
      frame.erase(frame.rfind(':'));
      const std::size_t colon = frame.rfind(':');
      places.back() = {std::filesystem::path(frame.substr(0, colon)).lexically_normal(),
                       static_cast<unsigned>(std::stoul(frame.substr(colon + 1)))};
    }
  }
  places.resize(addresses.size());
  return places;
}

}  // namespace

std::string Place::Label() const { return fmt::format("{}:{}", std::filesystem::path(file).filename().string(), line); }

std::string Place::Text() const {
  std::ifstream source(file);
  std::string text;
  for (unsigned number = 0; number < line && std::getline(source, text);) ++number;
  text.erase(text.find_last_not_of(" \t\r") + 1);
  return text.erase(0, text.find_first_not_of(" \t"));
}

Place PlaceOf(const SiteTable& sites, Site site) {
  if (site < kFirstSite || site >= sites.entries.size()) return {};
  return {sites.strings[sites.entries[site].file], sites.entries[site].line};
}

std::string DrawInterleaving(const std::filesystem::path& library, const std::vector<Row>& rows) {
  Instrumented subject;
  subject.image.path = library;
  return DrawInterleaving(subject, rows);
}

std::string DrawInterleaving(const Instrumented& subject, const std::vector<Row>& rows) {
  if (rows.empty()) return "";
  std::vector<std::uint64_t> addresses(rows.size());
  std::ranges::transform(rows, addresses.begin(), &Row::code);
  std::vector<Place> places = Locate(subject.image.path, addresses);

  // Beside an allocator, the main thread only creates and destroys, and needs no column.
  const bool is_program = subject.image.kind == SubjectKind::kProgram;
  const auto has_column = [&](const Row& row) { return row.thread < (is_program ? kThreads : kMainThread); };
  const auto column_of = [](const Row& row) { return (row.thread + 1) % kThreads; };
  std::set<Place> lines;
  std::set<std::string> files;
  std::map<unsigned, std::size_t> columns;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (has_column(rows[index])) columns[column_of(rows[index])];
    if (rows[index].code == 0) places[index] = PlaceOf(subject.sites, rows[index].site);
    for (const Place& place : {places[index], PlaceOf(subject.sites, rows[index].cited)}) {
      if (!place.Text().empty()) lines.insert(place);
      if (place.is_users()) files.insert(place.file);
    }
  }
  const auto label = [&](const Place& place) {
    return files.size() == 1 && place.is_users() ? fmt::format("L{}", place.line) : place.Label();
  };

  const std::size_t width = std::min(kWidestColumn, kTableWidth / std::max<std::size_t>(columns.size(), 1));
  std::string heading;
  for (auto& [column, indent] : columns) {
    indent = heading.empty() ? 0 : heading.size() + width - heading.size() % width;
    heading.resize(indent, ' ');
    heading += column == 0 ? "main" : fmt::format("thread {}", column);
  }
  std::string text = heading.empty() ? "" : fmt::format("  {}\n", heading);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    const Place cited = PlaceOf(subject.sites, row.cited);
    const std::string prefix = places[index].line != 0 ? fmt::format("  {} ", label(places[index]))
                               : has_column(row)       ? ""
                                                       : "-- ";
    text += fmt::format("  {}{}{}{}{}\n", std::string(has_column(row) ? columns[column_of(row)] : 0, ' '), prefix,
                        row.text, cited.line != 0 ? " at " + label(cited) : "", row.blamed ? "  <<<" : "");
  }
  if (!lines.empty()) text += "\n";
  for (const Place& place : lines) text += fmt::format("  {}  {}\n", place.Label(), place.Text());
  return text + "\n";
}

}  // namespace heaphammer::check
