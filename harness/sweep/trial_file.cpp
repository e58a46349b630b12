#include "harness/sweep/trial_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <random>
#include <stdexcept>

#include "allocators/platform/threads.h"
#include "harness/measure/machine.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer {
namespace {

constexpr std::size_t kFewestLinesForAThread = 1000;

void WriteDurably(const std::filesystem::path& path, int mode, std::string_view text) {
  const std::string what = "cannot write " + path.string();
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666), what);
  while (!text.empty()) text.remove_prefix(CheckCall(write(file.get(), text.data(), text.size()), what));
  CheckCall(fdatasync(file.get()), what);
}

void SyncFolderOf(const std::filesystem::path& file) {
  const std::string what = "cannot write " + file.string();
  const FileDescriptor folder(open(file.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), what);
  CheckCall(fsync(folder.get()), what);
}

// No part of a trial's line short of the whole is JSON.
bool IsTrial(std::string_view line) {
  try {
    ParseTrial(line);
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

struct NumberedLine {
  std::size_t number;
  std::string text;
};

std::vector<NumberedLine> WholeLines(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream && std::filesystem::exists(file)) throw std::invalid_argument("cannot read " + file.string());
  std::vector<NumberedLine> lines;
  std::string text;
  for (std::size_t number = 1; std::getline(stream, text) && (!stream.eof() || IsTrial(text)); ++number) {
    if (text.find_first_not_of(" \t\r") != std::string::npos) lines.push_back({number, text});
  }
  return lines;
}

}  // namespace

std::vector<Trial> ReadTrials(const std::filesystem::path& file) {
  const std::vector<NumberedLine> lines = WholeLines(file);
  std::vector<Trial> trials(lines.size());
  const auto parse = [&](std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; ++at) {
      try {
        trials[at] = ParseTrial(lines[at].text);
      } catch (const std::invalid_argument& error) {
        throw std::invalid_argument(fmt::format("{}:{}: {}; delete that line, and its sweep will run the trial again",
                                                file.string(), lines[at].number, error.what()));
      }
    }
  };
  // Not oneTBB's threads, which would stay behind while trials are timed.
  const std::size_t parts = std::clamp<std::size_t>(lines.size() / kFewestLinesForAThread, 1, UsableCores());
  std::vector<std::future<void>> parsed(parts);
  for (std::size_t part = 0; part < parts; ++part) {
    parsed[part] =
        std::async(std::launch::async, parse, lines.size() * part / parts, lines.size() * (part + 1) / parts);
  }
  for (std::future<void>& part : parsed) part.get();
  return trials;
}

void PrepareToAppend(const std::filesystem::path& file) {
  WriteDurably(file, O_APPEND, "");
  SyncFolderOf(file);
  const std::string text = ReadWholeFile(file);
  const std::size_t whole_bytes = text.rfind('\n') + 1;
  if (whole_bytes == text.size()) return;
  if (IsTrial(std::string_view(text).substr(whole_bytes))) return WriteDurably(file, O_APPEND, "\n");
  std::filesystem::resize_file(file, whole_bytes);
}

void AppendTrial(const std::filesystem::path& file, const Trial& trial) {
  WriteDurably(file, O_APPEND, FormatTrial(trial) + "\n");
}

void ReplaceTrials(const std::filesystem::path& file, const std::vector<Trial>& trials) {
  std::string text;
  for (const Trial& trial : trials) text += FormatTrial(trial) + "\n";
  ReplaceFile(file, text);
}

void ReplaceFile(const std::filesystem::path& file, std::string_view text) {
  const std::filesystem::path draft = file.parent_path() / fmt::format(".{:08x}.draft", std::random_device()());
  try {
    WriteDurably(draft, O_TRUNC, text);
  } catch (const std::system_error& error) {
    unlink(draft.c_str());
    throw std::system_error(error.code(), "cannot write " + file.string());
  }
  std::filesystem::rename(draft, file);
  SyncFolderOf(file);
}

}  // namespace heaphammer
