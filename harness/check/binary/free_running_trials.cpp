// The trials in which threads run at full speed and pass blocks among themselves.
#include <algorithm>
#include <thread>

#include "harness/check/binary/caller.h"
#include "harness/check/binary/thread.h"
#include "harness/check/binary/trials.h"
#include "harness/check/contract/call_generator.h"

namespace heaphammer::check {
namespace {

constexpr unsigned kStressCalls = 40'000;
constexpr unsigned kStormThreads = 1'200;
// More threads than a table or an index of 8 bits can tell apart.
constexpr unsigned kCrowdThreads = 270;
constexpr std::uint64_t kPipelineBytesPerClass = 8 * kMiB;

// Slots in which threads leave blocks for one another. No thread ever waits for a slot.
class Exchange {
 public:
  static constexpr unsigned kSlotBits = 9;

  // Leaves `block` in one of the first `window` slots, and returns what was there. A busy slot returns `block` itself.
  MallocBlock Swap(MallocBlock block, Random& random, std::uint64_t window) {
    if (Slot& slot = slots_[random.Below(window)]; !slot.busy.test_and_set()) {
      std::swap(block, slot.block);
      slot.busy.clear();
    }
    return block;
  }

 private:
  struct Slot {
    std::atomic_flag busy;
    MallocBlock block;
  };

  std::array<Slot, 1 << kSlotBits> slots_;
};

// Runs `body` with 0 to `count` - 1, each on a thread of its own, and waits for them all.
void RunThreads(unsigned count, const std::function<void(unsigned)>& body) {
  if (count == 0) return;
  const Thread thread([&body, count] { body(count - 1); });
  RunThreads(count - 1, body);
}

// Makes `calls` pairs of calls, with sizes up to `most_bytes` and mostly near it.
void Churn(Caller& caller, Exchange& exchange, std::uint64_t most_bytes, std::uint64_t calls) {
  Random& random = caller.random;
  const std::uint64_t window = random.Scaled(Exchange::kSlotBits);
  MallocBlock block;
  for (; calls > 0; --calls) {
    block = exchange.Swap(caller.Replace(block, 1 + (random.Below(most_bytes) >> random.Below(8))), random, window);
  }
  caller.Release(block);
}

class Storm {
 public:
  explicit Storm(Subject& subject) : subject_(subject) {}

  void Run() {
    RunThreads(kClientThreads, [this](unsigned /*index*/) {
      while (started_ < kStormThreads) LiveOneThread();
    });
    // Every thread of the crowd has made its first call before any of them ends.
    Semaphore leave;
    std::atomic<unsigned> arrived = 0;
    RunThreads(kCrowdThreads, [&](unsigned /*index*/) {
      Caller caller(subject_, started_++);
      const MallocBlock block = caller.Allocate(subject_.trial.bytes);
      if (++arrived < kCrowdThreads) leave.Wait();
      leave.Post();
      caller.Release(exchange_.Swap(block, caller.random, kCrowdThreads));
      Visit(caller);
    });
  }

 private:
  // Some visits only allocate and some only free, so that a thread's first call and its last can be of either kind.
  void Visit(Caller& caller) {
    Random& random = caller.random;
    const std::uint64_t bytes = random.OneIn(4) ? DrawSize(random, 4 * kMiB) : subject_.trial.bytes;
    if (random.OneIn(2)) return Churn(caller, exchange_, bytes, random.Scaled(bytes > 32 * kKiB ? 2 : 7));
    const bool allocates = random.OneIn(2);
    for (std::uint64_t left = random.Scaled(3); left > 0; --left) {
      caller.Release(exchange_.Swap(allocates ? caller.Allocate(bytes) : MallocBlock(), random, 16));
    }
  }

  void LiveOneThread() {
    Caller caller(subject_, started_++);
    const std::function<void()> visit = [this, &caller] { Visit(caller); };
    const Thread thread([&visit, &random = caller.random] {
      const bool calls_late = random.OneIn(2);
      if (calls_late) {
        const auto first_stage = static_cast<int>(random.Below(kLastExitStage));
        CallAtThreadExit(first_stage, static_cast<int>(random.Between(first_stage, kLastExitStage)), visit);
      }
      if (!calls_late || !random.OneIn(4)) visit();
    });
  }

  Subject& subject_;
  Exchange exchange_;
  std::atomic<unsigned> started_ = 0;
};

// A queue from one producer to one consumer.
class Ring {
 public:
  void Push(const MallocBlock& block) {
    while (pushed_ - popped_ == blocks_.size()) std::this_thread::yield();
    blocks_[pushed_ % blocks_.size()] = block;
    ++pushed_;
  }

  MallocBlock Pop() {
    while (pushed_ == popped_) std::this_thread::yield();
    const MallocBlock block = blocks_[popped_ % blocks_.size()];
    ++popped_;
    return block;
  }

 private:
  std::array<MallocBlock, 256> blocks_;
  std::atomic<std::uint64_t> pushed_ = 0;
  std::atomic<std::uint64_t> popped_ = 0;
};

}  // namespace

// A plugin's threads attach and detach meanwhile.
void TryStress(Subject& subject) {
  if (subject.plugin) {
    Caller caller(subject, 0);
    for (const std::uint64_t bytes : {8UL, -8UL, -16UL, -kPageBytes, 1UL << 63, (1UL << 48) + 8})
      caller.Allocate(bytes);
  }
  Exchange exchange;
  RunThreads(kClientThreads, [&](unsigned index) {
    for (std::uint64_t calls = 0; calls < kStressCalls;) {
      Caller caller(subject, calls * kClientThreads + index);
      const std::uint64_t spell = caller.random.Scaled(13);
      Churn(caller, exchange, subject.trial.bytes, spell);
      calls += spell;
    }
  });
}

void TryStorm(Subject& subject) { Storm(subject).Run(); }

// One producer serves two consumers, so that their frees race with each other and with its allocations.
void TryPipeline(Subject& subject) {
  std::array<Ring, 2> rings;
  RunThreads(rings.size() + 1, [&](unsigned index) {
    Caller caller(subject, index);
    Random sizes(subject.trial.seed);
    for (std::uint64_t step = 2; 4 * step <= subject.trial.bytes; step *= 2) {
      for (std::uint64_t quarters = 5; quarters <= 8; ++quarters) {
        const std::uint64_t bytes = quarters * step - sizes.Below(step);
        for (auto left = std::clamp<std::uint64_t>(kPipelineBytesPerClass / bytes, 16, 1024); left > 0; --left) {
          if (index < rings.size()) {
            caller.Release(rings[index].Pop());
          } else {
            for (Ring& ring : rings) ring.Push(caller.Allocate(bytes));
          }
        }
      }
    }
  });
}

}  // namespace heaphammer::check
