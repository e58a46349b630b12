#include "allocators/heap/policy/heap_growth.h"

namespace heaphammer {
namespace {

constexpr double kLeastPerLive = 2;
constexpr double kMostPerLive = 4.8;  // With the side tables, the total stays under 5 times.

// The remembered peak falls by only 1/16 at each full collection, so that one collection at a moment of little live
// data does not halve the heap.
constexpr std::size_t kPeakDecayShare = 16;

constexpr std::size_t kSteadyShare = 8;  // Live data up to 1/8 above the peak does not count as growing.
constexpr std::size_t kOverdraftShare = 4;

}  // namespace

void HeapGrowth::Observe(const Collection& collection) {
  collecting_ns_ += collection.duration_ns;
  if (collection.kind != CollectionKind::kFull) return;
  if (collection.cause == CollectionCause::kIdle) peak_live_bytes_ = collecting_ns_ = 0;
  live_bytes_ = collection.live->old_bytes + collection.live->young_bytes;
  growing_ = live_bytes_ > peak_live_bytes_ + peak_live_bytes_ / kSteadyShare;
  // A program asks for a collection when it expects little to be alive, which says nothing of its next peak.
  if (collection.cause != CollectionCause::kExplicit) peak_live_bytes_ -= peak_live_bytes_ / kPeakDecayShare;
  peak_live_bytes_ = std::max(live_bytes_, peak_live_bytes_);
  kept_bytes_ = 0;
}

std::size_t HeapGrowth::SizeFor(std::size_t live_bytes, const Need& need,
                                std::optional<double> fault_ns_per_byte) const {
  const auto live = static_cast<double>(std::max(live_bytes, peak_live_bytes_));
  double bytes = kMostPerLive * live;
  if (fault_ns_per_byte) {
    bytes = std::min(bytes, kLeastPerLive * live + static_cast<double>(collecting_ns_) / *fault_ns_per_byte);
  }
  const std::size_t size_bytes = std::max(static_cast<std::size_t>(bytes) + need.base_bytes, least_bytes_);
  return std::min(most_bytes_, AlignUp(size_bytes, kHugePageBytes));
}

std::size_t HeapGrowth::Resize(const Need& need, std::optional<double> fault_ns_per_byte) {
  const std::size_t pending_bytes = std::min(need.pending_bytes, most_bytes_);
  // A swept old generation keeps its holes, so what is occupied can be far more than is alive.
  if (kept_bytes_ == 0)
    kept_bytes_ = AlignUp(need.occupied_bytes + pending_bytes + need.base_bytes / 2, kHugePageBytes);
  kept_bytes_ = std::max(kept_bytes_, SizeFor(live_bytes_ + pending_bytes, need, fault_ns_per_byte));
  const std::size_t size_bytes = std::min(most_bytes_, kept_bytes_);

  // While the live data grows, survivors beyond the forecast are mostly new live data. They may also be garbage that
  // dead old objects keep, so only the base may be overdrawn beyond the most that the known live data allows.
  const std::size_t ceiling_bytes =
      std::max(SizeFor(live_bytes_ + pending_bytes, need, std::nullopt),
               std::min(most_bytes_, need.base_bytes + need.base_bytes / kOverdraftShare));
  overdraft_bytes_ = growing_ ? std::min(size_bytes / kOverdraftShare, Excess(ceiling_bytes, size_bytes)) : 0;
  return size_bytes;
}

}  // namespace heaphammer
