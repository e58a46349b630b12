#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "allocators/platform/units.h"
#include "workloads/stamped_bytes.h"
#include "workloads/workload.h"

namespace heaphammer {

// Each phase fills memory with arrays of one length and a few large ones, and then drops all but a few, evenly spaced.
// Those last until their length comes round again, so the room between them is of use only to other sizes.
class Phases {
 public:
  explicit Phases(const Job& job)
      : ops_(job.ops),
        seed_(job.seed),
        phase_bytes_(job.parameters.at("bytes")),
        keep_(static_cast<std::uint32_t>(job.parameters.at("keep"))) {}

  static WorkloadInfo Info() {
    return {"phases",
            "make one array in a phase that fills memory with one size and keeps a few",
            "fragmentation, reuse across sizes",
            14'000'000,
            {{"bytes", "what each phase fills", 16 * kMiB, 4 * kKiB, 4 * kGiB},
             {"keep", "one array in this many outlasts its phase", 16, 1, 1 << 20}}};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int /*thread*/) const {
    const auto survivors = memory.Root(memory.template NewArray<Array<Bytes>>(kLengths.size()));
    std::uint64_t sum = 0;
    ForEachPhase([&](const Phase& phase) {
      sum += ConsumeStampedTable(memory, memory.Get(survivors, phase.kind));
      const auto kept = memory.template NewArray<Bytes>((phase.count + keep_ - 1) / keep_);
      memory.Set(survivors, phase.kind, kept);
      const auto filled = memory.Root(memory.template NewArray<Bytes>(phase.count));
      ForEachArray(phase, [&](std::uint32_t index, std::uint32_t length) {
        const auto bytes = NewStampedBytes(memory, length, seed_ + index);
        memory.Set(filled, index, bytes);
      });
      for (std::uint32_t index = 0; index < phase.count; index += keep_) {
        memory.Set(memory.Get(survivors, phase.kind), index / keep_, memory.Get(filled, index));
        memory.Set(filled, index, RefIn<M, Bytes>{});
        memory.Poll();
      }
      sum += ConsumeStampedTable(memory, filled.get());
    });
    for (std::size_t kind = 0; kind < kLengths.size(); ++kind) {
      sum += ConsumeStampedTable(memory, memory.Get(survivors, kind));
    }
    memory.Drop(survivors);
    return sum;
  }

  std::uint64_t Expected(int /*thread*/) const {
    std::uint64_t sum = 0;
    ForEachPhase([&](const Phase& phase) {
      ForEachArray(phase,
                   [&](std::uint32_t index, std::uint32_t length) { sum += WorthOfStamped(length, seed_ + index); });
    });
    return sum;
  }

  std::uint64_t Operations() const { return ops_; }

 private:
  struct Phase {
    std::size_t kind;  // An index of kLengths.
    std::uint32_t count;
  };

  static constexpr std::array<std::uint32_t, 8> kLengths = {24, 200, 56, 1000, 104, 3000, 40, 440};
  static constexpr std::uint32_t kLargeArraysInPhase = 16;

  // The last phase ends where the operations do.
  void ForEachPhase(auto visit) const {
    std::size_t kind = 0;
    for (std::uint64_t left = ops_; left > 0; kind = (kind + 1) % kLengths.size()) {
      const std::uint64_t count = std::min(left, phase_bytes_ / kLengths[kind]);
      visit(Phase{kind, static_cast<std::uint32_t>(count)});
      left -= count;
    }
  }

  // The large arrays are 1/256 to 4/256 of a phase each. Their spacing is odd, so that some are kept and some are not.
  void ForEachArray(const Phase& phase, auto visit) const {
    const std::uint64_t spacing = phase_bytes_ / kLengths[phase.kind] / kLargeArraysInPhase | 1;
    std::uint64_t next_large = spacing / 2;
    for (std::uint32_t index = 0; index < phase.count; ++index) {
      std::uint32_t length = kLengths[phase.kind];
      if (index == next_large) [[unlikely]] {
        length += static_cast<std::uint32_t>(phase_bytes_ / 256 * (1 + index % 4));
        next_large += spacing;
      }
      visit(index, length);
    }
  }

  const std::uint64_t ops_;
  const std::uint64_t seed_;
  const std::uint64_t phase_bytes_;
  const std::uint32_t keep_;
};

}  // namespace heaphammer
