#include <algorithm>
#include <utility>

#include "harness/measure/child/probe.h"
#include "harness/measure/machine.h"

namespace heaphammer {
namespace {

// Workloads allocate a half, one or two times in an operation, and each of those then ends with about 48 points.
constexpr std::uint64_t kFirstPoints = 96;
constexpr std::uint64_t kBatchesPerPoint = 16;

std::uint64_t LiveBytesOf(const Breakdown& bytes) {
  return bytes.payload_bytes + bytes.header_bytes.value_or(0) + bytes.padding_bytes.value_or(0);
}

// The most that was read while some allocations were made.
struct TimelinePoint {
  void Include(const TimelinePoint& other) {
    allocations = std::max(allocations, other.allocations);
    live_bytes = std::max(live_bytes, other.live_bytes);
    held_bytes = std::max(held_bytes, other.held_bytes);
    resident_bytes = std::max(resident_bytes, other.resident_bytes);
  }

  std::uint64_t allocations = 0;
  std::optional<std::uint64_t> live_bytes{};
  std::optional<std::uint64_t> held_bytes{};
  std::uint64_t resident_bytes = 0;
};

class MemoryInstrument final : public Instrument {
 public:
  MemoryInstrument(Gauge& gauge, std::uint64_t operations)
      : gauge_(gauge), interval_(std::max<std::uint64_t>(operations / kFirstPoints, 1)), due_(interval_) {}

  void Report(Measurement& measured) override {
    Instrument::Report(measured);
    Read(allocations());
    // With no allocation seen, nothing was read while the workload ran.
    if (allocations() == 0) {
      measured.memory = {.holes = detail_.holes};
      return;
    }
    // By now the workload has let go of everything, so this reading is no point of its own.
    (points_.empty() ? points_.emplace_back() : points_.back()).Include(open_);
    TimelinePoint peak;
    Timeline& timeline = detail_.timeline;
    for (const TimelinePoint& point : points_) {
      peak.Include(point);
      timeline.allocations.push_back(point.allocations);
      if (point.live_bytes) timeline.live_bytes.push_back(*point.live_bytes);
      if (point.held_bytes) timeline.held_bytes.push_back(*point.held_bytes);
      timeline.resident_bytes.push_back(point.resident_bytes);
    }
    measured.memory = detail_;
    measured.fragmentation = {.peak_live_bytes = peak.live_bytes,
                              .peak_held_bytes = peak.held_bytes,
                              .peak_resident_bytes = std::max(peak.resident_bytes, PeakResidentBytes())};
  }

 private:
  // Adds its thread's allocations to the shared count a batch at a time.
  class Sampler final : public Probe {
   public:
    explicit Sampler(MemoryInstrument& owner) : owner_(owner) {}

    void BeforeAllocation() override {
      if (allocations() - posted_ >= batch_) {
        const std::uint64_t fresh = allocations() - std::exchange(posted_, allocations());
        const std::uint64_t all = owner_.posted_.fetch_add(fresh, std::memory_order_relaxed) + fresh;
        const std::uint64_t due = owner_.due_.load(std::memory_order_relaxed);
        if (all >= due) owner_.TryToRead();
        batch_ = std::clamp<std::uint64_t>(Excess(due, all) / kBatchesPerPoint, 1, kLongestBatch);
      }
      BeforeRelease();
    }

    void BeforeRelease() override {
      if (owner_.gauge_.wanted.load(std::memory_order_relaxed)) owner_.TryToRead();
    }

   private:
    static constexpr std::uint64_t kLongestBatch = 1024;

    MemoryInstrument& owner_;
    std::uint64_t posted_ = 0;
    std::uint64_t batch_ = 1;
  };

  std::unique_ptr<Probe> MakeProbe(Hooks&& /*hooks*/) override { return std::make_unique<Sampler>(*this); }

  // It never waits, since the thread that is reading may be waiting for this one to reach a safepoint.
  void TryToRead() {
    const std::unique_lock lock(reading_, std::try_to_lock);
    if (!lock) return;
    const std::uint64_t all = posted_.load(std::memory_order_relaxed);
    const bool is_due = all >= due_.load(std::memory_order_relaxed);
    if (!gauge_.wanted.exchange(false, std::memory_order_relaxed) && !is_due) return;
    Read(all);
    if (!is_due) return;
    points_.push_back(std::exchange(open_, {}));
    if (points_.size() == kMostSeriesPoints) HalvePoints();
    due_.store(all + interval_, std::memory_order_relaxed);
  }

  void Read(std::uint64_t all) {
    const Reading reading = gauge_.Read();
    open_.Include({all, reading.live_bytes, reading.held_bytes, ResidentBytes()});
    if (reading.breakdown &&
        (!detail_.breakdown || LiveBytesOf(*reading.breakdown) >= LiveBytesOf(*detail_.breakdown))) {
      detail_.breakdown = reading.breakdown;
    }
    if (reading.holes && (!detail_.holes || Scatter(*reading.holes) > Scatter(*detail_.holes))) {
      detail_.holes = reading.holes;
    }
  }

  // Free bytes outside the largest free block, then the extent for spaces that never have any.
  static std::pair<std::uint64_t, std::uint64_t> Scatter(const Holes& holes) {
    return {holes.free_bytes - holes.largest_free_bytes, holes.extent_bytes};
  }

  void HalvePoints() {
    for (std::size_t at = 0; at < points_.size() / 2; ++at) {
      points_[at] = points_[2 * at];
      points_[at].Include(points_[2 * at + 1]);
    }
    points_.resize(points_.size() / 2);
    interval_ *= 2;
  }

  Gauge& gauge_;
  std::mutex reading_;  // Guards all but the atomics, which carry no other data.
  std::uint64_t interval_;
  std::vector<TimelinePoint> points_;
  TimelinePoint open_;
  MemoryDetail detail_;
  std::atomic<std::uint64_t> due_;
  std::atomic<std::uint64_t> posted_ = 0;
};

}  // namespace

std::unique_ptr<Instrument> MakeMemoryInstrument(Gauge& gauge, std::uint64_t operations) {
  return std::make_unique<MemoryInstrument>(gauge, operations);
}

}  // namespace heaphammer
