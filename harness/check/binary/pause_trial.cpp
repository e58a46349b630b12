// The trial in which a malloc has time to flush its caches and to purge its free pages, next to blocks that are held.
#include <sys/time.h>

#include <algorithm>
#include <ctime>
#include <thread>
#include <utility>

#include "harness/check/binary/caller.h"
#include "harness/check/binary/next_symbol.h"
#include "harness/check/binary/thread.h"
#include "harness/check/binary/trials.h"
#include "harness/check/contract/call_generator.h"

namespace heaphammer::check {
namespace {

constexpr unsigned kBursts = 10;
constexpr std::uint64_t kBurstBytes = 4 * kMiB;
// Mallocs look at the clock only once in so many calls.
constexpr unsigned kCallsAfterPause = 1'200;
// A malloc that reads the processor's counter, or has a thread of its own, sees only this much of a pause.
constexpr std::chrono::milliseconds kRealPause{12};

// What the clocks of this process are ahead by.
std::atomic<std::time_t> skipped_seconds = 0;

constinit NextSymbol<int(clockid_t, timespec*)> next_clock_gettime("clock_gettime");

// Fills the empty places with blocks of about one size, and then frees most of all the blocks, in runs.
void Burst(Caller& caller, std::vector<MallocBlock>& blocks, std::uint64_t most_bytes) {
  Random& random = caller.random;
  const std::uint64_t bytes = DrawSize(random, most_bytes);
  std::uint64_t left = std::max<std::uint64_t>(kBurstBytes / bytes, 16);
  for (MallocBlock& block : blocks) {
    if (!block.empty() || left == 0) continue;
    block = caller.Allocate(random.OneIn(4) ? DrawSize(random, bytes) : bytes);
    --left;
  }
  const std::uint64_t run = 1 + random.Scaled(6);
  for (MallocBlock& block : blocks) {
    if (!random.OneIn(run)) caller.Release(std::exchange(block, {}));
  }
}

}  // namespace

void TryPauses(Subject& subject) {
  subject.circumstance = ", with pauses between the calls";
  Caller caller(subject, 0, {.edge_bytes = 64, .probes = 16});
  std::vector<MallocBlock> blocks(2048);
  const std::function<void()> burst = [&] { Burst(caller, blocks, subject.trial.bytes); };
  for (unsigned round = 0; round < kBursts; ++round) {
    // Some of what is purged belongs to a thread that has gone.
    if (caller.random.OneIn(3)) {
      const Thread thread(burst);
    } else {
      burst();
    }
    std::this_thread::sleep_for(kRealPause);
    skipped_seconds += caller.random.Among<std::time_t>({1, 4, 20, 600});
    MallocBlock block;
    for (unsigned call = 0; call < kCallsAfterPause; ++call) {
      block = caller.Replace(block, DrawSize(caller.random, call % 64 == 0 ? subject.trial.bytes : kPageBytes));
    }
    caller.Release(block);
    for (const MallocBlock& held : blocks) caller.contract().Verify(held);
  }
}

// These take the place of the C library's, so that a pause of minutes takes no time.
extern "C" int clock_gettime(clockid_t clock, timespec* now) noexcept {
  const int status = next_clock_gettime(clock, now);
  const bool is_cpu_time = clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
  if (status == 0 && !is_cpu_time) now->tv_sec += skipped_seconds;
  return status;
}

extern "C" int gettimeofday(timeval* now, void* /*zone*/) noexcept {
  timespec exact{};
  const int status = clock_gettime(CLOCK_REALTIME, &exact);
  TIMESPEC_TO_TIMEVAL(now, &exact);
  return status;
}

extern "C" std::time_t time(std::time_t* now) noexcept {
  timespec exact{};
  clock_gettime(CLOCK_REALTIME, &exact);
  if (now != nullptr) *now = exact.tv_sec;
  return exact.tv_sec;
}

}  // namespace heaphammer::check
