// What the search asks of the machine as a whole. It also uses the scheduler, the chooser, the coverage and the event
// log directly. Only hooks and clients use the other parts.
#pragma once

#include <optional>

#include "harness/check/machine/chooser.h"
#include "harness/check/machine/event_log.h"
#include "harness/check/machine/sanitizer_judge.h"
#include "harness/check/machine/site_coverage.h"
#include "harness/check/machine/spin_detector.h"

namespace heaphammer::check {

// Part of what one step touched. Two steps commute unless they touch the same bytes and one of them writes.
struct Touch {
  enum class Kind : std::uint8_t {
    kReads,
    kWrites,  // It wrote the same value, or would have written with another outcome.
    kChanges,
    // A mutex that is waited for without a limit has these three.
    kLocks,
    kWaitsToLock,
    kUnlocks,
    kFollowsThread,  // `address` is a thread that has ended.
  };

  bool changes() const { return kind == Kind::kChanges || kind == Kind::kLocks || kind == Kind::kUnlocks; }
  bool only_reads() const { return kind == Kind::kReads || kind == Kind::kWaitsToLock; }

  Kind kind;
  Address address;
  std::uint64_t bytes = 1;
};

class Machine {
 public:
  // Throws std::runtime_error, with the remedy, if the real machine refuses. The image must outlive this one.
  void Start(const Image& image);
  const Image& image() const { return *image_; }

  // There are two levels of snapshot. The initial state is the subject as loaded, and each client starts from it with a
  // new region. The checkpoint is the end of a client's history, and each execution rolls back to it.
  void SaveInitialState();
  void RestoreInitialState(std::uint64_t region_bytes, unsigned skew_pages);
  void Checkpoint();
  void RollBack();

  // Between these two, the memory model and the race detector follow the threads. Before and after, one fiber runs
  // alone. Without `may_reorder`, no choice can be a reordering.
  void BeginConcurrency(ThreadSet threads, bool may_reorder);
  void EndConcurrency();
  bool is_concurrent() const { return concurrent_threads_ != 0; }
  // The threads that were given to BeginConcurrency.
  ThreadSet concurrent_threads() const { return concurrent_threads_; }

  [[gnu::always_inline]] Stop Run(unsigned fiber, Limits& limits) {
    if (sanitizer_judge.is_on()) sanitizer_judge.SwitchTo(fiber);
    spins_.Forget();
    return scheduler.Run(fiber, limits);
  }

  // For ABA: stops any fiber that changes the word back to its present value. A size of 0 ends the watch.
  void Watch(Address address, std::size_t bytes);

  // Inlining makes many sites of one place in the source. Returns the one that stands for them all.
  Site CanonicalSite(Site site) const {
    return site < image_->first_of_place.size() ? image_->first_of_place[site] : site;
  }

  // From now on these accesses are not checked for races. Each is a scheduling point, unless it is the client's.
  void Suppress(const std::vector<Site>& sites);
  const std::vector<Site>& suppressed() const { return suppressed_; }

  // Hashes all memory but the stacks. Returns nothing if so much has changed that hashing would take long.
  std::optional<std::uint64_t> HashMemory() const;
  // How many steps have changed an atomic word or a lock.
  std::uint64_t changes() const { return changes_; }
  // Work done, in units of about 10 ns that do not depend on the real machine.
  std::uint64_t cost() const;

  // While this is set, steps add what they touch to `touches`.
  void ListTouches(bool lists);
  std::vector<Touch> touches;
  // Whether the subject could behave in ways that no choice reaches: it has read the clock or a random number, or a
  // reordering was refused for reaching too far back. A search is then not exhaustive.
  bool HasLeftOutcomesOut() const;
  bool has_read_clock_or_chance = false;
  // The step at which a program's process ended, or 0. Its other threads may be stopped at any later point.
  std::uint64_t exit_step = 0;

  // The first page of the image that can really be written.
  Address first_variable = 0;
  Address region() const { return region_; }
  std::uint64_t region_bytes() const { return region_bytes_; }

  // For hooks and clients, on a fiber.

  // Whether accesses at the site must take the slow path, and whether the reason is that they are suppressed.
  bool IsSpecial(Site site) const { return site_flags_[site] != 0; }
  bool IsSuppressed(Site site) const { return (site_flags_[site] & kSuppressed) != 0; }
  // libstdc++ builds std::atomic::wait and notify on these words, with orders that let a wake-up get lost. C++ promises
  // that none is, so operations on them are never reordered.
  bool IsInWaiterPool(Address address) const {
    return waiter_pool_ != nullptr && address - waiter_pool_->address < waiter_pool_->bytes;
  }
  void CountAccesses(std::uint64_t count) { accesses_ += count; }
  // The subject's own steps and accesses so far.
  std::uint64_t work() const { return scheduler.steps() + accesses_ / 4; }

  [[gnu::always_inline]] void Touched(const Touch& touch) {
    if (lists_touches_) [[unlikely]] {
      touches.push_back(touch);
    }
  }

  // Records the atomic operation that the running fiber made at its latest scheduling point.
  [[gnu::always_inline]] void RecordStep(Address address, Word before, Word after, bool failed = false) {
    Fiber& self = scheduler.self();
    site_coverage.Reach(std::exchange(self.previous_site, self.site), self.site, failed);
    if (scheduler.limits().at_spin &&
        spins_.Notice(self.site, address + static_cast<std::uint64_t>(before) * 0x10001)) {
      scheduler.StopAtNextPoint(Stop::kSpinning);
    }
    changes_ += before != after ? 1 : 0;
    if (address == watched_ && after == watched_value_ && before != after) scheduler.StopAtNextPoint(Stop::kWatched);
  }

  // The same for a step that is no atomic operation. `touch` has the lock, or whatever else it used. Without
  // a name, the step gets no row in the table.
  void RecordStep(const char* name, const Touch& touch, Choice choice = 0);

  void EndCall() {
    ++scheduler.self().calls;
    scheduler.self().must_progress = false;
    spins_.Forget();
    if (scheduler.limits().at_call_end) scheduler.StopAtNextPoint(Stop::kCallEnded);
  }

  // Ends the execution, with a last row that says `what` happens.
  [[noreturn]] void FailAt(Site site, const char* what, Fault fault, std::string message, Address code = 0);

 private:
  static constexpr std::uint8_t kSuppressed = 1;
  static constexpr std::uint8_t kObserved = 2;

  void UpdateSiteFlags();

  std::vector<std::uint8_t> site_flags_;
  ThreadSet concurrent_threads_ = 0;
  bool lists_touches_ = false;
  std::uint64_t accesses_ = 0;
  std::uint64_t changes_ = 0;
  Address watched_ = 0;
  Word watched_value_ = 0;
  SpinDetector spins_;

  const Image* image_ = nullptr;
  const Image::Variable* waiter_pool_ = nullptr;
  std::vector<Site> suppressed_;
  Address region_ = 0;
  std::uint64_t region_bytes_ = 0;
};

inline Machine machine;

// For the report: "region+64", "new#1+8", "g_top".
std::string NameOf(Address address);

}  // namespace heaphammer::check
