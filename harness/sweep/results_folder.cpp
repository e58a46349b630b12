#include "harness/sweep/results_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "harness/measure/machine.h"
#include "harness/support/json_text.h"
#include "harness/sweep/trial_file.h"

namespace heaphammer {
namespace {

constexpr int kManifestFormat = 1;
// A file, since NFS locks only what is open for writing.
constexpr const char* kLockFile = ".lock";

std::invalid_argument Refusal(const std::filesystem::path& path, std::string_view why) {
  return std::invalid_argument(fmt::format("cannot keep results in {}: {}; choose another --out", path.string(), why));
}

// Says how the folder's manifest, `theirs`, differs from this sweep's.
std::string DescribeOther(const Manifest& theirs, const Manifest& ours) {
  if (theirs.plan != ours.plan) return "a different sweep";
  if (theirs.shard != ours.shard) {
    return fmt::format("shard {}/{} of this sweep", theirs.shard.index, theirs.shard.count);
  }
  Conditions all = ours.conditions;
  all.insert(theirs.conditions.begin(), theirs.conditions.end());
  for (const auto& condition : all) {
    const auto in = [&](const Manifest& manifest) {
      const auto found = manifest.conditions.find(condition.first);
      return found == manifest.conditions.end() ? "absent" : fmt::format(R"("{}")", found->second);
    };
    if (in(theirs) != in(ours))
      return fmt::format("this sweep under other conditions ({} was {}, and is {})", condition.first, in(theirs),
                         in(ours));
  }
  return "this sweep from another release";
}

void RequireFreeOrOurs(const std::filesystem::path& path, const Manifest& ours) {
  // A sweep writes its manifest before these files. Looking for them first means that a sweep which is just starting is
  // never seen with results and no manifest.
  std::string stray;
  for (const char* name : {kTrialsFile, kProbesFile, kReportFile, kCsvFile}) {
    if (std::filesystem::exists(path / name)) stray = name;
  }
  if (std::filesystem::exists(path / kManifestFile)) {
    const Manifest theirs = Manifest::Read(path / kManifestFile);
    if (theirs.Text() != ours.Text()) throw Refusal(path, "it holds " + DescribeOther(theirs, ours));
  } else if (!stray.empty()) {
    throw Refusal(path, fmt::format("it holds a {} of unknown origin", stray));
  }
}

auto AsRefusal(const std::filesystem::path& path, auto work) {
  try {
    return work();
  } catch (const std::system_error& error) {
    const bool in_use = error.code() == std::errc::operation_would_block;
    throw Refusal(path, in_use ? "another sweep is writing there" : error.code().message());
  }
}

FileDescriptor Lock(const std::filesystem::path& path) {
  FileDescriptor lock(open((path / kLockFile).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666), "open");
  CheckCall(flock(lock.get(), LOCK_EX | LOCK_NB), "flock");
  return lock;
}

FileDescriptor Claim(const std::filesystem::path& path, const Manifest& manifest) {
  return AsRefusal(path, [&] {
    std::filesystem::create_directories(path);
    RequireFreeOrOurs(path, manifest);
    FileDescriptor lock = Lock(path);
    RequireFreeOrOurs(path, manifest);  // Another sweep may have come and gone before the lock was ours.
    if (!std::filesystem::exists(path / kManifestFile)) ReplaceFile(path / kManifestFile, manifest.Text());
    return lock;
  });
}

}  // namespace

Manifest Manifest::Of(const Plan& whole, Shard shard, const Conditions& conditions) {
  std::string fingerprint = std::to_string(whole.repeats);
  const auto add = [&](const TrialSpec& spec) { fingerprint = Fingerprint(fingerprint + FormatTrial({spec})); };
  for (const Case& test : whole.cases) add({test, whole.contenders.front()});
  for (const Contender& contender : whole.contenders) add({whole.cases.front(), contender});
  return {fingerprint, ShardOf(whole, shard).trials(), shard, conditions};
}

Manifest Manifest::Read(const std::filesystem::path& file) {
  try {
    const auto object = ParseJson<nlohmann::json>(ReadWholeFile(file));
    if (object.at("format") != kManifestFormat) {
      throw std::invalid_argument(fmt::format("{} has format {}; this release reads {}", file.string(),
                                              object.at("format").dump(), kManifestFormat));
    }
    return {object.at("plan"), object.at("trials"), ParseShard(object.value("shard", "1/1")), object.at("conditions")};
  } catch (const nlohmann::json::exception& error) {
    throw std::invalid_argument(fmt::format("{} does not describe a sweep: {}", file.string(), error.what()));
  }
}

std::string Manifest::Text() const {
  const nlohmann::json object = {{"format", kManifestFormat},
                                 {"plan", plan},
                                 {"trials", trials},
                                 {"shard", fmt::format("{}/{}", shard.index, shard.count)},
                                 {"conditions", conditions}};
  return DumpJson(object, 2) + "\n";
}

void ResultsFolder::RequireUsable(const std::filesystem::path& path, const Manifest& manifest) {
  AsRefusal(path, [&] {
    std::filesystem::path nearest = std::filesystem::absolute(path);
    while (!std::filesystem::exists(nearest)) nearest = nearest.parent_path();
    CheckCall(access((nearest / ".").c_str(), W_OK), "access");
    RequireFreeOrOurs(path, manifest);
    if (std::filesystem::exists(path / kLockFile)) Lock(path);
    ReadTrials(path / kTrialsFile);
    ReadTrials(path / kProbesFile);
  });
}

ResultsFolder::ResultsFolder(const std::filesystem::path& path, const Manifest& manifest)
    : path_(path), lock_(Claim(path, manifest)) {}

}  // namespace heaphammer
