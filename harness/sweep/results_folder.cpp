#include "harness/sweep/results_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "harness/measure/machine.h"
#include "harness/sweep/text.h"

namespace heaphammer {
namespace {

constexpr const char* kManifestFile = "sweep.json";
constexpr const char* kTrialsFile = "trials.jsonl";
constexpr const char* kReportFile = "report.html";
constexpr int kManifestFormat = 1;

FileDescriptor OpenLocked(const std::filesystem::path& path) {
  try {
    std::filesystem::create_directories(path);
    FileDescriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open");
    CheckCall(access(path.c_str(), W_OK), "access");
    CheckCall(flock(folder.get(), LOCK_EX | LOCK_NB), "flock");
    return folder;
  } catch (const std::system_error& error) {
    const bool in_use = error.code() == std::errc::operation_would_block;
    throw std::invalid_argument(fmt::format("cannot keep results in {}: {}; choose another --out", path.string(),
                                            in_use ? "another sweep is writing there" : error.code().message()));
  }
}

void WriteDurably(const std::filesystem::path& path, int mode, std::string_view text) {
  const std::string what = "cannot write " + path.string();
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666), what);
  while (!text.empty()) text.remove_prefix(CheckCall(write(file.get(), text.data(), text.size()), what));
  CheckCall(fdatasync(file.get()), what);
}

// What a folder with manifest `theirs` holds, said to someone who came with `ours`.
std::string DescribeOther(const nlohmann::json& theirs, const nlohmann::json& ours) {
  if (!theirs.is_object() || theirs.value("plan", nlohmann::json()) != ours["plan"]) return "a different sweep";
  const nlohmann::json conditions = theirs.value("conditions", nlohmann::json::object());
  for (const auto& [name, value] : ours["conditions"].items()) {
    if (conditions.contains(name) && conditions[name] != value) {
      return fmt::format("this sweep under other conditions ({} was {}, and is {})", name, conditions[name].dump(),
                         value.dump());
    }
  }
  return "this sweep from another release";
}

}  // namespace

std::string Manifest(std::span<const TrialSpec> plan, const Conditions& conditions) {
  std::string fingerprint;
  for (const TrialSpec& spec : plan) fingerprint = Fingerprint(fingerprint.append(FormatTrial({spec})));
  const nlohmann::json manifest = {
      {"format", kManifestFormat}, {"plan", fingerprint}, {"trials", plan.size()}, {"conditions", conditions}};
  return manifest.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

ResultsFolder::ResultsFolder(const std::filesystem::path& path, const std::string& manifest)
    : path_(path), folder_(OpenLocked(path)) {
  Claim(manifest);
  Load();
}

void ResultsFolder::Append(const Trial& trial) {
  WriteDurably(path_ / kTrialsFile, O_APPEND, FormatTrial(trial) + "\n");
}

std::filesystem::path ResultsFolder::WriteReport(std::string_view html) const {
  Replace(kReportFile, html);
  return path_ / kReportFile;
}

void ResultsFolder::Claim(const std::string& manifest) const {
  const auto refuse = [&](std::string_view holding) {
    return std::invalid_argument(fmt::format("{} holds {}; choose another --out", path_.string(), holding));
  };
  if (std::filesystem::exists(path_ / kManifestFile)) {
    const auto theirs =
        nlohmann::json::parse(ReadWholeFile(path_ / kManifestFile), nullptr, /*allow_exceptions=*/false);
    const auto ours = nlohmann::json::parse(manifest);
    if (theirs != ours) throw refuse(DescribeOther(theirs, ours));
    return;
  }
  for (const char* name : {kTrialsFile, kReportFile}) {
    if (std::filesystem::exists(path_ / name)) throw refuse(fmt::format("a {} of unknown origin", name));
  }
  Replace(kManifestFile, manifest);
}

void ResultsFolder::Load() {
  const std::filesystem::path file = path_ / kTrialsFile;
  const std::string text = ReadWholeFile(file);
  std::size_t begin = 0;
  for (std::size_t line = 1, end = 0; (end = text.find('\n', begin)) != std::string::npos; ++line, begin = end + 1) {
    try {
      const std::string entry = Trimmed(text.substr(begin, end - begin));
      if (!entry.empty()) stored_.push_back(ParseTrial(entry));
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(
          fmt::format("{}:{}: {}; delete that line to run its trial again", file.string(), line, error.what()));
    }
  }
  // What follows the last newline is a line that a kill or a full disk cut short. Its trial runs again.
  if (text.empty() || begin < text.size()) Replace(kTrialsFile, std::string_view(text).substr(0, begin));
}

void ResultsFolder::Replace(const char* name, std::string_view text) const {
  const std::filesystem::path draft = path_ / fmt::format(".{}.draft", name);
  WriteDurably(draft, O_TRUNC, text);
  std::filesystem::rename(draft, path_ / name);
  CheckCall(fsync(folder_.get()), "cannot write " + path_.string());
}

}  // namespace heaphammer
