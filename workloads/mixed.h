#pragma once

#include <bit>
#include <cstdint>

#include "workloads/slots.h"

namespace heaphammer {

class Mixed : public SlotWorkload {
 public:
  using SlotWorkload::SlotWorkload;

  static WorkloadInfo Info() {
    return {"mixed",
            "replace a random zeroed byte array of 8 B to 1 KiB, mostly small",
            "sizes, zeroing, refills",
            30'000'000,
            {Slots("arrays in the window", 1024)},
            Needs::kNothing,
            Family::kReference};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int thread) const {
    const auto window = memory.Root(memory.template NewArray<Array<std::uint8_t>>(slots()));
    SlotPicker picker = PickerFor(thread);
    std::uint64_t sum = 0;
    for (std::uint64_t i = 0, ops = Operations(); i < ops; ++i) {
      picker.Next();
      const std::size_t slot = picker.slot();
      const std::size_t length = LengthFrom(picker);
      if (const auto old = memory.Get(window, slot)) {
        const std::size_t old_length = memory.Length(old);
        sum += old_length + memory.Get(old, 0U) + memory.Get(old, old_length - 1) + memory.Get(old, kNeverWritten);
        memory.Drop(old);
      }
      const auto data = memory.template NewArray<std::uint8_t>(length);
      memory.Set(data, 0U, static_cast<std::uint8_t>(i));
      memory.Set(data, length - 1, static_cast<std::uint8_t>(i >> 8));
      memory.Set(window, slot, data);
    }
    DropTable(memory, window, [&](auto data) { memory.Drop(data); });
    return sum;
  }

  std::uint64_t Expected(int thread) const {
    return SumOfReplaced(thread, [](std::uint64_t i, const SlotPicker& picker) {
      return LengthFrom(picker) + (i & 255) + (i >> 8 & 255);
    });
  }

 private:
  // Reading this element makes the checksum depend on zeroing.
  static constexpr std::uint32_t kNeverWritten = 4;

  // Half the lengths are below 24, and each doubling of the range is half as likely as the last.
  static std::uint32_t LengthFrom(const SlotPicker& picker) {
    const std::uint32_t range = 16U << std::countr_zero(picker.bits() >> 24 | 64);
    return 8 + (picker.bits() >> 32 & (range - 1));
  }
};

}  // namespace heaphammer
