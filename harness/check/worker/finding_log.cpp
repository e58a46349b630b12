#include "harness/check/worker/finding_log.h"

namespace heaphammer::check {
namespace {

// Without --keep-going, the search goes on past this many reads of blocks that clients hold, and past nothing else
// that is unsafe.
constexpr std::size_t kMostRacingReads = 4;
constexpr std::size_t kMostFindings = 256;

}  // namespace

FindingLog::FindingLog(Execution& execution, const Job& job, Answer& answer)
    : execution_(execution), job_(job), answer_(answer) {
  // Proving a loop endless would take ThreadSanitizer's whole share.
  execution.judges_blocking = !sanitizer_judge.is_on();
  for (const Finding& finding : job.known) {
    if (finding.fault == Fault::kDataRace) PrepareToSearchPast(finding);
  }
}

bool FindingLog::PrepareToSearchPast(const Finding& finding) {
  has_witness_against_progress_ |= IsOfProgress(finding.fault);
  if (finding.fault == Fault::kBlocking) {
    execution_.TolerateLatestWait();
    execution_.judges_blocking = job_.keeps_going;
  }
  const bool is_suppressed = finding.fault == Fault::kDataRace && finding.site != kNoSite &&
                             !finding.witness.program.starts_cold &&
                             (job_.keeps_going || (finding.racing_read && suppressed_places_ < kMostRacingReads));
  if (is_suppressed) {
    std::vector<Site> suppressed = machine.suppressed();
    for (Site site = finding.site; site < job_.image.site_count; ++site) {
      if (job_.image.first_of_place[site] == finding.site) suppressed.push_back(site);
    }
    ++suppressed_places_;
    machine.Suppress(suppressed);
  }
  return is_suppressed || IsOfProgress(finding.fault) || job_.keeps_going;
}

bool FindingLog::Accept(Finding finding) {
  const bool goes_on = PrepareToSearchPast(finding);
  const auto is_same = [&](const Finding& other) { return other.identity() == finding.identity(); };
  if (std::ranges::any_of(job_.known, is_same) || std::ranges::any_of(answer_.findings, is_same)) {
    ++answer_.cut_short;
  } else {
    answer_.findings.push_back(std::move(finding));
  }
  return goes_on && answer_.findings.size() < kMostFindings;
}

}  // namespace heaphammer::check
