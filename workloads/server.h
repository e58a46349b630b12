#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "workloads/rendezvous.h"
#include "workloads/slots.h"
#include "workloads/stamped_bytes.h"

namespace heaphammer {

// After Larson and Krishnan. Each worker has a table for one round, and then passes it to the next. A round first
// replaces every slot once, which drops all that the last worker made, and goes on at random for as long as gives those
// drops their share.
class Server : public SlotWorkload {
 public:
  explicit Server(const Job& job)
      : SlotWorkload(job),
        least_(static_cast<std::uint32_t>(job.parameters.at("min_bytes"))),
        lengths_(job.parameters.at("max_bytes") - least_ + 1),
        round_ops_(job.parameters.at("remote") == 0 ? job.ops
                                                    : std::uint64_t{100} * slots() / job.parameters.at("remote")),
        rendezvous_(job.threads) {
    if (least_ > job.parameters.at("max_bytes")) throw std::invalid_argument("server: min_bytes is above max_bytes");
  }

  static WorkloadInfo Info() {
    return {"server",
            "replace a random byte array in a table that passes between workers",
            "mixed sizes, cross-thread release",
            10'000'000,
            {Slots("arrays in each worker's table", 5000),
             {"min_bytes", "the shortest array", 8, 2, 1 << 30},
             {"max_bytes", "the longest array", 1000, 2, 1 << 30},
             {"remote", "percent of drops that are of another worker's array", 10, 0, 100}}};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int thread) const {
    return rendezvous_.Join([&] {
      const auto tables = memory.Root(rendezvous_.Broadcast(
          memory, thread, [&] { return memory.template NewArray<Array<Bytes>>(rendezvous_.threads()); }));
      const auto own = memory.template NewArray<Bytes>(slots());
      memory.Set(tables, thread, own);
      SlotPicker picker = PickerFor(thread);
      std::uint64_t sum = 0;
      int held = thread;
      for (std::uint64_t done = 0; done < Operations(); done += round_ops_, held = (held + 1) % rendezvous_.threads()) {
        sum += Serve(memory, memory.Get(tables, held), picker, done);
        rendezvous_.Meet(memory);
      }
      sum += ConsumeStampedTable(memory, memory.Get(tables, held));
      rendezvous_.Meet(memory);
      if (thread == 0) memory.Drop(tables);
      return sum;
    });
  }

  // Every array is read back once, by someone.
  std::uint64_t Expected(int thread) const {
    SlotPicker picker = PickerFor(thread);
    std::uint64_t sum = 0;
    for (std::uint64_t i = 0; i < Operations(); ++i) {
      picker.Next();
      sum += WorthOfStamped(LengthFrom(picker), i);
    }
    return sum;
  }

 private:
  // A prime above the most slots, so its multiples visit each slot once.
  static constexpr std::uint64_t kScatter = 2'654'435'761;

  std::uint32_t LengthFrom(const SlotPicker& picker) const {
    return least_ + static_cast<std::uint32_t>((picker.bits() >> 16 & 0xFFFF'FFFF) * lengths_ >> 32);
  }

  template <Memory M>
  std::uint64_t Serve(M& memory, RefIn<M, Array<Bytes>> unrooted, SlotPicker& shared_picker,
                      std::uint64_t first) const {
    const auto table = memory.Root(unrooted);
    const std::uint64_t step = kScatter % slots();
    SlotPicker picker = shared_picker;  // A copy can stay in registers.
    std::uint64_t sum = 0;
    std::uint64_t swept = 0;
    for (std::uint64_t i = 0, ops = std::min(round_ops_, Operations() - first); i < ops; ++i) {
      picker.Next();
      swept += swept + step < slots() ? step : step - slots();
      const std::size_t slot = i < slots() ? swept : picker.slot();
      sum += ConsumeStampedBytes(memory, memory.Get(table, slot));
      const auto bytes = NewStampedBytes(memory, LengthFrom(picker), first + i);
      memory.Set(table, slot, bytes);
    }
    shared_picker = picker;
    return sum;
  }

  const std::uint32_t least_;
  const std::uint64_t lengths_;
  const std::uint64_t round_ops_;
  mutable Rendezvous rendezvous_;
};

}  // namespace heaphammer
