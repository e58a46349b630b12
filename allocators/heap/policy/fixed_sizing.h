#pragma once

#include "allocators/heap/policy/sizing.h"

namespace heaphammer {

// Each space has all that is reserved for it, as in HotSpot's Serial collector with -Xms equal to -Xmx.
class FixedSizing final : public Sizing {
 public:
  explicit FixedSizing(const SpaceSizes& sizes) : sizes_(sizes) {}

  SpaceSizes reserved() const override { return sizes_; }

  SpacePlan Plan(const HeapUsage& /*usage*/, Demand /*demand*/) override {
    return {.eden_bytes = sizes_.eden_bytes,
            .from_bytes = sizes_.survivor_bytes,
            .to_bytes = sizes_.survivor_bytes,
            .old_bytes = sizes_.old_bytes,
            .resident_limit_bytes = sizes_.old_bytes + sizes_.eden_bytes + 2 * sizes_.survivor_bytes,
            .nominal_survivor_bytes = sizes_.survivor_bytes};
  }

 private:
  const SpaceSizes sizes_;
};

}  // namespace heaphammer
