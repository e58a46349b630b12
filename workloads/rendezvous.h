#pragma once

#include <atomic>
#include <cstdint>

#include "allocators/platform/signal.h"
#include "workloads/memory.h"

namespace heaphammer {

// A barrier and a broadcast for the threads of one pass of a workload. If one thread throws, the others stop waiting
// for it. The atomics are seq_cst, as Signal needs.
class Rendezvous {
 public:
  explicit Rendezvous(int threads) : threads_(threads) {}

  int threads() const { return threads_; }

  // Each thread runs all its work as `part`. Returns its result, or 0 if another thread's exception cut it short.
  std::uint64_t Join(auto part) {
    try {
      return part();
    } catch (const Abandoned&) {
      return 0;
    } catch (...) {
      abandoned_ = true;
      signal_.Notify();
      throw;
    }
  }

  // Waits until every thread has called it.
  template <Memory M>
  void Meet(M& memory) {
    memory.Block([this] { AwaitAll(); });
  }

  // Every thread calls it once, and gets the object that thread 0 makes.
  template <Memory M, class Make>
  std::invoke_result_t<Make> Broadcast(M& memory, int thread, Make make) {
    // Nothing between the two meetings can fail, so the shared root outlasts its readers.
    if (thread == 0) {
      const auto shared = memory.Share(make());
      shared_ = &shared;
      Meet(memory);
      Meet(memory);
      return memory.Get(shared);
    }
    Meet(memory);
    const auto taken = memory.Root(memory.Get(*static_cast<const decltype(memory.Share(make()))*>(shared_)));
    Meet(memory);
    return taken.get();
  }

 private:
  struct Abandoned {};

  static constexpr std::uint64_t kSpinNs = 20'000;  // About what a sleep and a wake-up cost.

  [[gnu::noinline]] void AwaitAll() {
    const std::uint64_t arrival = arrivals_++;
    const std::uint64_t complete = arrival - arrival % threads_ + threads_;
    if (arrival + 1 == complete) signal_.Notify();
    signal_.Await(kSpinNs, [&] { return arrivals_ >= complete || abandoned_; });
    if (arrivals_ < complete) throw Abandoned();
  }

  const int threads_;
  std::atomic<std::uint64_t> arrivals_ = 0;
  std::atomic<bool> abandoned_ = false;
  Signal signal_;
  const void* shared_ = nullptr;  // On thread 0's stack.
};

}  // namespace heaphammer
