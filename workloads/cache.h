#pragma once

#include <cstdint>

#include "workloads/slots.h"

namespace heaphammer {

class Cache : public SlotWorkload {
 public:
  using SlotWorkload::SlotWorkload;

  static WorkloadInfo Info() {
    return {"cache",
            "replace a random entry of a large table, and its byte array",
            "cards, promotion, full collections",
            6'000'000,
            {Slots("entries in the table", 524'288)},
            Needs::kNothing,
            Family::kReference};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int thread) const {
    const auto drop = [&](auto entry) {
      memory.Drop(memory.Get(entry, Entry::kData));
      memory.Drop(entry);
    };
    const auto table = memory.Root(memory.template NewArray<Entry>(slots()));
    SlotPicker picker = PickerFor(thread);
    std::uint64_t sum = 0;
    for (std::uint64_t i = 0, ops = Operations(); i < ops; ++i) {
      picker.Next();
      const std::size_t slot = picker.slot();
      if (const auto old = memory.Get(table, slot)) {
        sum += memory.Get(old, Entry::kKey) + memory.Length(memory.Get(old, Entry::kData));
        drop(old);
      }
      const auto entry = memory.Root(memory.template New<Entry>());
      memory.Set(entry, Entry::kKey, i);
      const auto data = memory.template NewArray<std::uint8_t>(LengthFrom(picker));
      memory.Set(entry, Entry::kData, data);
      memory.Set(table, slot, entry.get());
    }
    DropTable(memory, table, drop);
    return sum;
  }

  std::uint64_t Expected(int thread) const {
    return SumOfReplaced(thread, [](std::uint64_t i, const SlotPicker& picker) { return i + LengthFrom(picker); });
  }

 private:
  struct Entry {
    static constexpr Field<std::uint64_t, "key"> kKey{};
    static constexpr Field<Array<std::uint8_t>, "data"> kData{};
    static constexpr Class kClass{"Entry", kKey, kData};
  };

  static std::uint32_t LengthFrom(const SlotPicker& picker) { return 16 + (picker.bits() >> 32 & 127); }
};

}  // namespace heaphammer
