#pragma once

#include <algorithm>
#include <cstdint>

#include "workloads/slots.h"

namespace heaphammer {

class Churn : public SlotWorkload {
 public:
  using SlotWorkload::SlotWorkload;

  static WorkloadInfo Info() {
    return {"churn",           "replace the next cell of a window",          "fast path, write barrier",
            100'000'000,       {Slots("16-byte cells in the window", 1024)}, Needs::kNothing,
            Family::kReference};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int thread) const {
    const auto window = memory.Root(memory.template NewArray<Cell>(slots()));
    const auto spares = memory.Root(memory.template NewArray<Cell>(kSpareCells));
    for (std::uint32_t slot = 0; slot < kSpareCells; ++slot) {
      const auto cell = memory.template New<Cell>();
      memory.Set(spares, slot, cell);
    }
    std::uint64_t sum = 0;
    for (std::uint64_t done = 0; done < Operations(); done += slots()) {
      const std::uint64_t lap = std::min<std::uint64_t>(slots(), Operations() - done);
      for (std::uint64_t slot = 0, value = done + thread; slot < lap; ++slot, ++value) {
        if (const auto old = memory.Get(window, slot)) {
          sum += memory.Get(old, Cell::kValue);
          memory.Drop(old);
        }
        const auto cell = memory.template New<Cell>();
        memory.Set(cell, Cell::kValue, value);
        memory.Set(window, slot, cell);
      }
    }
    const auto drop = [&](auto cell) { memory.Drop(cell); };
    DropTable(memory, spares, drop);
    DropTable(memory, window, drop);
    return sum;
  }

  std::uint64_t Expected(int thread) const {
    // Every cell but those of the last lap is read back, and cell i holds i + thread.
    const __uint128_t read = Operations() - std::min<std::uint64_t>(Operations(), slots());
    return static_cast<std::uint64_t>(read * (read - 1) / 2 + read * thread);
  }

 private:
  struct Cell {
    static constexpr Field<std::uint64_t, "value"> kValue{};
    static constexpr Field<Cell, "link"> kLink{};
    static constexpr Class kClass{"Cell", kValue, kLink};
  };

  // With exactly 1,024 cells live, mimalloc's page is always full and every call takes its slow path.
  static constexpr std::uint32_t kSpareCells = 100;
};

}  // namespace heaphammer
