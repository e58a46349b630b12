// Which blocks the clients hold. It lives in the space, so it is undone along with the allocator's memory.
#pragma once

#include "harness/check/contract/environment.h"
#include "harness/check/machine/memory.h"

namespace heaphammer::check {

class Ledger {
 public:
  struct alignas(64) Entry {
    MallocBlock block;
    // Its owner's clock, which a thread that takes the block over acquires, as a program that passed it on would.
    std::array<std::uint32_t, kClientThreads> published;
  };

  struct Thread {
    std::uint32_t held() const { return end - first; }

    void* handle;         // Null unless it is attached.
    std::uint32_t first;  // Its blocks, oldest first, in a ring.
    std::uint32_t end;
  };

  // A fiber passes this to Edit once, when it starts.
  struct alignas(64) Summary {
    std::array<Thread, kClientThreads> threads;
    void* allocator;
    std::uint64_t held_bytes;
    std::uint32_t served;
    bool is_created;
  };

  static constexpr std::uint32_t kMaxHeld = kUntilDone / 2;

  static Summary& Get() { return Whole().summary_; }
  static Entry& EntryAt(unsigned thread, std::uint32_t index) { return Whole().entries_[index % kMaxHeld][thread]; }

  template <class Visit>
  static void ForEachBlock(Visit visit) {
    for (unsigned owner = 0; owner < kClientThreads; ++owner) {
      const Thread& thread = Get().threads[owner];
      for (std::uint32_t index = thread.first; index != thread.end; ++index) visit(owner, EntryAt(owner, index).block);
    }
  }

 private:
  static Ledger& Whole() { return *At<Ledger>(BaseOf(Area::kLedger)); }

  Summary summary_;
  std::array<std::array<Entry, kClientThreads>, kMaxHeld> entries_;
};

}  // namespace heaphammer::check
