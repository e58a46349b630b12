#include "harness/sweep/merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <tuple>

#include "harness/report/wording.h"
#include "harness/sweep/origin.h"
#include "harness/sweep/results_folder.h"
#include "harness/sweep/trial_file.h"

namespace heaphammer {
namespace {

using Path = std::filesystem::path;

bool HoldsTrials(const Path& folder) {
  std::error_code absent;
  return std::filesystem::exists(folder / kTrialsFile, absent);
}

std::vector<Path> FoldersWithTrials(std::span<const Path> given) {
  std::vector<Path> found;
  for (const Path& folder : given) {
    std::set<Path> inside;
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
      if (HoldsTrials(entry)) inside.insert(entry);
    }
    if (HoldsTrials(folder)) inside = {folder};
    if (inside.empty()) {
      throw std::invalid_argument(fmt::format("{}: {}; give the folder that a sweep wrote", folder.string(),
                                              unreadable ? unreadable.message() : "no trials.jsonl there"));
    }
    found.insert(found.end(), inside.begin(), inside.end());
  }
  return found;
}

bool Agree(const Conditions& ours, const Conditions& theirs) {
  return std::ranges::all_of(ours, [&](const auto& condition) {
    const auto other = theirs.find(condition.first);
    return other == theirs.end() || other->second == condition.second;
  });
}

class Merger {
 public:
  void Add(const Path& folder) {
    std::optional<Manifest> manifest;
    if (std::filesystem::exists(folder / kManifestFile)) manifest = Manifest::Read(folder / kManifestFile);
    std::vector<Trial> trials = ReadTrials(folder / kTrialsFile);
    if (manifest) NoteProgress(folder, *manifest, trials.size());

    std::map<std::pair<std::string, std::string>, std::size_t> parts;  // By machine and build.
    const auto part_of = [&](const Trial& trial) -> Results& {
      const Origin origin = trial.origin.value_or(Origin{});
      const auto [part, is_new] = parts.try_emplace({origin.machine, origin.build});
      if (is_new) part->second = Join(ConditionsOf(folder, manifest, origin));
      return all_[part->second];
    };
    std::map<Job, int> first_rounds;
    for (Trial& trial : trials) {
      if (IsCopy(trial)) continue;
      int& rounds = rounds_[trial.spec.test.job];
      trial.spec.repeat += first_rounds.try_emplace(trial.spec.test.job, rounds).first->second;
      rounds = std::max(rounds, trial.spec.repeat + 1);
      part_of(trial).trials.push_back(std::move(trial));
    }
    for (Trial& probe : ReadTrials(folder / kProbesFile)) part_of(probe).probes.push_back(std::move(probe));
  }

  std::vector<Results> Finish() && {
    std::erase_if(all_, [](const Results& results) { return results.trials.empty(); });
    if (all_.empty()) throw std::invalid_argument("no trial has finished there yet");
    for (const auto& [sweep, present] : shards_) {
      if (std::ssize(present) == sweep.second) continue;
      notes_.push_back(
          fmt::format("Of {}, these results hold only {}.", Counted(sweep.second, "shard"), fmt::join(present, ", ")));
    }
    all_.front().notes = notes_;
    return std::move(all_);
  }

 private:
  void NoteProgress(const Path& folder, const Manifest& manifest, std::size_t trials) {
    shards_[{manifest.plan, manifest.shard.count}].insert(manifest.shard.index);
    if (trials >= manifest.trials) return;
    notes_.push_back(fmt::format("{} holds {} of its {} planned trials.", folder.string(), trials, manifest.trials));
  }

  // A trial that the manifest does not describe was pasted in, and has only what its own line says.
  static Conditions ConditionsOf(const Path& folder, const std::optional<Manifest>& manifest, const Origin& origin) {
    if (manifest) {
      const Origin described = OriginOf(manifest->conditions);
      if (origin.machine.empty() || (origin.machine == described.machine && origin.build == described.build)) {
        return manifest->conditions;
      }
    }
    return {{"processor", origin.machine.empty() ? "unknown, in " + folder.string() : origin.machine},
            {"build", origin.build}};
  }

  std::size_t Join(const Conditions& conditions) {
    auto like = std::ranges::find_if(all_, [&](const Results& other) { return Agree(conditions, other.conditions); });
    if (like == all_.end()) like = all_.emplace(all_.end());
    like->conditions.insert(conditions.begin(), conditions.end());
    return like - all_.begin();
  }

  // Two real runs never take the same time to the nanosecond.
  bool IsCopy(const Trial& trial) {
    const Origin origin = trial.origin.value_or(Origin{});
    const double seconds = trial.measured ? trial.measured->seconds : origin.wall_seconds;
    return !seen_.emplace(seconds, origin.machine, origin.build, trial.spec).second;
  }

  std::vector<Results> all_;
  std::set<std::tuple<double, std::string, std::string, TrialSpec>> seen_;
  std::map<Job, int> rounds_;
  std::map<std::pair<std::string, int>, std::set<int>> shards_;  // By plan and number of shards.
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<Results> MergeFolders(std::span<const Path> folders) {
  Merger merger;
  for (const Path& folder : FoldersWithTrials(folders)) merger.Add(folder);
  return std::move(merger).Finish();
}

}  // namespace heaphammer
