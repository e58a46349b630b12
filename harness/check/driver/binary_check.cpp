#include "harness/check/driver/binary_check.h"

#include <csignal>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "harness/check/contract/malloc_call.h"
#include "harness/check/driver/binary_plan.h"
#include "harness/check/driver/children.h"
#include "harness/check/driver/places.h"
#include "harness/check/driver/token.h"
#include "harness/check/model/codec.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"

namespace heaphammer::check {
namespace {

using Method = BinaryCase::Method;

constexpr std::chrono::seconds kTrialTimeout{90};
// For --schedules, a pass counts as this many.
constexpr std::uint64_t kSchedulesPerPass = 60'000;
// A trial needs this much for its ledger, though it touches little of it.
constexpr std::uint64_t kReservedBytes = kAddressSpaceBytes / 4;

// Under such a limit a malloc may crash as it starts, before the trial can say why.
void RequireAddressSpace() {
  for (const auto& [resource, option] : {std::pair(RLIMIT_AS, 'v'), {RLIMIT_DATA, 'd'}}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur < kReservedBytes) {
      throw Inconclusive(fmt::format("a trial reserves terabytes of addresses; run `ulimit -{} unlimited`", option));
    }
  }
}

// In most trials, the call in which a fault shows is a matter of chance. A finding must have the same function for
// every seed if it is to be accepted, so such a fault is put down to malloc, and blocking to malloc or free.
EntryPoint FunctionAtFault(const BinaryCase& trial, const BinaryFinding& finding) {
  const auto function = static_cast<EntryPoint>(finding.entry_point);
  if (trial.method == Method::kEdges || finding.fault == Fault::kContract || finding.fault == Fault::kMisaligned)
    return function;
  return IsOfProgress(finding.fault) && ReleasersOf(function) == 0 ? EntryPoint::kFree : EntryPoint::kMalloc;
}

// Runs trials of one library, each in a process of its own. Any thread may do so.
class TrialRunner {
 public:
  TrialRunner(const Request& request, const std::filesystem::path& library) : request_(request), library_(library) {
    const std::string symbols =
        "\n" + RunLlvmTool("llvm-nm", {"--dynamic", "--defined-only", "--just-symbol-name", library},
                           request.subject + " is not a shared library");
    const auto exports = [&](const std::string& name) {
      return symbols.find("\n" + name + "\n") != std::string::npos ||
             symbols.find("\n" + name + "@") != std::string::npos;
    };
    is_plugin_ = request.prefix.empty() && exports("hh_create");
    const auto list = [&](const auto& names, const std::string& prefix) {
      for (const std::string_view name : names) {
        if (exports(prefix + std::string(name))) entry_points_.push_back(prefix + std::string(name));
      }
    };
    is_plugin_ ? list(kPluginEntryPoints, "") : list(kMallocEntryPoints, request.prefix);
    if (is_plugin_) return;
    if (!exports(request.prefix + "malloc")) {
      throw std::invalid_argument(
          request.prefix.empty()
              ? request.subject +
                    ": exports neither hh_create nor a malloc; for a name like je_malloc, give --prefix je_"
              : fmt::format("{}: exports no {}malloc, which --prefix asks for", request.subject, request.prefix));
    }
    if (library.string().find_first_of(" :") != std::string::npos) {
      throw std::invalid_argument(request.subject + ": a malloc cannot be preloaded from a path with a space or colon");
    }
  }

  bool is_plugin() const { return is_plugin_; }
  const std::vector<std::string>& entry_points() const { return entry_points_; }

  // Throws Inconclusive if the machine is what stops the trial.
  BinaryAnswer Run(const BinaryCase& trial) const {
    const ProcessResult result = RunProcess(
        {.arguments = {LibexecPath("check-binary"), Encode(BinaryJob{library_, request_.prefix, is_plugin_, trial})},
         .environment = {{"LD_PRELOAD", is_plugin_ ? "" : library_.string()}},
         .timeout = kTrialTimeout});
    BinaryAnswer answer =
        result.ok() && !result.output.empty() ? Decode<BinaryAnswer>(result.output) : AnswerForDeath(result);
    if (answer.finding && answer.finding->fault == Fault::kCrash && !result.errors.empty()) {
      answer.finding->message += ": " + result.errors.substr(0, result.errors.find('\n'));
    }
    return answer;
  }

  ReportedFinding Report(const BinaryCase& trial, const BinaryFinding& finding) const {
    ReportedFinding reported = {finding.fault, finding.message, ToToken(trial),
                                DrawInterleaving(library_, finding.rows)};
    const EntryPoint function = FunctionAtFault(trial, finding);
    if (is_plugin_) {
      reported.function = function == EntryPoint::kFree ? "hh_release" : "hh_allocate";
    } else {
      reported.function = (IsOperator(function) ? "" : request_.prefix) + std::string(NameOf(function));
    }
    return reported;
  }

 private:
  BinaryAnswer AnswerForDeath(const ProcessResult& result) const {
    constexpr int kCannotStart = 127;
    if (result.exit_code == kCannotStart && !result.errors.empty()) {
      throw std::invalid_argument(fmt::format("{} cannot be loaded: {}", request_.subject, result.errors));
    }
    // Only these endings are not the library's doing.
    const bool is_reported =
        !result.errors.empty() && (result.exit_code == static_cast<int>(ExitStatus::kBadInput) ||
                                   result.exit_code == static_cast<int>(ExitStatus::kInconclusive));
    if (is_reported || result.timed_out || result.signal == SIGXCPU || result.signal == SIGKILL) {
      ThrowChildError(result, request_.subject);
    }
    return {BinaryFinding{.message = result.signal != 0
                                         ? fmt::format("the process gets SIG{}", sigabbrev_np(result.signal))
                                         : fmt::format("the process exits with status {}", result.exit_code)}};
  }

  const Request& request_;
  const std::filesystem::path library_;
  bool is_plugin_ = false;
  std::vector<std::string> entry_points_;
};

class BinaryCheck {
 public:
  BinaryCheck(const Request& request, const std::filesystem::path& library)
      : request_(request), runner_(request, library) {}

  Verdict Run() {
    verdict_.subject = Verdict::Subject::kBinary;
    verdict_.entry_points = runner_.entry_points();
    TolerateLimits([&] {
      RequireAddressSpace();
      request_.replay ? Replay() : Search();
    });
    verdict_.notes.insert(verdict_.notes.begin(), limits_.begin(), limits_.end());
    return verdict_;
  }

 private:
  struct Witness {
    BinaryCase trial;
    BinaryFinding finding;
  };

  bool HasTime() const { return std::chrono::steady_clock::now() < deadline_; }

  // A limit of the machine leaves the check incomplete, and is never held against the subject.
  template <class Work>
  void TolerateLimits(Work work) {
    std::string reason;
    try {
      return work();
    } catch (...) {
      reason = ExplainLimit(std::current_exception());
    }
    const std::lock_guard lock(mutex_);
    verdict_.is_cut_short = true;
    limits_.insert(reason);
  }

  // Real threads do not repeat exactly, so a trial is run until its fault recurs.
  void Replay() {
    const BinaryCase trial = ParseBinaryToken(*request_.replay);
    if (!IsRunnable(trial, runner_.is_plugin())) {
      throw std::invalid_argument("--replay: the token describes no trial of this kind of library");
    }
    do {
      if (const BinaryAnswer answer = runner_.Run(trial); answer.finding) {
        verdict_.exercised = verdict_.is_cut_short = true;
        verdict_.notes.emplace_back("only the token's trial was run");
        return verdict_.findings.push_back(runner_.Report(trial, *answer.finding));
      }
    } while (HasTime());
    throw Inconclusive("the token's fault did not recur within the budget");
  }

  void Search() {
    // A trial keeps two threads busy, though seldom both at once.
    RunSideBySide(Cores(), [&](unsigned /*index*/) {
      const std::optional<BinaryCase> trial = NextTrial();
      if (trial) TolerateLimits([&] { Record(*trial, runner_.Run(*trial)); });
      return trial.has_value();
    });
    PublishFindings();
    verdict_.exercised = total_.served > 0;
    verdict_.schedules = total_.stops;
    verdict_.notes.push_back(
        fmt::format("{} trials: {} blocks checked, {} instructions stepped, a thread stopped {} times; seed {}",
                    trials_, total_.served, total_.steps, total_.stops, request_.seed));
    for (const auto& [deviation, text] : deviations_) verdict_.notes.push_back(text);
    verdict_.notes.push_back(
        fmt::format("a binary is not checked for {}, and cannot be shown lock-free: that takes its source",
                    runner_.is_plugin() ? "races or leaks" : "races"));
  }

  // The first pass is made whatever the budget, so that every kind of trial has been run.
  std::optional<BinaryCase> NextTrial() {
    const std::lock_guard lock(mutex_);
    while (request_.keep_going || !is_unsafe_) {
      const unsigned pass = pending_.empty() ? passes_ : passes_ - 1;
      const bool is_wanted = request_.schedules != 0 ? pass < request_.schedules / kSchedulesPerPass : HasTime();
      if (pass > 0 && (!is_wanted || verdict_.is_cut_short)) break;
      if (pending_.empty()) {
        const std::vector<BinaryCase> plan = PlanPass(passes_++, request_.seed, runner_.is_plugin());
        pending_.assign(plan.begin(), plan.end());
      }
      BinaryCase trial = pending_.front();
      pending_.pop_front();
      if (trial.method != Method::kEdges) trial.omitted = omitted_;
      if (!retired_.contains(trial.method)) return trial;
    }
    return std::nullopt;
  }

  void Record(const BinaryCase& trial, const BinaryAnswer& answer) {
    const std::lock_guard lock(mutex_);
    ++trials_;
    total_ = {{}, {}, total_.served + answer.served, total_.steps + answer.steps, total_.stops + answer.stops};
    for (std::size_t index = 0; index < answer.deviations.size(); ++index) {
      if (!answer.deviations[index].empty()) deviations_.emplace(index, answer.deviations[index]);
    }
    if (!answer.finding) return;
    const BinaryFinding& finding = *answer.finding;
    witnesses_.emplace(std::pair(IsOfProgress(finding.fault), trial.method), Witness{trial, finding});
    if (IsOfProgress(finding.fault)) {
      if (!request_.keep_going) retired_.insert({Method::kStep, Method::kLocks});
      return;
    }
    is_unsafe_ = true;
    // Later trials do without a faulty function, to get further. A trial that cannot would only find the same again.
    const EntryPointSet function =
        SetOf(FunctionAtFault(trial, finding)) & ~SetOf(EntryPoint::kMalloc, EntryPoint::kFree);
    if (function != 0) {
      omitted_ |= function;
    } else if (trial.method != Method::kEdges) {
      retired_.insert(trial.method);
    }
  }

  // Findings are distinct if they differ in kind or in function. Of like ones, that which replays best is kept.
  void PublishFindings() {
    std::set<std::pair<Fault, std::string_view>> published;
    for (const auto& [rank, witness] : witnesses_) {
      const auto& [trial, finding] = witness;
      if (!published.emplace(finding.fault, NameOf(FunctionAtFault(trial, finding))).second) continue;
      verdict_.findings.push_back(runner_.Report(trial, finding));
      if (!request_.keep_going) return;
    }
  }

  const Request& request_;
  const TrialRunner runner_;
  // A trial that has begun is let finish, so the last one starts early.
  const std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + request_.budget * 4 / 5;

  std::mutex mutex_;  // Guards all that follows, while trials run.
  Verdict verdict_;
  std::set<std::string> limits_;
  unsigned passes_ = 0;
  std::deque<BinaryCase> pending_;  // The rest of the latest pass.
  std::set<Method> retired_;
  EntryPointSet omitted_ = 0;
  std::uint64_t trials_ = 0;
  BinaryAnswer total_;
  std::map<std::size_t, std::string> deviations_;
  std::multimap<std::pair<bool, Method>, Witness> witnesses_;  // Those of safety come first.
  bool is_unsafe_ = false;
};

}  // namespace

Verdict CheckBinary(const Request& request, const std::filesystem::path& library) {
  return BinaryCheck(request, library).Run();
}

}  // namespace heaphammer::check
