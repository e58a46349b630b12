// What the search has reached so far.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "harness/check/model/image.h"

namespace heaphammer::check {

// A feature is a site with its outcome and the same thread's site before it, or a site with that of another thread's
// store that it meets. A visit is a stretch of the search, usually one client.
class SiteCoverage {
 public:
  void Reserve(Site site_count) {
    last_visit_.resize(site_count);
    visits_.resize(site_count);
  }

  [[gnu::always_inline]] void Reach(Site previous, Site site, bool failed) {
    bool& seen = seen_[(previous * 1021U + site * 2U + (failed ? 1 : 0)) % seen_.size()];
    if (!seen || last_visit_[site] != visit_) [[unlikely]] {
      Discover(site, seen);
    }
  }

  // `previous` is the site at which the thread was before, and `store` the one of the other thread's store.
  [[gnu::always_inline]] void Meet(Site previous, Site site, Site store) {
    bool& seen = seen_[((previous * 509U + store) * 40'503U + site) % seen_.size()];
    if (!seen) [[unlikely]] {
      Discover(site, seen);
    }
  }

  void StartVisit() {
    ++visit_;
    visited.clear();
  }

  std::uint64_t features() const { return features_; }
  // In how many visits it was reached.
  std::uint32_t visits(Site site) const { return visits_[site]; }

  std::vector<Site> visited;  // Those first reached in this visit, since this list was last cleared.

 private:
  [[gnu::noinline]] void Discover(Site site, bool& seen) {
    if (!std::exchange(seen, true)) ++features_;
    if (std::exchange(last_visit_[site], visit_) == visit_) return;
    visited.push_back(site);
    ++visits_[site];
  }

  std::uint32_t visit_ = 1;
  std::uint64_t features_ = 0;
  std::vector<std::uint32_t> last_visit_;
  std::vector<std::uint32_t> visits_;
  std::array<bool, 1 << 17> seen_{};
};

inline SiteCoverage site_coverage;

}  // namespace heaphammer::check
