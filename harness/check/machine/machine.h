// Runs a plugin's threads as fibers, one at a time. The plugin's instrumentation calls hooks, which are scheduling
// points; between two of them a thread runs undisturbed.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <string>

#include "harness/check/machine/event.h"
#include "harness/check/machine/ledger.h"
#include "harness/check/machine/private_heap.h"
#include "harness/check/machine/race_detector.h"

namespace heaphammer::check {

enum class Stop : std::uint8_t { kLimit, kCallEnded, kSpinning, kWatched, kBlocked, kFinished, kFault };

// When a running fiber must hand control back. Run counts `steps` and `arrivals` down.
struct Limits {
  std::uint64_t steps = Leg::kEndless;
  Site site = kNoSite;
  std::uint64_t arrivals = 0;  // At `site`.
  bool at_call_end = false;
  bool at_spin = false;  // When it seems to go round in circles. This steers the search, and proves nothing.
};

inline Limits LimitsOf(const Leg& leg) {
  return leg.site == kNoSite ? Limits{.steps = leg.count} : Limits{.site = leg.site, .arrivals = leg.count};
}

struct Fiber {
  enum class State : std::uint8_t { kFinished, kRunnable, kBlocked };

  // Raw contexts, because a fiber is abandoned without unwinding when its execution fails.
  boost::context::detail::fcontext_t context = nullptr;
  State state = State::kFinished;
  std::uint8_t thread = 0;     // Whose part it plays: the serial fiber plays them all.
  bool must_progress = false;  // Within hh_allocate or hh_release.
  std::uint8_t unchecked = 0;  // How many no_sanitize("thread") functions it is in.
  std::uint32_t idles = 0;     // Pauses since its last access.
  std::uint64_t calls = 0;     // That have returned.
  Site site = kNoSite;         // Where it stands,
  Site previous_site = kNoSite;
  Address code = 0;
  Address target = 0;  // and what it is about to access or is blocked on.
  std::uint8_t target_bytes = 0;
};

// Hooks have no argument to find it by, so there is one machine to a process.
class Machine {
 public:
  struct Failure {
    Fault fault = Fault::kCrash;
    std::string message;
    Site stale_read = kNoSite;
  };

  void Start(const Image& image);

  // For the scheduler.

  void Spawn(unsigned index, void (*body)(void*), void* argument);
  Stop Run(unsigned index, Limits& limits);
  // Stops a fiber after it has changed the word back to its present value. No bytes ends the watch.
  void Watch(Address address, std::size_t bytes);
  std::uint64_t HashStack(unsigned index) const;
  // For the report: "region+64", "new#1+8", "g_top".
  std::string NameOf(Address address) const;

  // For hooks and clients, on a fiber.

  Fiber& self() { return *self_; }

  // A scheduling point. `code` is the hook's return address.
  void Arrive(const void* code, Address target = 0, std::size_t target_bytes = 0) {
    self_->code = AddressOf(code);
    self_->target = target;
    self_->target_bytes = static_cast<std::uint8_t>(target_bytes);
    ArriveAt(SiteOf(self_->code));
  }
  void ArriveAt(Site site) {
    self_->site = site;
    ++steps;
    if (site == limits_.site && --limits_.arrivals == 0) stop_step_ = 0;
    if (steps >= stop_step_) Suspend(pending_stop_);
  }

  // Reports what was done at the latest scheduling point.
  [[gnu::always_inline]] void Did(const Event& event) {
    Cover(event.kind == Event::Kind::kFailedCas);
    if (limits_.at_spin) NoticeSpin(event.address + static_cast<std::uint64_t>(event.before) * 0x10001);
    if (event.address == watched_ && event.writes() && event.after == watched_value_ && event.before != event.after) {
      StopAtNextPoint(Stop::kWatched);
    }
    Trace(event, self_->code);
  }

  // Checks an access by the plugin that is about to happen, against all but races.
  [[gnu::always_inline]] void Vet(Address address, std::size_t bytes, bool is_write, Address code) {
    const bool bad = IsIn(Area::kRegion, address)
                         ? is_write && Ledger::AnyHeld(address, bytes)
                         : PrivateHeap::Contains(address) && PrivateHeap::IsPoisoned(address, bytes);
    if (bad) FailAccess(address, bytes, is_write, code);
  }

  // A plain access by the plugin or, with no `code`, by the client.
  void Access(Address address, std::size_t bytes, bool is_write, Address code);
  void CheckAtomic(Address address, std::size_t bytes, RaceDetector::Atomic kind, std::memory_order order);

  void Acquire(Address address) {
    if (races.enabled()) races.Acquire(address);
  }
  void Release(Address address) {
    if (races.enabled()) races.Release(address);
  }

  void EndCall() {
    ++self_->calls;
    self_->must_progress = false;
    ForgetSpin();
    if (limits_.at_call_end) StopAtNextPoint(Stop::kCallEnded);
  }

  void Block(Address on);
  // Returns how many woke.
  unsigned Wake(Address on, unsigned most = kFibers);

  [[gnu::always_inline]] void Trace(const Event& event, Address code = 0) {
    if (tracing) [[unlikely]] {
      Record(event, code);
    }
  }

  [[noreturn]] void Fail(Fault fault, std::string message);
  // As Fail, with a last line in the interleaving.
  [[noreturn]] void FailAt(Address code, const char* what, Fault fault, std::string message);

  bool is_running() const { return self_ != nullptr; }
  bool is_concurrent() const { return self_ != &fibers[kSerialFiber]; }

  AddressSpace space;
  RaceDetector races;
  std::array<Fiber, kFibers> fibers{};
  Failure failure;

  std::uint64_t steps = 0;
  std::uint64_t accesses = 0;  // Plain ones, by the plugin.
  std::uint64_t work() const { return steps + accesses / 4; }
  std::vector<Site> excused_reads;

  bool tracing = false;
  std::vector<Event> events;

  // Coverage. A feature is a site with its outcome and the same thread's site before it.
  std::uint64_t features = 0;
  std::vector<std::uint32_t> last_visit;  // By site: the value of `visit` when it was last reached, or 0.
  std::vector<std::uint32_t> visits;      // By site.
  std::uint32_t visit = 1;
  std::vector<Site> visited;  // Those first reached since `visit` was raised.
  void StartVisit() {
    ++visit;
    visited.clear();
  }

 private:
  static void Enter(boost::context::detail::transfer_t from);

  Site SiteOf(Address code) const {
    return code - first_code_ < site_by_code_.size() ? site_by_code_[code - first_code_] : kIndirectSite;
  }

  void Cover(bool failed) {
    const Site site = self_->site;
    bool& seen = seen_features_[(self_->previous_site * 1021U + site * 2U + (failed ? 1 : 0)) % seen_features_.size()];
    self_->previous_site = site;
    if (!seen || last_visit[site] != visit) [[unlikely]] {
      Discover(seen);
    }
  }

  void NoticeSpin(std::uint64_t what) {
    const std::uint64_t key = (what + self_->site * std::uint64_t{0x1000193}) * 0x9e3779b97f4a7c15;
    std::uint64_t& slot = recent_[key >> 56];
    suspicion_ += slot == key + stretch_ ? kSuspicious / 3 : 1;
    slot = key + stretch_;
    if (suspicion_ >= kSuspicious) StopAtNextPoint(Stop::kSpinning);
  }
  void ForgetSpin() {
    ++stretch_;
    suspicion_ = 0;
  }

  void StopAtNextPoint(Stop stop) {
    stop_step_ = 0;
    pending_stop_ = stop;
  }

  void Discover(bool& seen);
  void Suspend(Stop stop);
  void Record(Event event, Address code);
  bool IsExcused(Address code) const;
  [[noreturn]] void FailAccess(Address address, std::size_t bytes, bool is_write, Address code);
  [[noreturn]] void FailRace(Address address, bool is_write);

  // A thread is suspected of spinning when, undisturbed and within one call, it has taken this many steps or has
  // three times seen the same value at the same place.
  static constexpr std::uint32_t kSuspicious = 3072;

  const Image* image_ = nullptr;
  Address first_code_ = 0;
  std::vector<Site> site_by_code_;

  Fiber* self_ = nullptr;
  boost::context::detail::fcontext_t scheduler_ = nullptr;
  std::array<std::pair<void (*)(void*), void*>, kFibers> bodies_{};
  Limits limits_;
  std::uint64_t stop_step_ = 0;
  Stop pending_stop_ = Stop::kLimit;

  Address watched_ = 0;
  Word watched_value_ = 0;

  std::uint64_t stretch_ = 0;
  std::uint32_t suspicion_ = 0;
  std::array<std::uint64_t, 256> recent_{};
  std::array<bool, 1 << 16> seen_features_{};
};

// These two are inline because, after a switch of stacks, the processor mispredicts the return from every frame.
[[gnu::always_inline]] inline Stop Machine::Run(unsigned index, Limits& limits) {
  if (races.enabled()) races.SwitchTo(index);
  const std::uint64_t first_step = steps;
  limits_ = limits;
  stop_step_ = steps + limits.steps;
  pending_stop_ = Stop::kLimit;
  ForgetSpin();
  self_ = &fibers[index];
  fibers[index].context = boost::context::detail::jump_fcontext(self_->context, nullptr).fctx;
  self_ = nullptr;
  if (pending_stop_ >= Stop::kBlocked) ++steps;  // It took a last step, though to no scheduling point.
  limits.steps -= steps - first_step;
  limits.arrivals = limits_.arrivals;
  return pending_stop_;
}

[[gnu::always_inline]] inline void Machine::Suspend(Stop stop) {
  pending_stop_ = stop;
  scheduler_ = boost::context::detail::jump_fcontext(scheduler_, nullptr).fctx;
}

extern Machine machine;

// "thread 1", or "the main thread".
std::string ThreadName(unsigned thread);

}  // namespace heaphammer::check
