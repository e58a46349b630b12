#pragma once

#include <fmt/core.h>

#include "allocators/objects/handle_pool.h"
#include "harness/stress/graph_model.h"

namespace heaphammer {

// Rounds are meant to run out of memory now and then. This tells whether the heap had cause each time.
class OutOfMemoryAudit final : public HeapListener {
 public:
  explicit OutOfMemoryAudit(const HeapOptions& options)
      : adaptive_bytes_(options.adaptive() ? std::optional(options.heap_bytes) : std::nullopt) {}

  void OnCollection(const Collection& collection) override {
    if (!collection.live) return;
    needed_bytes_ = collection.live->old_bytes + collection.live->young_bytes + collection.pending_bytes +
                    collection.after.handles.touched * HandlePool::kBytesPerHandle;
    // With fixed sizes an object may be bound for old, whatever room the other spaces have.
    room_bytes_ = adaptive_bytes_.value_or(collection.after.old.capacity_bytes);
  }

  void OnOutOfMemory(const HeapView& /*view*/) override {
    if (needed_bytes_ >= room_bytes_ - room_bytes_ / kWasteShare || finding_) return;
    finding_ = fmt::format("out of memory, though the live data and the new object take only {} of {} bytes",
                           needed_bytes_, room_bytes_);
  }

  // A listener must not throw, so the finding waits for this. Only a running mutator may call it.
  void Check() const {
    if (finding_) throw Mismatch(*finding_);
  }

 private:
  static constexpr std::size_t kWasteShare = 4;  // Up to 1/4 of the room may be lost to buffers and rounding.

  const std::optional<std::size_t> adaptive_bytes_;
  std::size_t needed_bytes_ = 0;  // At the latest full collection.
  std::size_t room_bytes_ = 0;
  std::optional<std::string> finding_;
};

}  // namespace heaphammer
