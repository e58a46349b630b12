// What the workloads that replace slots of a table have in common.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "workloads/memory.h"
#include "workloads/workload.h"

namespace heaphammer {

// A linear congruential generator, each of whose values also picks a slot.
class SlotPicker {
 public:
  SlotPicker(std::uint64_t state, std::uint32_t slots) : state_(state), slots_(slots) {}

  void Next() { state_ = state_ * 6364136223846793005ULL + 1442695040888963407ULL; }
  std::uint64_t bits() const { return state_; }
  // The high half of the product. For 2^k slots that is the generator's top k bits.
  std::size_t slot() const { return static_cast<std::size_t>(__uint128_t{state_} * slots_ >> 64); }

 private:
  std::uint64_t state_;
  std::uint64_t slots_;
};

class SlotWorkload {
 public:
  explicit SlotWorkload(const Job& job)
      : ops_(job.ops), seed_(job.seed), slots_(static_cast<std::uint32_t>(job.parameters.at("slots"))) {}

  std::uint64_t Operations() const { return ops_; }

 protected:
  static Parameter Slots(std::string_view meaning, std::uint64_t default_value) {
    return {"slots", meaning, default_value, 1, std::uint64_t{1} << 28};
  }

  std::uint32_t slots() const { return slots_; }
  SlotPicker PickerFor(int thread) const { return {seed_ + thread + 1, slots_}; }

  // The checksum of a run in which operation i fills a random slot with something worth `worth(i, picker)`, and adds
  // the worth of what was there.
  template <class Worth>
  std::uint64_t SumOfReplaced(int thread, Worth worth) const {
    std::vector<std::uint64_t> table(slots_);
    SlotPicker picker = PickerFor(thread);
    std::uint64_t sum = 0;
    for (std::uint64_t i = 0; i < ops_; ++i) {
      picker.Next();
      sum += std::exchange(table[picker.slot()], worth(i, picker));
    }
    return sum;
  }

  // Drops a rooted table, after handing each of its elements to `drop`.
  template <Memory M, class Table, class DropElement>
  static void DropTable(M& memory, const Table& table, DropElement drop) {
    if constexpr (M::kFrees) {
      for (std::uint32_t slot = 0, length = memory.Length(table); slot < length; ++slot) {
        if (const auto element = memory.Get(table, slot)) drop(element);
      }
      memory.Drop(table);
    }
  }

 private:
  std::uint64_t ops_;
  std::uint64_t seed_;
  std::uint32_t slots_;
};

}  // namespace heaphammer
