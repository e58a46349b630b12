#include "allocators/backends/tlab.h"

namespace heaphammer {
namespace {

// HotSpot's defaults.
constexpr std::size_t kSmallestTlabBytes = 2 * kKiB;          // MinTLABSize
constexpr std::size_t kRefillWasteFraction = 64;              // TLABRefillWasteFraction
constexpr std::size_t kWasteIncrementBytes = 4 * kWordBytes;  // TLABWasteIncrement
constexpr double kNewestShareWeight = 0.35;                   // TLABAllocationWeight

}  // namespace

Tlab::Client::Client(Tlab& backend) : backend_(backend) { backend_.clients_.fetch_add(1, std::memory_order_relaxed); }

Tlab::Client::~Client() {
  Retire();
  backend_.clients_.fetch_sub(1, std::memory_order_relaxed);
}

std::size_t Tlab::Client::desired_bytes() const {
  const BackendOptions& options = backend_.options_;
  if (options.buffer_bytes != 0 && !share_) return AlignUp(options.buffer_bytes, kBufferGranuleBytes);
  const double share = share_ ? *share_ : 1.0 / backend_.clients_.load(std::memory_order_relaxed);
  const double refills = std::max(2.0, 100.0 / (2.0 * options.waste_target_percent));
  const auto bytes = static_cast<std::size_t>(static_cast<double>(backend_.region_.size()) * share / refills);
  return std::max(kSmallestTlabBytes, AlignDown(bytes, kBufferGranuleBytes));
}

void* Tlab::Client::Refill(std::size_t bytes) {
  if (bytes > backend_.region_.size()) return nullptr;
  SharedTop& top = backend_.pool_.wilderness();
  if (!backend_.options_.use_buffers) return top.Claim(bytes, bytes, stats).begin;
  const std::size_t desired = desired_bytes();
  const std::size_t missing = bytes - buffer.size();

  Range claimed = top.ClaimAt(buffer.end, missing, missing + desired, stats);
  if (claimed.empty()) {
    if (buffer.size() > waste_limit_bytes_) {
      waste_limit_bytes_ += kWasteIncrementBytes;
      claimed = top.Claim(bytes, bytes, stats);
      claimed_bytes_ += claimed.size();
      return claimed.begin;
    }
    Retire();
    claimed = top.Claim(bytes, bytes + desired, stats);
    if (claimed.empty()) return nullptr;
    buffer.begin = claimed.begin;
  }
  buffer.end = claimed.end;
  claimed_bytes_ += claimed.size();
  waste_limit_bytes_ = desired / kRefillWasteFraction;
  ++stats.refills;
  return buffer.Cut(bytes);
}

void Tlab::Client::Retire() {
  if (!buffer.empty() && !backend_.pool_.Give(buffer, stats)) stats.buffer_waste_bytes += buffer.size();
  claimed_bytes_ -= buffer.size();
  buffer = {};
}

void Tlab::Client::EndCycle() {
  const std::size_t used_bytes = backend_.used_bytes();
  // A cycle cut short, or one in which this thread made nothing, says little about the next.
  if (backend_.options_.resize_buffers && claimed_bytes_ > 0 && used_bytes > backend_.region_.size() / 2) {
    const double sample = static_cast<double>(claimed_bytes_) / static_cast<double>(used_bytes);
    share_ = share_ ? *share_ + kNewestShareWeight * (sample - *share_) : sample;
  }
  claimed_bytes_ = 0;
}

}  // namespace heaphammer
