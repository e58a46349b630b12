#include "harness/check/driver/binary_check.h"

#include <csignal>
#include <cstring>
#include <map>
#include <mutex>

#include "allocators/platform/range.h"
#include "harness/check/driver/lanes.h"
#include "harness/check/driver/places.h"
#include "harness/check/driver/token.h"
#include "harness/check/model/codec.h"
#include "harness/check/model/random.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"

namespace heaphammer::check {
namespace {

using Method = BinaryCase::Method;

constexpr std::chrono::seconds kTrialTimeout{60};
// For --schedules, a trial counts as this many.
constexpr std::uint64_t kSchedulesPerTrial = 10'000;
constexpr std::uint64_t kFewestTrials = 6;

// Mallocs change their ways at each of these scales.
constexpr std::array<std::uint64_t, 8> kTrialSizes = {1024, 64, 300 * kKiB, 8 * kKiB, 256, 40 * kKiB, 16, 2 * kMiB};

BinaryCase NthTrial(unsigned index, std::uint64_t seed) {
  Random random(Mix(seed) + index);
  const unsigned round = index / 3;
  std::uint64_t bytes = kTrialSizes[round % kTrialSizes.size()];
  if (round >= kTrialSizes.size()) bytes = AlignUp(random.Between(bytes / 4, bytes), 8);
  const auto method = static_cast<Method>(index % 3);
  // A small region runs out, and a large one lasts through a trial.
  const bool is_small = method == Method::kStress && round % 2 == 1;
  return {method, bytes, is_small ? kPageBytes * random.Scaled(8) : 256 * kMiB, random.Below(1 << 20)};
}

class BinaryCheck {
 public:
  BinaryCheck(const Request& request, const std::filesystem::path& library) : request_(request), library_(library) {
    const std::string symbols = RunLlvmTool("llvm-nm", {"--dynamic", "--defined-only", "--just-symbol-name", library},
                                            request.subject + " is not a shared library");
    is_plugin_ = ("\n" + symbols).find("\nhh_create\n") != std::string::npos;
    if (!is_plugin_ && library.string().find_first_of(" :") != std::string::npos) {
      throw std::invalid_argument(request.subject + ": a malloc cannot be preloaded from a path with a space or colon");
    }
  }

  Verdict Run() {
    try {
      request_.replay ? Replay() : Search();
    } catch (const Inconclusive& reason) {
      verdict_.exercised = false;
      verdict_.notes.emplace_back(reason.what());
    }
    return verdict_;
  }

 private:
  bool HasTime() const { return std::chrono::steady_clock::now() < deadline_; }

  BinaryAnswer Ask(const BinaryCase& trial) const {
    const ProcessResult result =
        RunProcess({.arguments = {LibexecPath("check-binary"), Encode(BinaryJob{library_, is_plugin_, trial})},
                    .environment = {{"LD_PRELOAD", is_plugin_ ? "" : library_.string()}},
                    .timeout = kTrialTimeout});
    if (result.ok() && !result.output.empty()) return Decode<BinaryAnswer>(result.output);
    const bool is_checkers = result.exit_code == static_cast<int>(ExitStatus::kBadInput) ||
                             result.exit_code == static_cast<int>(ExitStatus::kInconclusive);
    if (result.timed_out || result.signal == SIGKILL || (is_checkers && !result.errors.empty()))
      ThrowChildError(result, request_.subject);
    std::string message = result.signal != 0 ? fmt::format("the process gets SIG{}", sigabbrev_np(result.signal))
                                             : fmt::format("the process exits with status {}", result.exit_code);
    if (!result.errors.empty()) message += ": " + result.errors.substr(0, result.errors.find('\n'));
    return {.finding = Finding{Fault::kCrash, message}};
  }

  void Publish(const BinaryCase& trial, const Finding& finding) {
    verdict_.findings.push_back(
        {finding.fault, finding.message, ToToken(trial), DrawInterleaving(library_, finding.rows)});
  }

  // Real threads do not repeat exactly, so a trial is run until its fault recurs.
  void Replay() {
    const BinaryCase trial = ParseBinaryToken(*request_.replay);
    do {
      if (const BinaryAnswer answer = Ask(trial); answer.finding) {
        verdict_.exercised = true;
        verdict_.notes.emplace_back("only the token's trial was run");
        return Publish(trial, *answer.finding);
      }
    } while (HasTime());
    throw Inconclusive("the token's fault did not recur within the budget");
  }

  void Search() {
    std::mutex mutex;
    BinaryAnswer total;
    std::uint64_t trials = 0;
    std::map<unsigned, Finding> blocking, unsafe;
    // A trial keeps two threads busy, though seldom both at once.
    RunLanes(Cores(), [&](unsigned index) {
      if (request_.schedules != 0 ? index >= std::max(kFewestTrials, request_.schedules / kSchedulesPerTrial)
                                  : index >= kFewestTrials && !HasTime()) {
        return false;
      }
      const BinaryCase trial = NthTrial(index, request_.seed);
      std::unique_lock lock(mutex);
      if (!unsafe.empty()) return false;
      if (!blocking.empty() && trial.method == Method::kLocks) return true;
      lock.unlock();
      const BinaryAnswer answer = Ask(trial);
      lock.lock();
      ++trials;
      total = {{}, total.served + answer.served, total.steps + answer.steps, total.stops + answer.stops};
      if (answer.finding) (IsOfProgress(answer.finding->fault) ? blocking : unsafe)[index] = *answer.finding;
      return true;
    });

    // Of unsafe trials, one that was single-stepped replays best.
    const auto& found = unsafe.empty() ? blocking : unsafe;
    const auto best = std::ranges::min_element(
        found, {}, [&](const auto& entry) { return NthTrial(entry.first, request_.seed).method; });
    if (best != found.end()) Publish(NthTrial(best->first, request_.seed), best->second);
    verdict_.exercised = total.served > 0;
    verdict_.schedules = total.stops;
    verdict_.notes.push_back(
        fmt::format("{} trials: {} blocks checked, {} instructions stepped, a thread stopped {} times; seed {}", trials,
                    total.served, total.steps, total.stops, request_.seed));
    verdict_.notes.emplace_back(
        "a binary is not checked for races or leaks, and cannot be shown lock-free: that takes its source");
  }

  const Request& request_;
  const std::filesystem::path library_;
  // A trial that has begun is let finish, so the last one starts early.
  const std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + request_.budget * 4 / 5;
  bool is_plugin_ = false;
  Verdict verdict_;
};

}  // namespace

Verdict CheckBinary(const Request& request, const std::filesystem::path& library) {
  return BinaryCheck(request, library).Run();
}

}  // namespace heaphammer::check
