// What the clients of plugins and of mallocs share: the meaning of a program's operations, and the ledger of blocks.
#pragma once

#include <functional>
#include <span>

#include "harness/check/clients/ledger.h"
#include "harness/check/clients/subject.h"
#include "harness/check/machine/accesses.h"
#include "harness/check/machine/threads.h"
#include "harness/check/search/client.h"

namespace heaphammer::check {

class AllocatorClient : public Client {
 public:
  static constexpr std::uint32_t kUndrained = ~std::uint32_t{0};

  // The repeats of an operation are cut short when they have taken `work_per_op` more than cheap calls would.
  AllocatorClient(const Subject& subject, std::uint64_t work_per_op) : subject_(subject), work_per_op_(work_per_op) {}

  void Load() override { subject_.Initialise(); }
  void Prepare(const Program& program) override;
  ThreadSet AssignThreads(const Program& program) override;
  void RunThread() override;
  bool HasEnding(const Program& program) const override;
  void End(const Program& program) override;
  bool makes_calls() const override { return true; }

  virtual bool can_release() const = 0;
  // How many blocks the latest drain got, or kUndrained if it took too long.
  std::uint32_t drained() const { return drained_; }

  // While it exists, `observer` is told of each repeat of an operation as it begins.
  class Observation {
   public:
    Observation(AllocatorClient& client, std::function<void(const Op&)> observer) : client_(client) {
      client.observer_ = std::move(observer);
    }
    ~Observation() { client_.observer_ = nullptr; }

   private:
    AllocatorClient& client_;
  };

 protected:
  // What differs between a plugin and a malloc. The running thread has begun, except in Create and Destroy.
  virtual bool Create() { return true; }
  virtual void Destroy() {}
  // Returns the thread's handle, or null if the allocator refuses the thread.
  virtual void* Attach() = 0;
  virtual void Detach() {}
  // Calls the allocator. Returns an empty block for null, and otherwise one that has been passed to Hold.
  virtual MallocBlock Obtain(const Op& op) = 0;
  virtual void GiveBack(const MallocBlock& block) = 0;
  // Does an operation that only this kind knows. Returns whether repeating it could do more.
  virtual bool PerformOther(const Op& /*op*/) { return false; }
  virtual void EndOther(const Program& /*program*/) {}

  static Ledger::Thread& Self() { return Ledger::Get().threads[scheduler.self().thread]; }

  // Starts and attaches the running thread, if need be. Returns false if it is refused.
  [[gnu::always_inline]] bool EnsureAttached() { return Self().handle != nullptr || Start(); }
  // Ends the running thread. `late` is as for EndThread.
  void Exit(void (*late)(void*) = nullptr);
  bool Allocate(const Op& op);
  // Takes one of the owner's blocks out of the ledger. Returns an empty block if it has none.
  MallocBlock TakeFromLedger(const Op& op);
  void AddToLedger(const MallocBlock& block);
  void PerformAll(std::span<const Op> ops);

  // The scheduling point between two calls. A fiber needs none before its first.
  [[gnu::always_inline]] void ArriveBetweenCalls() {
    Fiber& self = scheduler.self();
    if (std::exchange(arrived_after_[self.index], self.calls) != self.calls) scheduler.Arrive(kCallSite);
    self.previous_site = kCallSite;
  }

  // These enclose a call of the subject. `describe` gives the call with its arguments.
  template <class Describe>
  [[gnu::always_inline]] void BeginCall(const char* name, bool must_progress, Describe describe) {
    scheduler.self().call = name;
    scheduler.self().must_progress = must_progress;
    if (event_log.is_on) event_log.Append({.kind = Event::Kind::kCall, .name = name}, describe());
  }
  void BeginCall(const char* name) {
    BeginCall(name, /*must_progress=*/false, [&] { return std::string(name); });
  }
  [[gnu::always_inline]] static void EndCall(bool has_result = false, const void* result = nullptr) {
    machine.EndCall();
    event_log.Record({.kind = Event::Kind::kReturn,
                      .name = scheduler.self().call,
                      .bytes = has_result ? 1U : 0U,
                      .after = AddressOf(result)});
  }

  // Fails if the bytes overlap a block that is held.
  static void Hold(Address address, std::uint64_t bytes);
  static std::string DescribeGot(Address address, std::uint64_t bytes);

  const Subject& subject_;

 private:
  bool Start();
  void DetachIfAttached();
  void DestroyAll();
  bool Release(const Op& op);
  void Perform(const Op& op);
  bool PerformOnce(const Op& op);
  void Drain(std::uint64_t bytes);
  void BeginFiber();

  const std::uint64_t work_per_op_;
  // By fiber: its count of calls at its latest ArriveBetweenCalls.
  std::array<std::uint64_t, kThreads> arrived_after_{};
  std::array<std::vector<Op>, kClientThreads> own_ops_;
  std::function<void(const Op&)> observer_;
  std::uint32_t drained_ = 0;
};

}  // namespace heaphammer::check
