#pragma once

#include <cstdint>

#include "workloads/rendezvous.h"
#include "workloads/workload.h"

namespace heaphammer {

// After Hoard's cache-scratch. Thread 0 makes a tiny object for each thread, so they lie side by side. Each drops its
// own, and then makes, writes and drops others. An allocator that hands the same place back keeps them on one cache
// line.
class Scratch {
 public:
  explicit Scratch(const Job& job)
      : ops_(job.ops), writes_(static_cast<std::uint32_t>(job.parameters.at("writes"))), rendezvous_(job.threads) {}

  static WorkloadInfo Info() {
    return {"scratch",
            "make an 8-byte object, write to it again and again, and drop it",
            "false sharing",
            3'000'000,
            {{"writes", "increments of each object", 100, 1, 1 << 16}}};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int thread) const {
    return rendezvous_.Join([&] {
      const auto gifts = memory.Root(rendezvous_.Broadcast(memory, thread, [&] { return MakeGifts(memory); }));
      memory.Drop(memory.Get(gifts, thread));
      memory.Set(gifts, thread, RefIn<M, Counter>{});
      rendezvous_.Meet(memory);
      if (thread == 0) memory.Drop(gifts);
      std::uint64_t sum = 0;
      for (std::uint64_t left = ops_; left > 0; --left) {
        const auto counter = memory.template NewArray<std::uint32_t>(1);
        volatile std::uint32_t& count = memory.Elements(counter).front();
        for (std::uint32_t write = 0, writes = writes_; write < writes; ++write) count = count + 1;
        sum += count;
        memory.Drop(counter);
        memory.Poll();
      }
      return sum;
    });
  }

  std::uint64_t Expected(int /*thread*/) const { return ops_ * writes_; }
  std::uint64_t Operations() const { return ops_; }

 private:
  using Counter = Array<std::uint32_t>;

  template <Memory M>
  RefIn<M, Array<Counter>> MakeGifts(M& memory) const {
    const auto gifts = memory.Root(memory.template NewArray<Counter>(rendezvous_.threads()));
    for (int thread = 0; thread < rendezvous_.threads(); ++thread) {
      const auto gift = memory.template NewArray<std::uint32_t>(1);
      memory.Set(gifts, thread, gift);
    }
    return gifts.get();
  }

  const std::uint64_t ops_;
  const std::uint32_t writes_;
  mutable Rendezvous rendezvous_;
};

}  // namespace heaphammer
