#include "harness/check/driver/binary_plan.h"

#include "allocators/platform/range.h"
#include "harness/check/contract/malloc_call.h"
#include "harness/check/model/random.h"

namespace heaphammer::check {
namespace {

// Mallocs change their ways at each of these scales.
constexpr std::array<std::uint64_t, 8> kTrialSizes = {1024, 64, 300 * kKiB, 8 * kKiB, 256, 40 * kKiB, 16, 2 * kMiB};
constexpr unsigned kSizesPerPass = 2;
constexpr std::uint64_t kLargestTrialBytes = 64 * kMiB;
constexpr std::uint64_t kAmpleRegionBytes = 256 * kMiB;

class Planner {
 public:
  using enum BinaryCase::Method;

  Planner(unsigned pass, std::uint64_t seed) : pass_(pass), seed_(seed), random_(Mix(seed) + pass) {}

  void AddInterface() {
    // The edge cases are the same each time, but for the ways in which their blocks are freed.
    if (pass_ % 4 != 0) return;
    for (unsigned index = 0; index < kEntryPointCount; ++index) {
      const auto function = static_cast<EntryPoint>(index);
      if (ReleasersOf(function) != 0 || function == EntryPoint::kFree) Add(kEdges, 8 * kMiB).variant = index;
    }
    Add(kSizes, kLargestTrialBytes);
  }

  void AddLives() {
    for (const unsigned parity : {0, 1}) SetParity(Add(kExhaustion, 4 * kMiB), parity);
    Add(kPauses, 2 * kMiB);
    SetParity(Add(kFork, 4 * kMiB), pass_);
    Add(kStorm, kTrialSizes[pass_ % kTrialSizes.size()]);
    Add(kPipeline, 4 * kMiB);
  }

  // A producer with a consumer is tried at every scale in each pass, and the other traffic at every third scale.
  void AddGrowth() {
    for (unsigned traffic = 0; traffic < kTrafficCount; ++traffic) {
      const bool is_to_consumer = static_cast<Traffic>(traffic) == Traffic::kToConsumer;
      // Large sizes come first, since their leaks are the quickest to confirm.
      for (unsigned exponent = 23; exponent >= 4; --exponent) {
        if (!is_to_consumer && (exponent + traffic + pass_ + seed_) % 3 != 0) continue;
        const std::uint64_t scale = std::uint64_t{1} << exponent;
        BinaryCase& trial = Add(kGrowth, AlignUp(random_.Between(scale / 2 + 1, scale), kWordBytes));
        trial.variant = traffic;
        SetParity(trial, is_to_consumer ? pass_ : exponent / 3 + pass_ / 3);
      }
    }
  }

  void AddRaces() {
    for (unsigned round = pass_ * kSizesPerPass; round < (pass_ + 1) * kSizesPerPass; ++round) {
      std::uint64_t bytes = kTrialSizes[round % kTrialSizes.size()];
      if (round >= kTrialSizes.size()) bytes = AlignUp(random_.Between(bytes / 4, bytes), kWordBytes);
      for (const BinaryCase::Method method : {kStep, kLocks, kInterleave, kStress}) Add(method, bytes);
      // A small region runs out, and a large one lasts through a trial.
      if (round % 2 == 1) trials.back().region_bytes = kPageBytes * random_.Scaled(8);
    }
  }

  std::vector<BinaryCase> trials;

 private:
  BinaryCase& Add(BinaryCase::Method method, std::uint64_t bytes) {
    return trials.emplace_back(BinaryCase{method, bytes, kAmpleRegionBytes, random_.Below(1 << 20)});
  }

  // Several trials have two forms, between which the lowest bit of the seed chooses.
  static void SetParity(BinaryCase& trial, unsigned parity) { trial.seed = trial.seed / 2 * 2 + parity % 2; }

  const unsigned pass_;
  const std::uint64_t seed_;
  Random random_;
};

}  // namespace

std::vector<BinaryCase> PlanPass(unsigned pass, std::uint64_t seed, bool is_plugin) {
  Planner planner(pass, seed);
  if (!is_plugin) planner.AddInterface();
  planner.AddRaces();
  if (!is_plugin) {
    planner.AddLives();
    planner.AddGrowth();
  }
  return std::move(planner.trials);
}

bool IsRunnable(const BinaryCase& trial, bool is_plugin) {
  const std::size_t variants = trial.method == BinaryCase::Method::kGrowth ? kTrafficCount : kEntryPointCount;
  return trial.method <= BinaryCase::Method::kStress && (!is_plugin || trial.suits_plugin()) && trial.bytes >= 8 &&
         trial.bytes <= kLargestTrialBytes && trial.variant < variants &&
         (trial.omitted & SetOf(EntryPoint::kMalloc, EntryPoint::kFree)) == 0;
}

}  // namespace heaphammer::check
