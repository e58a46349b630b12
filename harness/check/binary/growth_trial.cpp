// The trial that looks for memory that keeps growing under a steady live set.
//
// It repeats one round of calls, and measures the process each time that the number of rounds has doubled. A cache
// levels off, which ends the trial, and mostly within a few dozen rounds. A leak grows in proportion to the rounds for
// as long as it is followed. The bounds are counts, so that the verdict does not depend on the machine's speed.
#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "harness/check/binary/caller.h"
#include "harness/check/binary/process_state.h"
#include "harness/check/binary/thread.h"
#include "harness/check/binary/trials.h"
#include "harness/check/contract/call_generator.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kRoundBytes = 512 * kKiB;
constexpr std::size_t kMostRoundBlocks = 256;
constexpr std::uint64_t kFewestRounds = 32;

// Steady growth is a leak once it has lasted this many rounds, and has added this much in the second half of them.
// Fewer would not do: a cache of a real malloc has been seen to fill at a constant rate for over 16,000 rounds.
constexpr std::uint64_t kRoundsOfSlowLeak = 1 << 16;
constexpr std::uint64_t kLeastLeakedBytes = 256 * kKiB;
// Clients touch few pages of a large block, so a heap of fixed size goes on gaining resident pages for a long time.
// With such blocks, growth counts only when it is this many times the live set.
constexpr std::uint64_t kLargestDenseBytes = 2 * kPageBytes;
constexpr std::uint64_t kLeastLiveSetsLeaked = 32;
// Resident memory is not followed beyond these amounts: the first after so many rounds, and the second in any case.
constexpr std::uint64_t kLargestCacheBytes = 512 * kMiB;
constexpr std::uint64_t kRoundsOfLargestCache = 1 << 10;
constexpr std::uint64_t kMostResidentBytes = 2048 * kMiB;

// How the high-water mark of one measure has risen.
class Trend {
 public:
  explicit Trend(std::uint64_t (*measure)()) : measure_(measure), start_(measure()), peak_(start_), mark_(start_) {}

  std::uint64_t Measure() {
    peak_ = std::max(peak_, measure_());
    return growth();
  }

  // Ends a window, which must be as long as all those before it together.
  void EndWindow() {
    Measure();
    rises_ = {peak_ - std::exchange(mark_, peak_), rises_[0], rises_[1]};
  }

  std::uint64_t growth() const { return peak_ - start_; }
  // Whether a quarter of the growth has come in the last full window or since.
  bool is_rising() const { return 4 * (peak_ - mark_ + rises_[0]) >= growth() && peak_ > mark_; }
  bool HasLevelledOff(std::uint64_t least_rise) const {
    return rises_[0] < least_rise || (rises_[0] < rises_[1] && rises_[1] < rises_[2]);
  }
  // Growth at a constant rate doubles from one window to the next.
  bool IsSteady(std::uint64_t least_rise) const {
    return rises_[0] >= least_rise && rises_[2] > 0 && 2 * rises_[0] >= 3 * rises_[1] && 2 * rises_[1] >= 3 * rises_[2];
  }

 private:
  std::uint64_t (*measure_)();
  std::uint64_t start_;
  std::uint64_t peak_;
  std::uint64_t mark_;                    // The peak when the last window ended.
  std::array<std::uint64_t, 3> rises_{};  // In the last three windows, the latest first.
};

class Growth {
 public:
  explicit Growth(Subject& subject)
      : subject_(subject),
        traffic_(static_cast<Traffic>(subject.trial.variant)),
        caller_(subject, 0, Coverage()),
        bytes_(subject.trial.bytes - caller_.random.Below(kWordBytes)),
        blocks_(std::clamp<std::size_t>(kRoundBytes / bytes_, 2, kMostRoundBlocks)),
        repeated_call_(DrawRepeatedCall()) {
    // Mixed large alignments fragment jemalloc's addresses for a million rounds before they level off.
    caller_.most_alignment = kPageBytes;
  }

  void Run() {
    // A huge page would hide growth for a long time, and then show 2 MiB of it at once.
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (traffic_ == Traffic::kToConsumer) consumer_.emplace([this] { ServeAsConsumer(); });
    while (rounds_ < kFewestRounds / 4) DoRound();
    const bool was_served = refused_ == 0;
    Trend resident(ResidentBytes);
    Trend mapped(WritableBytes);
    // Some trials look for longer, since a very slow leak takes many rounds to fill its first page.
    const std::uint64_t fewest_rounds = kFewestRounds << (subject_.trial.seed / 2 % 4);
    while (true) {
      const std::uint64_t served = subject_.served;
      const std::uint64_t refused = refused_;
      const bool was_steady = rounds_ >= kRoundsOfLargestCache && mapped.IsSteady(LeastLeak());
      RunWindow(resident);
      mapped.EndWindow();
      if (was_served && subject_.served == served) Accuse("every request comes to be refused");
      const bool is_running_out = was_served && refused_ > refused && refused == 0;
      // The kernel allows only so many mappings, which can end a leak before it reaches any other bound.
      if (was_steady && is_running_out) Accuse("mapped memory grows until requests are refused");
      if (rounds_ >= kRoundsOfSlowLeak) break;
      // Growth that is slower than this would not reach its bound in the last window, and is not worth following.
      const std::uint64_t least_rise = LeastLeak() * rounds_ / kRoundsOfSlowLeak;
      const bool has_levelled_off = resident.HasLevelledOff(least_rise) && mapped.HasLevelledOff(least_rise);
      if (rounds_ >= fewest_rounds && has_levelled_off && !is_running_out) break;
    }
    if (rounds_ >= kRoundsOfSlowLeak && resident.IsSteady(LeastLeak())) AccuseOfGrowth("resident", resident);
    if (rounds_ >= kRoundsOfSlowLeak && mapped.IsSteady(LeastLeak())) AccuseOfGrowth("mapped", mapped);
    subject_.Finish();  // The consumer never ends.
  }

 private:
  // A call of some other function may be what makes a malloc clean up, so most trials repeat just one call.
  std::optional<MallocCall> DrawRepeatedCall() {
    if (subject_.trial.seed % 2 == 0) return MallocCall{.size = bytes_};
    Random& random = caller_.random;
    const EntryPointSet aligned = AllocatorsOf(caller_.functions) & kTakesAlignment & ~kThrowingOperators;
    if (aligned == 0 || !random.OneIn(3)) return std::nullopt;
    const auto function = static_cast<EntryPoint>(random.BitOf(aligned));
    return DrawBlockUse(random, caller_.functions,
                        {function, bytes_, std::bit_floor(subject_.trial.bytes) << random.Below(3)});
  }

  std::uint64_t round_bytes() const { return blocks_.size() * bytes_; }

  std::uint64_t LeastLeak() const {
    return bytes_ <= kLargestDenseBytes ? kLeastLeakedBytes : kLeastLiveSetsLeaked * round_bytes();
  }

  void RunWindow(Trend& resident) {
    const std::uint64_t window = rounds_;
    while (rounds_ < 2 * window) {
      DoRound();
      if (rounds_ % std::max<std::uint64_t>(window / 8, kFewestRounds) != 0) continue;
      const std::uint64_t most_bytes =
          rounds_ >= kRoundsOfLargestCache ? std::max(kLargestCacheBytes, LeastLeak()) : kMostResidentBytes;
      if (resident.Measure() >= most_bytes && resident.is_rising()) AccuseOfGrowth("resident", resident);
    }
    resident.EndWindow();
  }

  void DoRound() {
    ++rounds_;
    switch (traffic_) {
      case Traffic::kToConsumer:
        Produce();
        produced_.Post();
        return consumed_.Wait();
      case Traffic::kOwnBlocks:
        return produce_and_consume_();
      case Traffic::kBriefThreads:
        return RunOnNewThread(produce_and_consume_);
      case Traffic::kBriefProducers:
        RunOnNewThread([this] { Produce(); });
        return Consume();
      case Traffic::kBriefConsumers:
        Produce();
        return RunOnNewThread([this] { Consume(); });
      case Traffic::kLateDestructors:
        return RunOnNewThread([this] {
          const auto stage = static_cast<int>(rounds_ % kLastExitStage);
          CallAtThreadExit(stage, stage, produce_and_consume_);
          caller_.Release(caller_.Allocate(bytes_));
        });
    }
  }

  static void RunOnNewThread(const std::function<void()>& body) { const Thread thread(body); }

  void Produce() {
    for (MallocBlock& block : blocks_) {
      block = repeated_call_ ? caller_.contract().Allocate(*repeated_call_) : caller_.Allocate(bytes_);
      // The sizes are far enough apart that a reallocation has to move some blocks.
      if (!repeated_call_ && caller_.random.OneIn(4)) {
        block = caller_.Replace(block, caller_.random.OneIn(2) ? 2 * bytes_ : bytes_ / 5 + 1);
      }
      refused_ += block.empty() ? 1 : 0;
    }
  }

  void Consume() {
    for (const MallocBlock& block : blocks_) caller_.Release(block);
  }

  [[noreturn]] void ServeAsConsumer() {
    for (;; consumed_.Post()) {
      produced_.Wait();
      Consume();
    }
  }

  [[noreturn]] void AccuseOfGrowth(std::string_view measure, const Trend& trend) const {
    Accuse(fmt::format("{} memory grows by {} KiB and does not level off", measure, trend.growth() / kKiB));
  }

  [[noreturn]] void Accuse(std::string_view symptom) const {
    constexpr std::array<std::string_view, kTrafficCount> kRounds = {
        "one thread allocates {} and another frees them",
        "a thread allocates {} and frees them",
        "a new thread allocates {}, frees them and ends",
        "a new thread allocates {} and ends, and another frees them",
        "one thread allocates {}, and a new thread frees them and ends",
        "a new thread allocates {} and frees them in a destructor as it ends"};
    const std::string blocks =
        repeated_call_ ? fmt::format("{} blocks with {}", blocks_.size(), Describe(*repeated_call_))
                       : fmt::format("{} blocks of about {} bytes through the whole interface", blocks_.size(), bytes_);
    subject_.Fail(Fault::kLeak, EntryPoint::kMalloc,
                  fmt::format("{} over {} rounds, in each of which {}", symptom, rounds_,
                              fmt::format(fmt::runtime(kRounds.at(static_cast<std::size_t>(traffic_))), blocks)));
  }

  Subject& subject_;
  const Traffic traffic_;
  Caller caller_;  // The threads take turns, so they can share it and the blocks.
  const std::uint64_t bytes_;
  std::vector<MallocBlock> blocks_;
  const std::optional<MallocCall> repeated_call_;
  const std::function<void()> produce_and_consume_ = [this] {
    Produce();
    Consume();
  };
  Semaphore produced_;
  Semaphore consumed_;
  std::optional<Thread> consumer_;
  std::uint64_t rounds_ = 0;
  std::uint64_t refused_ = 0;
};

}  // namespace

void TryGrowth(Subject& subject) { Growth(subject).Run(); }

}  // namespace heaphammer::check
