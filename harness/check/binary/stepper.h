// Stops one thread again and again inside the allocator, and each time has a second thread do some work.
#pragma once

#include <sys/ucontext.h>

#include "harness/check/binary/caller.h"
#include "harness/check/binary/stack.h"
#include "harness/check/binary/thread.h"

namespace heaphammer::check {

// The thread that is stopped is the leader, and the other is its peer. The peer runs only while the leader is in a
// call or in its exit, and the leader does not get past that until the work is done. So the two may share data.
//
// A process has at most one Stepper, which must never be destroyed.
class Stepper : private Caller::Observer {
 public:
  // Called by the hook in pthread_mutex_unlock.
  static void OnUnlock(std::uintptr_t code, const void* mutex);

 protected:
  // What the leader does when the peer has to wait for it.
  enum class OnWait : std::uint8_t { kReportBlocking, kGoOn };

  struct Place {
    std::uintptr_t code = 0;
    std::uintptr_t stack = 0;     // The stack pointer, which tells apart most callers of one function.
    const void* mutex = nullptr;  // Set if the leader is about to unlock it.
    bool follows_atomic = false;  // Whether the last instruction was an atomic read-modify-write.
  };

  // Counts visits to places, without allocating. A collision only hides a place.
  class Visits {
   public:
    std::uint8_t& At(std::uint64_t key) { return counts_[Mix(key) % counts_.size()]; }

   private:
    std::array<std::uint8_t, 1 << 20> counts_{};
  };

  Stepper(Subject& subject, OnWait on_wait);
  ~Stepper() = default;

  // Runs `body` on a new leader, whose exit is stepped too if `single_steps_` is set at its end. A Stepper that reports
  // blocking finishes the subject if it finds some.
  void Lead(const std::function<void(Caller&)>& body);

  // This runs on the leader, inside the allocator, and so must not allocate.
  virtual bool ShouldStop(const Place& place) = 0;
  // This runs on the peer, once for each stop.
  virtual void Work(Caller& peer) = 0;

  bool has_steps_left() const;
  bool has_found_blocking() const { return evidence_ != nullptr; }
  // Whether the leader is still at its latest stop.
  bool is_stopped() const { return is_stopped_; }
  // Changes whenever the leader enters a call.
  std::uint64_t leader_calls() const { return leader_calls_; }
  // These describe the latest stop. The first gives text such as "in free(p)".
  std::string DescribeStop() const;
  void AddLeaderRows(std::vector<Row>& rows, std::uint8_t thread) const;

  Subject& subject_;
  // If this is set, the leader's calls are single-stepped. If not, it stops only where it unlocks a POSIX mutex.
  bool single_steps_ = false;

 private:
  static void OnSignal(int signal, greg_t* registers);
  void BeforeCall() override;
  void AfterCall() override;
  void OnLeaderTrap(greg_t* registers);
  void OnPeerTrap(greg_t* registers);
  void ConsiderStop(const Place& place);
  void AwaitPeerBriefly();
  void AwaitPeerOrProof();
  bool PeerLoops(std::uint64_t crossings);
  [[noreturn]] void Serve();
  [[noreturn]] void ReportBlocking();

  const OnWait on_wait_;
  std::optional<Thread> peer_thread_;
  std::atomic<pid_t> peer_ = 0;
  clockid_t peer_clock_{};
  Caller* peer_caller_ = nullptr;
  Semaphore go_;
  Semaphore done_;

  // Only the leader writes these.
  std::uint64_t leaders_ = 0;
  std::uint64_t leader_calls_ = 0;
  std::uintptr_t last_code_ = 0;
  Visits stepped_;
  std::uint64_t steps_at_old_places_ = 0;  // In a row, and within one call.
  bool peer_is_busy_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::optional<MallocCall> stopped_call_;  // Nothing if the leader was stopped in its exit.
  Stack leader_stack_;

  std::atomic<const char*> evidence_ = nullptr;  // Set once the peer is known to be blocked.
  MallocCall blocked_call_;
  Stack peer_stack_;
  std::atomic<bool> traces_peer_ = false;
  std::atomic<bool> interrupted_ = false;
  Visits traced_;
  std::atomic<std::uint64_t> traced_steps_ = 0;
  std::atomic<std::uint64_t> last_new_step_ = 0;
};

}  // namespace heaphammer::check
