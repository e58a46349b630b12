// Deliberate bugs, there to show that stress catches them. They are put in from outside: the heap has none of them.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "allocators/heap/heap.h"

namespace heaphammer {

enum class PlantedFault { kNone, kDroppedBarrier, kMissedRoot, kRacyForwarding, kLostWakeup, kLostRoom };

// The values of --plant, in that order.
inline constexpr std::array<std::string_view, 6> kPlantedFaultNames = {
    "none", "dropped-barrier", "missed-root", "racy-forwarding", "lost-wakeup", "lost-room"};

class HeapWithFault {
 public:
  HeapWithFault(HeapOptions options, PlantedFault fault);

  Heap& heap() { return heap_; }

 private:
  std::unique_ptr<HeapListener> listener_;
  Heap heap_;
};

}  // namespace heaphammer
