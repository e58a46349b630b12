#include "harness/check/driver/source_check.h"

#include <fmt/ranges.h>

#include "allocators/platform/units.h"
#include "harness/check/driver/children.h"
#include "harness/check/driver/summary.h"
#include "harness/check/driver/token.h"

namespace heaphammer::check {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// Shrinking takes this long only on a subject that is slow or hangs. Many findings share a fixed time.
constexpr milliseconds kShrinkTime{3000};
constexpr milliseconds kTimeToShrinkAll{8000};

constexpr std::uint64_t kSchedulesForPlainerCause = 60'000;

constexpr std::string_view kStaleLinkAdvice =
    ".\nThis is the stale link: an allocation reads a link inside a block that another thread has just taken and is "
    "using. The\nvalue is thrown away when the CAS fails, but the read is a data race. Keep links outside the blocks, "
    "or, to accept it,\nmove the read into a function marked __attribute__((no_sanitize(\"thread\"))). The search goes "
    "on without this read";

std::string_view NeedsOf(const Case& witness) {
  return witness.Uses(kReorderings) ? "reordering" : witness.Uses(kSpuriousEvents) ? "spurious" : "interleaving";
}

std::vector<Site> FirstSitesOfPlaces(const SiteTable& sites) {
  std::vector<Site> firsts(sites.entries.size());
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::uint32_t>, Site> places;
  for (Site site = 0; site < firsts.size(); ++site) {
    const SiteTable::Entry& entry = sites.entries[site];
    firsts[site] = entry.line == 0
                       ? site
                       : places.try_emplace({entry.file, entry.line, entry.column, entry.function}, site).first->second;
  }
  return firsts;
}

// The check of one form of a subject.
class FormCheck {
 public:
  FormCheck(const Request& request, const Instrumented& subject, std::uint8_t form, Verdict& verdict)
      : request_(request), subject_(subject), form_(form), verdict_(verdict) {
    job_.image.is_process_malloc = request.prefix.empty();
    job_.image.first_of_place = FirstSitesOfPlaces(subject.sites);
  }

  void Replay(const SourceToken& token) {
    if (subject_.image.kind == SubjectKind::kPlugin && !FitsPlugin(token)) {
      throw std::invalid_argument("--replay: the token describes no legal use of a plugin");
    }
    job_.profile.keeps_memory_back = token.keeps_memory_back;
    const std::optional<Finding> seen = Reproduce({.fault = token.fault, .site = token.site, .witness = token.witness});
    if (!seen || seen->fault == Fault::kUnmodelled) {
      throw Inconclusive(
          fmt::format("the token's {} does not recur. A token fits only the code and flags that it came "
                      "from: after a change, check again without --replay",
                      NameOf(token.fault)));
    }
    verdict_.findings.push_back(Describe(*seen, token.witness));
    verdict_.notes.emplace_back("only the token's execution was run");
    verdict_.schedules = 1;
    verdict_.is_cut_short = true;
  }

  // Returns whether the search ran to its end. `label` tells the forms apart.
  bool Search(std::uint64_t schedules, steady_clock::time_point deadline, std::string_view label, Summary& summary) {
    const bool is_program = subject_.image.kind == SubjectKind::kProgram;
    const Answers probe = is_program ? AskBothJudges(job_) : Answers{{AskWorker(job_)}, Answer()};
    summary.Add(subject_, probe);
    if (!Collect(probe)) return false;
    if (probe.plain.front().is_exhaustive) return true;
    if (!is_program) TakeProfile(probe.plain.front().profile, label);

    Job search = job_;
    search.known = found_;
    search.schedules = schedules;
    search.milliseconds =
        std::max(std::chrono::ceil<milliseconds>(deadline - steady_clock::now()), request_.budget * 2 / 5).count();
    const Answers answers = AskWorkersToSearch(search);
    summary.Add(subject_, answers);
    const bool ran_to_end = Collect(answers);
    if (!ran_to_end && !is_program && !request_.keep_going) LookForPlainerCause(search);
    return ran_to_end;
  }

  // Shrinks, replays and publishes what the search has found.
  void Publish(const AcceptedFindings& accepted) {
    for (const Finding& finding : found_) {
      if (finding.fault == Fault::kUnmodelled) PublishUnmodelled(finding);
    }
    std::erase_if(found_, [](const Finding& finding) { return finding.fault == Fault::kUnmodelled; });
    std::ranges::sort(found_, {}, [](const Finding& finding) {
      return std::tuple(std::max(finding.fault, Fault::kContract), finding.witness.suppressed.size(),
                        finding.identity());
    });
    if (!request_.keep_going) {
      // Progress means nothing in an unsafe allocator, and one witness against it is enough.
      const auto first = std::ranges::find_if(found_, IsOfProgress, &Finding::fault);
      found_.erase(first == found_.begin() && first != found_.end() ? first + 1 : first, found_.end());
    }

    std::vector<std::optional<ReportedFinding>> reports(found_.size());
    job_.milliseconds =
        std::min<std::uint64_t>(kShrinkTime.count(), kTimeToShrinkAll.count() * Cores() / (found_.size() + 1));
    RunSideBySide(std::min<unsigned>(Cores(), found_.size()), [&](unsigned index) {
      if (index >= found_.size()) return false;
      reports[index] =
          Report(found_[index], /*shrinks=*/!accepted.Has(NameOf(found_[index].fault), FunctionOf(found_[index])));
      return true;
    });
    for (std::size_t index = 0; index < found_.size(); ++index) {
      if (reports[index]) {
        verdict_.findings.push_back(*reports[index]);
        continue;
      }
      verdict_.exercised = false;
      verdict_.notes.push_back(
          fmt::format("{} was seen but did not replay, so the subject depends on something outside "
                      "the scheduler's control: {}",
                      NameOf(found_[index].fault), found_[index].message));
    }
  }

 private:
  void TakeProfile(const Profile& profile, std::string_view label) {
    job_.profile = profile;
    const bool has_region = subject_.image.kind == SubjectKind::kPlugin;
    if (profile.sizes.empty()) {
      throw Inconclusive(has_region
                             ? fmt::format("no request of any size was served, in regions from 4k to {}; null from "
                                           "hh_create or hh_attach counts as a refusal",
                                           FormatSize(kMaxRegionBytes))
                             : "no request of any size was served. If the malloc must be initialised first, add a "
                               "file with a constructor that does so");
    }
    const std::uint64_t largest =
        profile.large_regions.empty() ? profile.quick_region_bytes : profile.large_regions.back();
    verdict_.notes.push_back(
        fmt::format("sizes served{}: {} to {} bytes{}", label, profile.sizes.front().bytes, profile.sizes.back().bytes,
                    has_region ? fmt::format(", in regions from {} to {}",
                                             FormatSize(profile.sizes.front().region_bytes), FormatSize(largest))
                               : ""));
  }

  // Shrinking looks for one only in the same client.
  void LookForPlainerCause(Job search) {
    Finding& found = found_.back();
    if (!found.witness.Uses(kReorderings | kSpuriousEvents)) return;
    search.task = Job::Task::kSearch;
    search.choices = kAlternatives;
    search.schedules = kSchedulesForPlainerCause;
    search.milliseconds = 0;
    const Answer answer = AskWorker(search);
    if (answer.stopped_at != Answer::kNever && answer.findings.back().fault == found.fault)
      found = answer.findings.back();
  }

  // Returns false if a finding ended the search. Only the earliest such worker counts then, since how far the others
  // came depends on the machine.
  bool Collect(const Answers& answers) {
    std::vector<const Answer*> all;
    all.reserve(answers.plain.size() + 1);
    for (const Answer& answer : answers.plain) all.push_back(&answer);
    if (answers.sanitized) all.push_back(&*answers.sanitized);
    const auto settled_at = [](const Answer* answer) {
      return answer->is_exhaustive ? Answer::kNever : answer->stopped_at;
    };
    const Answer* const earliest = std::ranges::min(all, {}, settled_at);
    const bool is_settled = settled_at(earliest) != Answer::kNever;
    for (const Answer* answer : is_settled ? std::vector{earliest} : all) {
      for (const Answer::Wait& wait : answer->waits) waiting_calls_[wait.site].insert(NameOfCall(wait.call));
      for (const Finding& finding : answer->findings) {
        if (std::ranges::count(found_, finding.identity(), &Finding::identity) == 0) found_.push_back(finding);
      }
    }
    verdict_.is_cut_short |= is_settled;
    return !is_settled;
  }

  std::string FunctionOf(const Finding& finding) const {
    const SiteTable& sites = subject_.sites;
    if (finding.site >= kFirstSite && finding.site < sites.entries.size() &&
        sites.entries[finding.site].function != 0) {
      return sites.strings[sites.entries[finding.site].function];
    }
    // Between two clients, it makes no difference through which call a block came.
    if (finding.site == kCallSite)
      return NameOfCall(subject_.image.kind == SubjectKind::kPlugin ? "allocate" : "malloc");
    return finding.call.empty() ? "main" : NameOfCall(finding.call);
  }

  // By the name that the subject gives it.
  std::string NameOfCall(const std::string& call) const {
    const std::string name = (subject_.image.kind == SubjectKind::kPlugin ? "hh_" : "") + call;
    if (std::ranges::count(subject_.image.entry_points, name) == 0) return call;
    return (name == "pthread_create" ? "" : request_.prefix) + name;
  }

  void PublishUnmodelled(const Finding& finding) {
    const SiteTable& sites = subject_.sites;
    const auto describe = [&](Site site, const std::string& what) {
      const Place place = PlaceOf(sites, site);
      return place.line != 0 ? fmt::format("{}  {}", place.Label(), what) : what;
    };
    const bool is_listed = finding.message.empty();
    verdict_.unexamined.push_back(
        {NameOf(Fault::kUnmodelled), FunctionOf(finding),
         describe(finding.site, is_listed ? sites.strings[sites.entries[finding.site].what] : finding.message)});
    if (request_.keep_going) return;
    verdict_.exercised = false;
    // The search has stopped at the first, and one edit should deal with them all.
    std::set<std::string> others;
    for (Site site = kFirstSite; is_listed && site < sites.entries.size(); ++site) {
      if (sites.entries[site].role == SiteTable::Entry::Role::kUnmodelled)
        others.insert(describe(site, sites.strings[sites.entries[site].what]));
    }
    others.erase(verdict_.unexamined.back().text);
    if (!others.empty())
      verdict_.notes.push_back(
          fmt::format("nor could these be modelled, if they were reached:\n    {}", fmt::join(others, "\n    ")));
  }

  // In a fresh process, as the user's own replay will be.
  std::optional<Finding> Reproduce(const Finding& finding) const {
    Job replay = job_;
    replay.task = Job::Task::kReplay;
    replay.choices = kAllChoices;
    replay.finding = finding;
    const Answer answer = AskWorker(replay);
    return answer.findings.empty() ? std::nullopt : std::optional(answer.findings.front());
  }

  ReportedFinding Describe(const Finding& seen, const Case& witness) const {
    const auto waits = waiting_calls_.find(seen.site);
    std::set<std::string> calls =
        seen.fault == Fault::kBlocking && waits != waiting_calls_.end() ? waits->second : std::set<std::string>();
    if (!seen.call.empty()) calls.insert(NameOfCall(seen.call));
    return {.fault = seen.fault,
            .message = seen.message + std::string(seen.is_stale_link ? kStaleLinkAdvice : ""),
            .token = ToToken(SourceToken{seen.fault, seen.site, form_, job_.profile.keeps_memory_back, witness}),
            .interleaving = DrawInterleaving(subject_, seen.rows),
            .function = FunctionOf(seen),
            .calls = {calls.begin(), calls.end()},
            .needs = NeedsOf(witness)};
  }

  // Nothing if it does not replay.
  std::optional<ReportedFinding> Report(const Finding& found, bool shrinks) const {
    Job shrink = job_;
    shrink.task = Job::Task::kShrink;
    shrink.finding = found;
    // A client that shows growth is as small as it can be, and each run of it takes long.
    shrinks &= found.witness.program.ending != Program::Ending::kRepeat || found.fault != Fault::kLeak;
    std::vector<Finding> candidates = shrinks ? AskWorker(shrink).findings : std::vector<Finding>();
    candidates.push_back(found);
    for (const Finding& candidate : candidates) {
      const std::optional<Finding> seen = Reproduce(candidate);
      if (seen && seen->fault == found.fault) return Describe(*seen, candidate.witness);
    }
    return std::nullopt;
  }

  const Request& request_;
  const Instrumented& subject_;
  const std::uint8_t form_;
  Verdict& verdict_;
  Job job_ = {.image = subject_.image,
              .choices = request_.is_sequentially_consistent ? kAlternatives : kAllChoices,
              .keeps_going = request_.keep_going,
              .seed = request_.seed};
  std::vector<Finding> found_;
  std::map<Site, std::set<std::string>> waiting_calls_;
};

void SearchForms(const Request& request, const std::vector<Instrumented>& forms, const AcceptedFindings& accepted,
                 Verdict& verdict) {
  // The last twentieth is for the report.
  const auto end = steady_clock::now() + request.budget * 19 / 20;
  Summary summary;
  bool ran_to_end = true;
  for (std::uint8_t form = 0; form < forms.size() && ran_to_end; ++form) {
    const auto deadline = steady_clock::now() + (end - steady_clock::now()) / static_cast<int>(forms.size() - form);
    FormCheck check(request, forms[form], form, verdict);
    try {
      ran_to_end = check.Search(request.schedules, deadline,
                                forms.size() == 1 ? ""
                                : form == 0       ? " as Eden"
                                                  : " with release",
                                summary);
    } catch (const Inconclusive&) {
      check.Publish(accepted);
      throw;
    }
    check.Publish(accepted);
  }
  summary.Write(request, ran_to_end, verdict);
}

}  // namespace

Verdict CheckSource(const Request& request, const std::vector<Instrumented>& forms, const AcceptedFindings& accepted) {
  Verdict verdict;
  verdict.exercised = verdict.searched_fully = true;
  for (const Instrumented& form : forms) DescribeSubject(form, request, verdict);
  try {
    if (request.replay) {
      const SourceToken token = ParseSourceToken(*request.replay);
      FormCheck(request, token.form == 0 ? forms.front() : forms.back(), token.form, verdict).Replay(token);
    } else {
      SearchForms(request, forms, accepted, verdict);
    }
  } catch (...) {
    verdict.notes.insert(verdict.notes.begin(), ExplainLimit(std::current_exception()));
    verdict.exercised = false;
  }
  return verdict;
}

}  // namespace heaphammer::check
