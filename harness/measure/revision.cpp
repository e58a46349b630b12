#include "harness/measure/revision.h"

#include <fmt/core.h>

#include <sstream>
#include <stdexcept>

#include "harness/support/compile_cache.h"
#include "harness/support/process.h"

namespace heaphammer {
namespace {

using Path = std::filesystem::path;

// Returns git's output, without its last newline.
std::string Git(const Path& folder, std::vector<std::string> words, std::string_view failure, const Path& index = {}) {
  words.insert(words.begin(), {"git", "-C", folder});
  Command command = {.arguments = std::move(words)};
  if (!index.empty()) command.environment["GIT_INDEX_FILE"] = index;
  ProcessResult result = RunProcess(command);
  if (!result.ok()) {
    const std::string why = result.errors.substr(0, result.errors.find('\n'));
    throw std::invalid_argument(why.empty() ? std::string(failure) : fmt::format("{} ({})", failure, why));
  }
  if (result.output.ends_with('\n')) result.output.pop_back();
  return result.output;
}

// Through an index of its own, since `git archive` would leave out or rewrite what attributes tell it to.
void CopyTree(const Path& work_tree, const std::string& commit, const Path& copy, const std::string& label) {
  const std::string failure = fmt::format("{}: cannot copy commit {:.12} of {}", label, commit, work_tree.string());
  const Path index = copy.string() + ".heaphammer-index";
  std::filesystem::create_directories(copy);
  Git(work_tree, {"read-tree", commit}, failure, index);
  Git(work_tree, {"checkout-index", "--all", fmt::format("--prefix={}/", copy.string())}, failure, index);
  std::filesystem::remove(index);

  std::istringstream entries(Git(work_tree, {"ls-tree", "-r", "-z", commit}, failure));
  constexpr std::string_view kSubmodule = "160000 commit ";
  for (std::string entry; std::getline(entries, entry, '\0');) {
    if (!entry.starts_with(kSubmodule)) continue;
    const std::size_t tab = entry.find('\t');
    const Path inner = entry.substr(tab + 1);
    // One that is not checked out stays empty, as it is for a build of the work tree.
    if (!std::filesystem::exists(work_tree / inner / ".git")) continue;
    CopyTree(work_tree / inner, entry.substr(kSubmodule.size(), tab - kSubmodule.size()), copy / inner, label);
  }
}

}  // namespace

Revision::Revision(const Path& file, const std::string& name) : label_(fmt::format("{}@{}", file.string(), name)) {
  const Path parent = std::filesystem::weakly_canonical(std::filesystem::absolute(file).parent_path());
  Path folder = parent;
  while (!std::filesystem::is_directory(folder)) folder = folder.parent_path();
  work_tree_ = Git(folder, {"rev-parse", "--show-toplevel"}, label_ + ": the file is in no git work tree");
  commit_ = Git(folder, {"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"},
                fmt::format("{}: {} has no revision '{}'; a shallow clone may have to fetch it", label_,
                            work_tree_.string(), name));
  // Which submodules are checked out decides what the copy holds.
  const bool has_submodules = std::filesystem::exists(work_tree_ / ".gitmodules");
  const std::string key =
      commit_ + (has_submodules ? Git(work_tree_, {"submodule", "status", "--recursive"}, label_) : "");
  copy_ = CachedFile(key, ".tree", [&](const Path& draft) { CopyTree(work_tree_, commit_, draft, label_); });
  const Path relative = (parent / file.filename()).lexically_relative(work_tree_);
  file_ = copy_ / relative;
  if (!std::filesystem::is_regular_file(file_)) {
    throw std::invalid_argument(fmt::format("{}: that revision has no file {}", label_, relative.string()));
  }
  if (!InCopy(file_).empty()) throw std::invalid_argument(label_ + ": the file is a link into the work tree");
}

Path Revision::InCopy(const Path& path) const {
  std::error_code unusable;
  const Path relative =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path), unusable).lexically_relative(work_tree_);
  if (relative.empty() || *relative.begin() == "..") return {};
  return std::filesystem::exists(copy_ / relative, unusable) ? copy_ / relative : Path();
}

std::string Revision::Redirect(const std::string& flag) const {
  for (const std::string_view option : {"-I", "-L", "-iquote", "-isystem", "-idirafter", "-include", "-imacros", ""}) {
    if (!flag.starts_with(option) || flag.size() == option.size()) continue;
    const Path copied = InCopy(flag.substr(option.size()));
    if (!copied.empty()) return std::string(option) + copied.string();
  }
  return flag;
}

void Revision::RequireOwnHeaders(const std::vector<std::string>& flags) const {
  std::vector<std::string> words = CompilerFor(file_);
  words.insert(words.end(), {file_, "-fsyntax-only", "-H", "-w", "-Qunused-arguments"});
  words.insert(words.end(), flags.begin(), flags.end());
  // Each header is a line of dots, a space and its path. An error is left for the real compilation to report.
  std::istringstream lines(RunProcess({.arguments = words}).errors);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('.')) continue;
    const std::string header = line.substr(line.find(' ') + 1);
    if (InCopy(header).empty()) continue;
    throw std::invalid_argument(
        fmt::format("{} would include {} from the work tree, and not from that revision; include it by a relative "
                    "path, or through -I in a --define",
                    label_, header));
  }
}

}  // namespace heaphammer
