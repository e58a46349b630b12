#include "harness/sweep/publish.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "harness/measure/machine.h"
#include "harness/report/csv.h"
#include "harness/report/drawing.h"
#include "harness/sweep/merge.h"
#include "harness/sweep/results_folder.h"
#include "harness/sweep/trial_file.h"

namespace heaphammer {
namespace {

// Another report may be at work in the folder. It writes the same names, so only others are removed, and a file that
// it has removed first is no error.
void WriteFigures(const std::map<std::string, std::string>& figures, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (const auto& [name, svg] : figures) ReplaceFile(folder / name, svg);
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder)) {
    if (file.extension() != ".svg" || figures.contains(file.filename())) continue;
    if (IsOurFigure(ReadWholeFile(file))) std::filesystem::remove(file);
  }
}

}  // namespace

std::vector<Report> Publish(std::span<const Results> all, const std::filesystem::path& folder) {
  std::vector<Report> reports = MakeReports(all);
  for (Report& report : reports) report.has_page = true;
  WriteFigures(DrawFigures(reports), folder / kFiguresFolder);
  ReplaceFile(folder / kReportFile, RenderHtml(reports));
  ReplaceFile(folder / kCsvFile, RenderCsv(all));
  fmt::print(stderr, "heaphammer: wrote {}\n", (folder / kReportFile).string());
  return reports;
}

void ReportOn(std::span<const std::filesystem::path> folders, const std::filesystem::path& out) {
  const std::vector<Results> all = MergeFolders(folders);
  const auto is_out = [&](const auto& folder) { return std::filesystem::equivalent(folder, out); };
  if (std::filesystem::exists(out / kTrialsFile) && std::ranges::none_of(folders, is_out)) {
    throw std::invalid_argument(fmt::format("{} holds another sweep; choose another --out", out.string()));
  }
  const bool occupied = std::filesystem::exists(out / kReportFile) || std::filesystem::exists(out / kCsvFile);
  if (occupied && !std::filesystem::exists(out / kTrialsFile) && !IsOurPage(ReadWholeFile(out / kReportFile))) {
    throw std::invalid_argument(fmt::format("{} holds a {} or {} of unknown origin; choose another --out", out.string(),
                                            kReportFile, kCsvFile));
  }
  try {
    std::filesystem::create_directories(out);
    fmt::print("{}", RenderAnswers(Publish(all, out)));
  } catch (const std::system_error& error) {
    throw std::invalid_argument(
        fmt::format("cannot write the report in {}: {}; choose another --out", out.string(), error.code().message()));
  }
}

}  // namespace heaphammer
