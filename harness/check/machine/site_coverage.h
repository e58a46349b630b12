// What the search has reached so far.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "harness/check/model/image.h"

namespace heaphammer::check {

// Counts features, as a coverage-guided fuzzer does. There are two kinds: an edge from one site of a thread to its
// next, with whether a CAS failed there; and a communication from one thread's store to another thread's operation on
// that word. A visit is a stretch of the search, usually one client.
class SiteCoverage {
 public:
  // An operation has come after another thread's store to its word.
  struct Communication {
    std::uint32_t store_step;  // The low half of the scheduler's count.
    Site site;
    std::uint8_t thread;
    std::uint8_t store_thread;
  };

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

  // `previous` is the site at which the thread was before, and `store` that of the other thread's store, if any.
  // `describe` gives the Communication.
  template <class Describe>
  [[gnu::always_inline]] void Communicate(Site previous, Site site, Site store, Describe describe) {
    std::uint8_t& times = communications_[((previous * 509U + store) * 40'503U + site) % communications_.size()];
    if (times >= kRareTimes) [[likely]] {
      return;
    }
    if (times++ == 0) ++features_;
    if (store != kNoSite && rare_communications.size() < kRareTimes) rare_communications.push_back(describe());
  }

  void StartVisit() {
    ++visit_;
    visited.clear();
  }

  std::uint64_t features() const { return features_; }
  // In how many visits it was reached.
  std::uint32_t visits(Site site) const { return visits_[site]; }

  std::vector<Site> visited;  // The sites that this visit has reached for the first time. The search clears it.
  std::vector<Communication> rare_communications;  // Between sites that seldom communicate. The search clears it.

 private:
  static constexpr std::uint8_t kRareTimes = 24;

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
  std::array<bool, 1 << 16> seen_{};
  std::array<std::uint8_t, 1 << 18> communications_{};
};

inline SiteCoverage site_coverage;

}  // namespace heaphammer::check
