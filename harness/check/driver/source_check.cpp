#include "harness/check/driver/source_check.h"

#include <sys/mman.h>

#include <map>
#include <set>

#include "allocators/platform/units.h"
#include "harness/check/driver/lanes.h"
#include "harness/check/driver/places.h"
#include "harness/check/driver/token.h"
#include "harness/check/model/codec.h"
#include "harness/support/file_descriptor.h"
#include "harness/support/installation.h"

namespace heaphammer::check {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// A count of schedules is divided among lanes by its size alone, never by the number of cores. Even lanes are plain;
// odd ones run under ThreadSanitizer, are slower, and get fewer.
constexpr std::uint64_t kSchedulesPerPair = 1'000'000;
constexpr std::uint64_t kMostPairs = 64;
constexpr std::uint64_t kSanitizedShare = 5;

// Fewer than this say too little to be called a pass.
constexpr std::uint64_t kFewestSchedules = 1000;
constexpr std::size_t kMostStaleReads = 4;
constexpr milliseconds kWorkerGrace{300'000};

constexpr std::string_view kStaleReadAdvice =
    ".\nThis is the stale link: an allocation reads a link inside a block that another thread has just taken and is "
    "using. The\nvalue is thrown away when the CAS fails, but the read is a data race. Keep links outside the blocks, "
    "or, "
    "to accept it,\nmove the read into a function marked __attribute__((no_sanitize(\"thread\"))). The search goes on "
    "without this read";

class SourceCheck {
 public:
  explicit SourceCheck(const Request& request) : request_(request) {}

  Verdict Run(const std::vector<Instrumented>& forms) {
    verdict_.exercised = verdict_.searched_fully = true;
    try {
      request_.replay ? Replay(forms) : SearchAll(forms);
    } catch (const Inconclusive& reason) {
      verdict_.exercised = false;
      verdict_.notes.emplace_back(reason.what());
    }
    return verdict_;
  }

 private:
  Answer Ask(const Job& job, bool sanitized) const {
    Command command = {.arguments = {LibexecPath(sanitized ? "check-sanitized" : "check-plain")},
                       .environment = {{"TSAN_OPTIONS", ""}, {"LD_PRELOAD", ""}},
                       .input = Encode(job)};
    if (job.schedules == 0) command.timeout = milliseconds(job.milliseconds) + kWorkerGrace;
    const ProcessResult result = RunProcess(command);
    if (!result.ok()) ThrowChildError(result, request_.subject);
    return Decode<Answer>(result.output);
  }

  // In a fresh process, as the user's own replay will be.
  std::optional<Finding> Reproduce(Job job, const Finding& finding) const {
    job.task = Job::Task::kReplay;
    job.finding = finding;
    const Answer answer = Ask(job, finding.fault == Fault::kDataRace);
    if (answer.findings.empty()) return std::nullopt;
    return answer.findings.front();
  }

  void Publish(const Job& job, const Finding& seen, const SourceToken& token) {
    if (seen.fault == Fault::kUnmodelled)
      throw Inconclusive("the plugin uses what cannot be modelled: " + seen.message);
    verdict_.findings.push_back({seen.fault,
                                 seen.message + std::string(seen.stale_read != kNoSite ? kStaleReadAdvice : ""),
                                 ToToken(token), DrawInterleaving(job.image.path, seen.rows)});
  }

  // Shrinks, replays and publishes a finding. Returns it as the replay saw it.
  Finding Report(Job job, const Finding& found) {
    if (found.fault == Fault::kUnmodelled) Publish(job, found, {});
    job.task = Job::Task::kShrink;
    job.finding = found;
    std::vector<Finding> candidates = Ask(job, found.fault == Fault::kDataRace).findings;
    candidates.push_back(found);
    for (const Finding& candidate : candidates) {
      const std::optional<Finding> seen = Reproduce(job, candidate);
      if (!seen || seen->fault != found.fault) continue;
      Publish(job, *seen, {found.fault, job.image.releasing, job.profile.keeps_memory_back, candidate.witness});
      return *seen;
    }
    throw Inconclusive(
        fmt::format("{} was seen but did not replay, so the plugin depends on something outside the "
                    "scheduler's control: {}",
                    NameOf(found.fault), found.message));
  }

  void Replay(const std::vector<Instrumented>& forms) {
    const SourceToken token = ParseSourceToken(*request_.replay);
    const Job job = {.image = (token.releasing ? forms.back() : forms.front()).image,
                     .profile = {.keeps_memory_back = token.keeps_memory_back}};
    const std::optional<Finding> seen = Reproduce(job, {.fault = token.fault, .witness = token.witness});
    if (!seen) {
      throw Inconclusive(
          fmt::format("the token's {} does not recur. A token fits only the code that it came from: after "
                      "a change, check again without --replay",
                      NameOf(token.fault)));
    }
    Publish(job, *seen, token);
    verdict_.notes.emplace_back("only the token's execution was run");
  }

  std::vector<Answer> RunSearch(Job job, std::uint64_t schedules, steady_clock::time_point deadline) const {
    const FileDescriptor signal(memfd_create("heaphammer-stop", MFD_CLOEXEC), "memfd_create");
    CheckCall(write(signal.get(), &Answer::kNever, sizeof(StopSignal)), "write");
    job.task = Job::Task::kSearch;
    job.signal_path = fmt::format("/proc/{}/fd/{}", getpid(), signal.get());
    job.milliseconds =
        std::max(std::chrono::ceil<milliseconds>(deadline - steady_clock::now()), request_.budget / 8).count();

    const std::uint64_t pairs = std::clamp<std::uint64_t>(schedules / kSchedulesPerPair, 1, kMostPairs);
    std::vector<Answer> answers(schedules != 0 ? 2 * pairs : std::max(Cores(), 2U));
    RunLanes(std::min<unsigned>(std::max(Cores(), 2U), answers.size()), [&](unsigned lane) {
      if (lane >= answers.size()) return false;
      Job own = job;
      own.lane = lane;
      const std::uint64_t sanitized = schedules / pairs / kSanitizedShare;
      if (schedules != 0)
        own.schedules = std::max<std::uint64_t>(1, lane % 2 == 1 ? sanitized : schedules / pairs - sanitized);
      answers[lane] = Ask(own, lane % 2 == 1);
      return true;
    });
    return answers;
  }

  // Returns whether the search should go on with one more read excused.
  bool Absorb(Job& job, const std::vector<Answer>& answers) {
    std::vector<Finding> findings;
    for (std::size_t lane = 0; lane < answers.size(); ++lane) {
      const Answer& answer = answers[lane];
      findings.insert(findings.end(), answer.findings.begin(), answer.findings.end());
      reached_.insert(answer.reached.begin(), answer.reached.end());
      total_[lane % 2] += answer.total;
      three_by_two_[lane % 2] += answer.three_by_two;
      exhaustive_ += answer.exhaustive;
      undecided_ += answer.undecided;
      keeps_memory_back_ |= answer.profile.keeps_memory_back;
    }
    const Answer& earliest = *std::ranges::min_element(answers, {}, &Answer::stopped_at);
    if (!earliest.findings.empty() && !IsOfProgress(earliest.findings.back().fault)) {
      const Site stale_read = Report(job, earliest.findings.back()).stale_read;
      job.excused_reads.push_back(stale_read);
      return stale_read != kNoSite && job.excused_reads.size() <= kMostStaleReads;
    }
    if (!findings.empty() && verdict_.safe() != false) Report(job, std::ranges::min(findings, {}, &Finding::fault));
    return false;
  }

  void SearchAll(const std::vector<Instrumented>& forms) {
    // The last twentieth is for the report.
    const auto end = start_ + request_.budget * 19 / 20;
    for (std::size_t index = 0; index < forms.size() && verdict_.safe() != false; ++index) {
      const auto deadline = steady_clock::now() + (end - steady_clock::now()) / static_cast<int>(forms.size() - index);
      Job job = {.image = forms[index].image, .seed = request_.seed};
      const Answer probe = Ask(job, false);
      Absorb(job, {probe});
      if (!probe.findings.empty()) return;
      job.profile = probe.profile;
      if (job.profile.sizes.empty()) {
        throw Inconclusive(
            fmt::format("no request of any size was served, in regions from 4k to {}; null from hh_create "
                        "or hh_attach counts as a refusal",
                        FormatSize(kMaxRegionBytes)));
      }
      verdict_.notes.push_back(fmt::format("sizes served{}: {} to {} bytes, in regions from {} to {}",
                                           forms.size() == 1     ? ""
                                           : job.image.releasing ? " with release"
                                                                 : " as Eden",
                                           job.profile.sizes.front().bytes, job.profile.sizes.back().bytes,
                                           FormatSize(job.profile.sizes.front().region_bytes),
                                           FormatSize(job.profile.largest_region_bytes)));
      const std::uint64_t schedules = (request_.schedules + forms.size() - 1) / forms.size();
      while (Absorb(job, RunSearch(job, schedules, deadline))) {
      }
    }
    Summarise(forms.front());
  }

  void Summarise(const Instrumented& plugin) {
    verdict_.schedules = total_[0].schedules + total_[1].schedules;
    verdict_.notes.push_back(fmt::format(
        "{} schedules of {} clients with 1 to {} threads, {} of them under ThreadSanitizer; seed {}",
        verdict_.schedules, total_[0].clients + total_[1].clients, kMaxThreads, total_[1].schedules, request_.seed));
    if (verdict_.safe() == false) return;
    verdict_.notes.push_back(
        fmt::format("exhaustive up to {} preemptions for {} clients of 2 or 3 threads ({} schedules); the rest sampled",
                    kExhaustivePreemptions, exhaustive_.clients, exhaustive_.schedules));
    verdict_.notes.emplace_back("only sequentially consistent interleavings; races judged by the C++ memory model");
    if (keeps_memory_back_) {
      verdict_.notes.emplace_back(
          "it keeps a bounded amount of memory back even when no calls overlap, so only a loss that grows counts as a "
          "leak");
    }
    if (undecided_ > 0) {
      verdict_.searched_fully = false;
      verdict_.notes.push_back(fmt::format("{} executions neither ended nor repeated themselves", undecided_));
    }
    const auto rate = [](const Effort& effort) {
      return effort.schedules * 1'000'000 / std::max<std::uint64_t>(effort.cpu_ns / 1000, 1);
    };
    verdict_.speed = {rate(three_by_two_[0]), rate(three_by_two_[1])};
    ListUnreached(plugin);
    if (verdict_.findings.empty() && (verdict_.schedules < kFewestSchedules || total_[1].schedules == 0)) {
      throw Inconclusive(
          fmt::format("a pass needs at least {} schedules; raise --budget or --schedules", kFewestSchedules));
    }
  }

  // By line, since the compiler may copy an operation. The built-in backends share one image, so for them only the
  // files of which something was reached are listed.
  void ListUnreached(const Instrumented& plugin) {
    std::vector<std::uint64_t> addresses(plugin.synchronising.size());
    std::ranges::transform(plugin.synchronising, addresses.begin(),
                           [&](Site site) { return plugin.image.sites[site - kFirstSite]; });
    const std::vector<Place> places = Locate(plugin.image.path, addresses);
    std::map<Place, bool> lines;
    std::set<std::string> used_files;
    for (std::size_t index = 0; index < places.size(); ++index) {
      const bool reached = reached_.contains(plugin.synchronising[index]);
      if (places[index].is_users()) lines[places[index]] |= reached;
      if (reached || plugin.image.backend.empty()) used_files.insert(places[index].file);
    }
    for (const auto& [place, reached] : lines) {
      if (!reached && used_files.contains(place.file))
        verdict_.unreached.push_back(place.Label() + "  " + place.Text());
    }
    if (!plugin.image.backend.empty() && !verdict_.unreached.empty()) {
      verdict_.notes.emplace_back("backends share files, so unreached lines may be another's, or a collector's");
    }
  }

  const Request& request_;
  const steady_clock::time_point start_ = steady_clock::now();
  Verdict verdict_;
  std::set<Site> reached_;
  std::array<Effort, 2> total_;  // Plain, then sanitized.
  std::array<Effort, 2> three_by_two_;
  Effort exhaustive_;
  std::uint64_t undecided_ = 0;
  bool keeps_memory_back_ = false;
};

}  // namespace

Verdict CheckSource(const Request& request, const std::function<std::vector<Instrumented>()>& compile) {
  SourceCheck check(request);
  return check.Run(compile());
}

}  // namespace heaphammer::check
