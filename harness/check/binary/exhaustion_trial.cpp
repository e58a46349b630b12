// The trial in which the kernel refuses more memory for a while, and then gives it again.
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

#include "harness/check/binary/caller.h"
#include "harness/check/binary/process_state.h"
#include "harness/check/binary/thread.h"
#include "harness/check/binary/trials.h"
#include "harness/check/contract/call_generator.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer::check {
namespace {

constexpr unsigned kShortages = 3;
// A malloc that has reserved more than this beforehand may never call mmap during the shortage.
constexpr std::size_t kMostHeldBlocks = 40'000;
constexpr std::size_t kMostBlocksOfOneSize = 6'000;
constexpr std::size_t kMostBytesOfOneSize = 2048 * kMiB;
// A malloc may answer its first refusal and stumble only on the next.
constexpr unsigned kRefusalsOfOneSize = 3;

// While it exists, the process can map only `headroom_bytes` more. RLIMIT_DATA also makes mprotect and brk fail.
class Shortage {
 public:
  Shortage(int resource, std::uint64_t headroom_bytes) : resource_(resource) {
    CheckCall(getrlimit(resource, &usual_), "getrlimit");
    const std::uint64_t used_bytes = resource == RLIMIT_AS ? MappedBytes() : WritableBytes();
    const rlimit lowered = {std::min(used_bytes + headroom_bytes, usual_.rlim_cur), usual_.rlim_max};
    CheckCall(setrlimit(resource, &lowered), "setrlimit");
  }
  ~Shortage() { setrlimit(resource_, &usual_); }

 private:
  int resource_;
  rlimit usual_{};
};

class Exhaustion {
 public:
  explicit Exhaustion(Subject& subject) : subject_(subject), caller_(subject, 0) {
    caller_.functions = caller_.functions.Without(kThrowingOperators);
    held_.reserve(kMostHeldBlocks);
  }

  void Run() {
    // Large blocks come first, since they soon use up what the malloc has in hand.
    for (std::uint64_t scale = subject_.trial.bytes; scale >= 16; scale /= 2) {
      sizes_.push_back(caller_.random.Between(scale / 2 + 1, scale));
    }
    caller_.Release(caller_.Allocate(1));
    // Only some sizes are tried beforehand, so that other classes are first used during the shortage.
    std::vector<std::uint64_t> served;
    for (const std::uint64_t bytes : sizes_) {
      if ((bytes == sizes_.front() || caller_.random.OneIn(2)) && IsServed(bytes)) served.push_back(bytes);
    }
    // A malloc with one fixed arena need not recover, since the trial may have cut that into pieces of other sizes.
    if (!maps_on_demand_) served.clear();
    for (unsigned round = 0; round < kShortages; ++round) {
      SufferShortage();
      subject_.circumstance = ", after mmap has failed for a while";
      ReleaseFrom(0);
      for (const std::uint64_t bytes : served) {
        if (IsServed(bytes) || IsServed(bytes)) continue;
        subject_.Fail(Fault::kContract, EntryPoint::kMalloc,
                      fmt::format("malloc({}) is still refused when memory is plentiful and no block is held", bytes));
      }
    }
  }

 private:
  bool IsServed(std::uint64_t bytes) {
    const std::uint64_t writable_bytes = WritableBytes();
    const MallocBlock block = caller_.contract().Allocate({.size = bytes});
    maps_on_demand_ |= WritableBytes() > writable_bytes;
    caller_.Release(block);
    return !block.empty();
  }

  void SufferShortage() {
    Random& random = caller_.random;
    // This thread starts while it can still get a stack, and makes its first call when no memory is left.
    Semaphore go;
    std::optional<Thread> newcomer(std::in_place, [this, &go] {
      go.Wait();
      Exhaust();
    });
    subject_.circumstance = ", while mmap fails";
    const Shortage shortage(subject_.trial.seed % 2 == 0 ? RLIMIT_AS : RLIMIT_DATA,
                            random.OneIn(2) ? 0 : kPageBytes * random.Scaled(12));
    Exhaust();
    go.Post();
    newcomer.reset();
    for (unsigned count = 0; count < 64 && !held_.empty(); ++count) {
      MallocBlock& block = held_[random.Below(held_.size())];
      if (!CanReallocate(caller_.functions, block.call)) continue;
      block = caller_.contract().Reallocate(block, DrawReallocation(random, caller_.functions, random.Among(sizes_)));
    }
    ReleaseFrom(held_.size() / 2);
    Exhaust();
  }

  void Exhaust() {
    for (const std::uint64_t bytes : sizes_) {
      const std::size_t most = std::min<std::size_t>(kMostBlocksOfOneSize, kMostBytesOfOneSize / bytes);
      for (std::size_t count = 0, refusals = 0; count < most && refusals < kRefusalsOfOneSize; ++count) {
        const MallocBlock block = caller_.Allocate(bytes);
        if (block.empty()) {
          ++refusals;
        } else if (held_.size() == kMostHeldBlocks) {
          return caller_.Release(block);
        } else {
          held_.push_back(block);
        }
      }
    }
  }

  void ReleaseFrom(std::size_t first) {
    for (; held_.size() > first; held_.pop_back()) caller_.Release(held_.back());
  }

  Subject& subject_;
  Caller caller_;  // The two threads take turns with it.
  std::vector<std::uint64_t> sizes_;
  std::vector<MallocBlock> held_;
  bool maps_on_demand_ = false;
};

}  // namespace

void TryExhaustion(Subject& subject) { Exhaustion(subject).Run(); }

}  // namespace heaphammer::check
