#include "harness/check/driver/summary.h"

#include <fmt/core.h>

#include <boost/core/demangle.hpp>

#include "harness/check/model/entry_points.h"

namespace heaphammer::check {
namespace {

// Without its parameters.
std::string ReadableName(const std::string& symbol) {
  const std::string name = symbol.starts_with("_Z") ? boost::core::demangle(symbol.c_str()) : symbol;
  return name.substr(0, name.find('('));
}

void AddOnce(std::vector<std::string>& list, const std::string& name) {
  if (std::ranges::count(list, name) == 0) list.push_back(name);
}

// These never block in the checker, and may in a real process.
bool IsAssumedLockFree(const std::string& name) {
  constexpr std::array kOthers = {"mmap", "mmap64", "munmap", "mremap", "mprotect", "madvise", "strdup", "strndup"};
  return name.starts_with("operator ") ||
         std::ranges::count(kMallocEntryPoints, name) + std::ranges::count(kOthers, name) > 0;
}

}  // namespace

void DescribeSubject(const Instrumented& subject, const Request& request, Verdict& verdict) {
  for (const std::string& name : subject.image.entry_points) {
    const bool has_prefix = std::ranges::count(kMallocEntryPoints, name) > 0;
    AddOnce(verdict.entry_points, (has_prefix ? request.prefix : "") + ReadableName(name));
  }
  if (subject.image.kind == SubjectKind::kProgram) verdict.subject = Verdict::Subject::kProgram;
  for (const std::string& symbol : subject.sites.imports) {
    const std::string name = ReadableName(symbol);
    if (verdict.subject != Verdict::Subject::kProgram && IsAssumedLockFree(name))
      AddOnce(verdict.assumed_lock_free, name);
  }
}

void Summary::Add(const Answer& answer, bool is_sanitized) {
  total_[is_sanitized ? 1 : 0] += answer.total;
  three_by_two_[is_sanitized ? 1 : 0] += answer.three_by_two;
  enumerated_ += answer.enumerated;
  notes_.insert(answer.notes.begin(), answer.notes.end());
  undecided_ += answer.undecided;
  cut_short_ += answer.cut_short;
  done_percent_ = std::min(done_percent_, answer.done_percent);
  is_exhaustive_ |= answer.is_exhaustive && !is_sanitized;
  keeps_memory_back_ |= answer.profile.keeps_memory_back;
}

void Summary::Add(const Instrumented& subject, const Answers& answers) {
  std::set<Site> reached;
  const auto add = [&](const Answer& answer, bool is_sanitized) {
    Add(answer, is_sanitized);
    reached.insert(answer.reached.begin(), answer.reached.end());
  };
  for (const Answer& answer : answers.plain) add(answer, false);
  if (answers.sanitized) add(*answers.sanitized, true);
  lacks_sanitizer_ |= !answers.sanitized;

  for (Site site = kFirstSite; site < subject.sites.entries.size(); ++site) {
    const SiteTable::Entry& entry = subject.sites.entries[site];
    const Place place = PlaceOf(subject.sites, site);
    if (entry.role != SiteTable::Entry::Role::kMustBeReached || !place.is_users()) continue;
    Operation& operation = operations_[{place, entry.column}];
    operation.function = subject.sites.strings[entry.function];
    operation.is_reached |= reached.contains(site);
  }
}

void Summary::Write(const Request& request, bool ran_to_end, Verdict& verdict) const {
  std::vector<std::string>& notes = verdict.notes;
  const bool is_program = verdict.subject == Verdict::Subject::kProgram;
  verdict.schedules = total_[0].schedules + total_[1].schedules;
  const std::string clients = is_program ? ""
                                         : fmt::format(" of {} clients with 1 to {} threads",
                                                       total_[0].clients + total_[1].clients, kClientThreads);
  notes.push_back(fmt::format("{} schedules{}, {} of them under ThreadSanitizer too; seed {}", verdict.schedules,
                              clients, total_[1].schedules, request.seed));
  if (lacks_sanitizer_) {
    notes.emplace_back("ThreadSanitizer cannot start here, so only the checker's own detector looked for races");
  }
  if (!ran_to_end) return;

  verdict.exhaustive = is_exhaustive_;
  if (is_exhaustive_) {
    notes.push_back(fmt::format("exhaustive: every {} with up to {} {}choices of the kernel was run",
                                request.is_sequentially_consistent ? "interleaving" : "execution",
                                kExhaustedSpuriousEvents,
                                request.is_sequentially_consistent ? "" : "spurious events or "));
  } else if (is_program) {
    notes.emplace_back(
        "not exhaustive: it has too many executions, or reads the clock or random numbers, so they were sampled");
  } else {
    notes.push_back(fmt::format(
        "every interleaving of up to {} preemptions for {} clients of 2 or 3 threads ({} schedules); the rest sampled",
        kEnumeratedPreemptions, enumerated_.clients, enumerated_.schedules));
  }
  notes.emplace_back(request.is_sequentially_consistent
                         ? "only sequentially consistent interleavings, with no spurious failure or wake-up"
                         : "the C++ memory model without load buffering, with spurious failures and wake-ups");
  if (keeps_memory_back_) {
    notes.emplace_back(
        "it keeps a bounded amount of memory back even when no calls overlap, so only a loss that grows counts as a "
        "leak");
  }
  notes.insert(notes.end(), notes_.begin(), notes_.end());
  const auto rate = [](const Effort& effort) {
    return effort.schedules * 1'000'000 / std::max<std::uint64_t>(effort.cpu_ns / 1000, 1);
  };
  if (three_by_two_[0].schedules != 0) verdict.speed = {rate(three_by_two_[0]), rate(three_by_two_[1])};
  // What no execution of an exhausted program reaches cannot be reached.
  if (!is_exhaustive_) WriteGaps(request, verdict);
}

void Summary::WriteGaps(const Request& request, Verdict& verdict) const {
  const auto cut_short = [&](std::string why) {
    verdict.is_cut_short = true;
    verdict.notes.insert(verdict.notes.begin(), std::move(why));
  };
  if (undecided_ > 0) {
    verdict.searched_fully = false;
    cut_short(fmt::format("{} executions neither ended nor repeated themselves, so look for a loop without an end",
                          undecided_));
  }
  const std::uint64_t attempts =
      verdict.subject == Verdict::Subject::kProgram ? verdict.schedules : total_[0].clients + total_[1].clients;
  if (request.keep_going && cut_short_ > attempts / 2) {
    cut_short(
        "most of the search ended early, on the findings above; mend the commonest, since it hides what lies behind "
        "it");
  }
  if (done_percent_ < 100) {
    verdict.exercised = false;
    cut_short(fmt::format("the search was too short for a pass: some of its parts had {}% of their share; raise {}",
                          done_percent_, request.schedules != 0 ? "--schedules" : "--budget"));
  }
  for (const auto& [key, operation] : operations_) {
    const std::string text = key.first.Label() + "  " + key.first.Text();
    if (operation.is_reached || (!verdict.unexamined.empty() && verdict.unexamined.back().text == text)) continue;
    verdict.unexamined.push_back({Unexamined::kUnreached, operation.function, text});
  }
}

}  // namespace heaphammer::check
