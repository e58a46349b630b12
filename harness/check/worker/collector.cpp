#include "harness/check/worker/collector.h"

namespace heaphammer::check {
namespace {

// Without --keep-going, the search goes on past this many reads of blocks that clients hold, and past nothing else
// that is unsafe.
constexpr std::size_t kMostRacingReads = 4;
constexpr std::size_t kMostFindings = 256;

}  // namespace

Collector::Collector(Execution& execution, const Job& job, Answer& answer)
    : execution_(execution), job_(job), answer_(answer) {
  execution.judges_blocking = !judge.is_on();  // Proving a loop endless would take ThreadSanitizer's whole share.
  for (const Finding& finding : job.known) {
    if (finding.fault == Fault::kDataRace) GoPast(finding);
  }
}

bool Collector::GoPast(const Finding& finding) {
  has_witness_against_progress_ |= IsOfProgress(finding.fault);
  if (finding.fault == Fault::kBlocking) {
    execution_.TolerateLatestWait();
    execution_.judges_blocking = job_.keeps_going;
  }
  const bool is_excused = finding.fault == Fault::kDataRace && finding.site != kNoSite &&
                          !finding.witness.program.starts_cold &&
                          (job_.keeps_going || (finding.racing_read && excused_places_ < kMostRacingReads));
  if (is_excused) {
    std::vector<Site> excused = machine.excused();
    for (Site site = finding.site; site < job_.image.site_count; ++site) {
      if (job_.image.first_of_place[site] == finding.site) excused.push_back(site);
    }
    ++excused_places_;
    machine.Excuse(excused);
  }
  return is_excused || IsOfProgress(finding.fault) || job_.keeps_going;
}

bool Collector::Accept(Finding finding) {
  const bool goes_on = GoPast(finding);
  const auto is_same = [&](const Finding& other) { return other.identity() == finding.identity(); };
  if (std::ranges::any_of(job_.known, is_same) || std::ranges::any_of(answer_.findings, is_same)) {
    ++answer_.cut_short;
  } else {
    answer_.findings.push_back(std::move(finding));
  }
  return goes_on && answer_.findings.size() < kMostFindings;
}

}  // namespace heaphammer::check
