#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "allocators/collectors/generations.h"
#include "allocators/heap/policy/sizing.h"
#include "allocators/heap/spaces/prefaulter.h"

namespace heaphammer {

// Keeps the spaces' resident memory within the heap's size, although together they reserve more addresses than that.
//
// Faulting a page in is slow, so a space that shrinks keeps its pages until another space needs them, or until the heap
// has not needed them for a second. Under AddressSanitizer this class also poisons memory before its first use.
class Footprint {
 public:
  explicit Footprint(Generations& generations) : generations_(generations) {}
  Footprint(const Footprint&) = delete;
  Footprint& operator=(const Footprint&) = delete;
  ~Footprint();

  // Spaces calls these as things happen. All but OnOldAllocation need the world stopped.
  void OnPlan(const SpacePlan& plan, std::uint64_t now_ns);  // The spaces already have the plan's capacities.
  void OnIdle();
  void BeforeScavenge();
  void BeforeSweep();
  void BeforeCompaction(std::size_t live_bytes);
  void OnOldAllocation(const std::byte* end);  // A mutator has taken memory from old, and has not yet touched it.

  Prefaulter& prefaulter() { return prefaulter_; }

 private:
  // Three lengths from the start of a space: what it may fill before the next event, what may be resident, and what has
  // been poisoned for AddressSanitizer.
  struct Account {
    std::size_t needed_bytes = 0;
    std::size_t touched_bytes = 0;
    std::size_t poisoned_bytes = 0;
  };

  // What Trim does with pages: returns them to the kernel, or remaps them to a space that needs pages. Remapping needs
  // the world stopped.
  enum class Spare { kGiveBack, kPassOn };

  static constexpr std::size_t kOld = 0;

  void NoteExtents();
  void Prepare(std::size_t survivor_bytes);
  void PassOnSparePages(std::size_t survivor_bytes);
  void SchedulePrefaults();
  void GiveBackUnneeded(std::uint64_t now_ns);
  void Need(std::size_t space, std::size_t bytes);
  void NeedForSurvivors(std::size_t survivor_bytes);
  void Balance(std::size_t limit_bytes, Spare spare);
  void Trim(std::size_t space, std::size_t kept_bytes, Spare spare);
  std::byte* ClaimUntouchedPage();

  Generations& generations_;
  SpacePlan plan_;
  Prefaulter prefaulter_;
  std::array<Account, Generations::kSpaces> accounts_;
  std::uint64_t unneeded_check_ns_ = 0;
  std::size_t lately_needed_bytes_ = 0;  // The peak need of all spaces together, since unneeded_check_ns_.
  // Old is accounted for up to here, so allocations below this address take no lock.
  std::atomic<const std::byte*> old_covered_ = nullptr;
  std::mutex old_mutex_;
};

}  // namespace heaphammer
