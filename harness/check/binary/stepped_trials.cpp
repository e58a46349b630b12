// The trials in which the peer frees the stopped leader's blocks, and allocates.
#include <algorithm>
#include <utility>

#include "harness/check/binary/stepper.h"
#include "harness/check/binary/trials.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kSteppedCalls = 2'000;
constexpr std::uint64_t kUnsteppedCalls = 300'000;
constexpr std::uint64_t kSupplyBytes = 64 * kMiB;
constexpr std::uint64_t kBatchesInSupply = 16;
// How many blocks the peer keeps at each stop in one place. The long run gets past its own cache to the shared lists.
constexpr std::array<std::uint64_t, 3> kPinnedBlocks = {1, 0, 128};

MallocBlock TakeLast(std::vector<MallocBlock>& blocks) {
  const MallocBlock block = blocks.back();
  blocks.pop_back();
  return block;
}

class SteppedTrial final : private Stepper {
 public:
  explicit SteppedTrial(Subject& subject)
      : Stepper(subject, subject.trial.method == Method::kInterleave ? OnWait::kGoOn : OnWait::kReportBlocking),
        method_(subject.trial.method),
        bytes_(subject.trial.bytes),
        batch_(std::clamp<std::uint64_t>(kSupplyBytes / bytes_ / kBatchesInSupply, 4, 256)) {}

  void Run() {
    if (method_ != Method::kInterleave) {
      return Lead([this](Caller& leader) { Act(leader, method_ == Method::kStep ? kSteppedCalls : kUnsteppedCalls); });
    }
    // Each leader leaves its blocks behind, and the peer frees them during its exit and under the next leader.
    for (std::uint64_t calls = 0; calls < kSteppedCalls && has_steps_left();) {
      Lead([&](Caller& leader) {
        const std::uint64_t lifetime = leader.random.Scaled(7);
        Act(leader, lifetime);
        calls += lifetime;
        single_steps_ = true;
      });
    }
  }

 private:
  using Method = BinaryCase::Method;

  // A run of allocations, then a run of releases, and so on. Between calls it tops up the peer's supply, unstepped.
  void Act(Caller& leader, std::uint64_t calls) {
    Random& random = leader.random;
    for (; calls > 0 && !has_found_blocking() && has_steps_left(); --calls) {
      if (to_allocate_ == 0 && own_.empty()) to_allocate_ = random.OneIn(2) ? random.Between(1, 4) : batch_;
      single_steps_ = method_ != Method::kLocks;
      if (to_allocate_ > 0) {
        --to_allocate_;
        own_.push_back(leader.Replace(!own_.empty() && random.OneIn(8) ? TakeLast(own_) : MallocBlock(), bytes_));
      } else {
        leader.Release(TakeLast(!returns_.empty() && random.OneIn(2) ? returns_ : own_));
      }
      single_steps_ = false;
      while (!has_found_blocking() && supply_.size() < kBatchesInSupply * batch_) {
        const MallocBlock block = leader.Allocate(bytes_);
        if (block.empty()) break;
        supply_.push_back(block);
      }
    }
  }

  bool ShouldStop(const Place& place) override {
    if ((place.mutex != nullptr) != (method_ == Method::kLocks)) return false;
    std::uint8_t& stops = stops_.At(place.code);
    if (stops == kPinnedBlocks.size() || (stops > 0 && supply_.empty() && place.mutex == nullptr)) return false;
    pinned_count_ = kPinnedBlocks[stops++];
    return true;
  }

  // Frees of the other thread's blocks, and enough calls to overflow a thread's cache, force the slow paths.
  void Work(Caller& peer) override {
    Pin(peer);
    Random& random = peer.random;
    const std::uint64_t count = random.OneIn(3) ? random.Between(1, 4) : batch_;
    const std::uint64_t extra_rounds = method_ == Method::kLocks ? kUnsteppedCalls / (2 * count) : 0;
    for (std::uint64_t round = 0; round <= extra_rounds && !has_found_blocking(); ++round) {
      for (std::uint64_t index = 0; index < count; ++index) kept_.push_back(peer.Allocate(bytes_));
      // Keeping some, and not the latest, leaves free lists changed under the stopped thread.
      std::swap(kept_[random.Below(kept_.size())], kept_.back());
      for (const std::uint64_t keep = random.Below(3); kept_.size() > keep;) peer.Release(TakeLast(kept_));
    }
    for (std::uint64_t index = 0; index < count && !supply_.empty(); ++index) peer.Release(TakeLast(supply_));
    while (returns_.size() < batch_) returns_.push_back(peer.Allocate(bytes_));
  }

  // The peer's next blocks may include the very one that the stopped call has chosen. For an overlap to show, the
  // peer must still hold it when that call returns. For ABA to show, it must not.
  void Pin(Caller& peer) {
    if (std::exchange(pinned_in_call_, leader_calls()) != leader_calls()) {
      while (!pinned_.empty()) peer.Release(TakeLast(pinned_));
    }
    for (auto left = std::min(pinned_count_, batch_); left > 0; --left) pinned_.push_back(peer.Allocate(bytes_));
  }

  const Method method_;
  const std::uint64_t bytes_;
  const std::uint64_t batch_;
  Visits stops_;
  std::uint64_t pinned_count_ = 0;

  std::uint64_t to_allocate_ = 0;
  std::vector<MallocBlock> own_;      // The leader's blocks, which it releases itself.
  std::vector<MallocBlock> supply_;   // The leader's blocks, for the peer to release.
  std::vector<MallocBlock> returns_;  // The peer's blocks, for the leader to release.
  std::vector<MallocBlock> kept_;
  std::vector<MallocBlock> pinned_;
  std::uint64_t pinned_in_call_ = 0;
};

}  // namespace

void TryStepping(Subject& subject) { (new SteppedTrial(subject))->Run(); }

}  // namespace heaphammer::check
