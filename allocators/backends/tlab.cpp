#include "allocators/backends/tlab.h"

#include <utility>

namespace heaphammer {
namespace {

// HotSpot's defaults.
constexpr std::size_t kSmallestTlabBytes = 2 * kKiB;          // MinTLABSize
constexpr std::size_t kRefillWasteFraction = 64;              // TLABRefillWasteFraction
constexpr std::size_t kWasteIncrementBytes = 4 * kWordBytes;  // TLABWasteIncrement
constexpr double kNewestShareWeight = 0.35;                   // TLABAllocationWeight

// A block lies within one lane, so lanes must be much longer than blocks.
constexpr std::size_t kLeastBlocksPerLane = 8;

}  // namespace

void Tlab::Reset(Range region) {
  const std::size_t lane_bytes = std::max(kPageBytes, kLeastBlocksPerLane * std::exchange(largest_bytes_, 0));
  const std::size_t lanes = std::min(std::exchange(busy_clients_, 0), region.size() / lane_bytes);
  lanes_.Reset(region, std::max<std::size_t>(lanes, 1));
  ended_usage_.swap(usage_);
  usage_.clear();
}

Tlab::Client::Client(Tlab& backend)
    : backend_(backend),
      lane_(backend.clients_.fetch_add(1, std::memory_order_relaxed)),
      usage_{.thread = backend.clients_made_.fetch_add(1, std::memory_order_relaxed) + 1} {}

Tlab::Client::~Client() {
  Retire();
  backend_.clients_.fetch_sub(1, std::memory_order_relaxed);
}

std::size_t Tlab::Client::desired_bytes() const {
  const BackendOptions& options = backend_.options_;
  if (options.buffer_bytes != 0 && !share_) return AlignUp(options.buffer_bytes, kBufferGranuleBytes);
  const double share = share_ ? *share_ : 1.0 / backend_.clients_.load(std::memory_order_relaxed);
  const double refills = std::max(2.0, 100.0 / (2.0 * options.waste_target_percent));
  const auto bytes = static_cast<std::size_t>(static_cast<double>(backend_.lanes_.region().size()) * share / refills);
  return std::max(kSmallestTlabBytes, AlignDown(bytes, kBufferGranuleBytes));
}

void* Tlab::Client::Refill(std::size_t bytes) {
  Lanes& lanes = backend_.lanes_;
  largest_bytes_ = std::max(largest_bytes_, std::min(bytes, SIZE_MAX / kLeastBlocksPerLane));
  if (bytes > lanes.region().size()) return nullptr;
  if (lane_ >= lanes.count()) lane_ %= lanes.count();
  if (!backend_.options_.use_buffers) return lanes.Claim(lane_, bytes, bytes, stats).begin;
  const std::size_t desired = desired_bytes();
  const std::size_t missing = bytes - buffer.size();

  Range claimed = lanes[lane_].ClaimAt(buffer.end, missing, missing + desired, stats);
  if (claimed.empty()) {
    if (buffer.size() > waste_limit_bytes_) {
      waste_limit_bytes_ += kWasteIncrementBytes;
      std::size_t any_lane = lane_;
      claimed = lanes.Claim(any_lane, bytes, bytes, stats);
      claimed_bytes_ += claimed.size();
      usage_.outside_blocks += !claimed.empty();
      return claimed.begin;
    }
    usage_.refill_waste_bytes += RetireBuffer();
    claimed = lanes.Claim(lane_, bytes, bytes + desired, stats);
    if (claimed.empty()) return nullptr;
    buffer.begin = claimed.begin;
  } else {
    ++stats.buffer_growths;
  }
  buffer.end = claimed.end;
  claimed_bytes_ += claimed.size();
  waste_limit_bytes_ = desired / kRefillWasteFraction;
  ++stats.refills;
  ++usage_.refills;
  usage_.buffer_bytes += claimed.size();
  return buffer.Cut(bytes);
}

std::size_t Tlab::Client::RetireBuffer() {
  const bool wasted = !buffer.empty() && !backend_.lanes_[lane_].GiveBack(buffer, stats);
  const std::size_t wasted_bytes = wasted ? buffer.size() : 0;
  stats.buffer_waste_bytes += wasted_bytes;
  claimed_bytes_ -= buffer.size();
  buffer = {};
  return wasted_bytes;
}

void Tlab::Client::EndCycle() {
  const BackendOptions& options = backend_.options_;
  const std::size_t used_bytes = backend_.lanes_.claimed_bytes();
  if (usage_.refills > 0) {
    usage_.desired_bytes = desired_bytes();
    usage_.waste_limit_bytes = waste_limit_bytes_;
    usage_.share = static_cast<double>(claimed_bytes_) / static_cast<double>(used_bytes);
    backend_.usage_.push_back(usage_);
  }
  usage_ = {.thread = usage_.thread};
  // A cycle that used under half of the region, or in which this thread allocated nothing, says little about the next.
  if (options.resize_buffers && claimed_bytes_ > 0 && used_bytes > backend_.lanes_.region().size() / 2) {
    const double sample = static_cast<double>(claimed_bytes_) / static_cast<double>(used_bytes);
    share_ = share_ ? *share_ + kNewestShareWeight * (sample - *share_) : sample;
    // An explicit TLABSize turns lanes off: it is set to study contention on a single top, as HotSpot has.
    if (options.use_lanes && options.buffer_bytes == 0) lane_ = backend_.busy_clients_++;
  }
  backend_.largest_bytes_ = std::max(backend_.largest_bytes_, std::exchange(largest_bytes_, 0));
  claimed_bytes_ = 0;
}

}  // namespace heaphammer
