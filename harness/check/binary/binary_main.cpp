// Does one BinaryJob.
#include <unistd.h>

#include <array>
#include <cstdio>
#include <thread>

#include "allocators/platform/range.h"
#include "harness/check/binary/stepper.h"
#include "harness/check/model/codec.h"
#include "harness/check/model/random.h"
#include "harness/support/exit_status.h"

namespace heaphammer::check {
namespace {

constexpr unsigned kStressCalls = 40'000;
constexpr std::chrono::seconds kStressTime{1};
constexpr std::chrono::seconds kSteppingTime{10};
constexpr std::chrono::seconds kStillTime{5};
constexpr std::chrono::milliseconds kLook{100};

// Blocks pass between threads through shared slots, and threads attach and detach meanwhile.
void Stress(Subject& subject, const BinaryCase& trial) {
  {
    Subject::Caller caller(subject);
    caller.Allocate(8);
    for (const std::uint64_t bytes : {-8UL, -16UL, -kPageBytes, 1UL << 63, (1UL << 48) + 8}) caller.Allocate(bytes);
  }
  struct Slot {
    std::atomic_flag busy;
    HeldBlock block;
  };
  static std::array<Slot, 512> slots;
  std::array<std::jthread, kMaxThreads> threads;
  for (unsigned index = 0; index < kMaxThreads; ++index) {
    threads[index] = std::jthread([&, random = Random(trial.seed * kMaxThreads + index)]() mutable {
      for (unsigned calls = 0; calls < kStressCalls;) {
        Subject::Caller caller(subject);
        const std::uint64_t window = random.Scaled(9);
        for (std::uint64_t left = random.Scaled(13); left > 0; --left, ++calls) {
          HeldBlock block = caller.Allocate(AlignUp(1 + (random.Below(trial.bytes) >> random.Below(8)), 8));
          if (Slot& slot = slots[random.Below(window)]; !slot.busy.test_and_set()) {
            std::swap(block, slot.block);
            slot.busy.clear();
          }
          caller.Release(block);
        }
      }
    });
  }
}

bool is_malloc_sound = false;

[[noreturn]] void Try(const BinaryJob& job) {
  is_malloc_sound = job.is_plugin;
  Subject subject(job);
  std::thread([&] {
    job.trial.method == BinaryCase::Method::kStress ? Stress(subject, job.trial) : StepThrough(subject, job.trial);
    subject.Finish();
  }).detach();
  // A slow trial is cut short, but only while it is getting somewhere.
  const auto limit = job.trial.method == BinaryCase::Method::kStress ? kStressTime : kSteppingTime;
  for (std::chrono::milliseconds elapsed{0}, still{0}; still < kStillTime; elapsed += kLook) {
    const std::uint64_t heartbeat = subject.heartbeat;
    std::this_thread::sleep_for(kLook);
    still = subject.heartbeat == heartbeat ? still + kLook : 0 * kLook;
    if (still < kLook && elapsed >= limit) subject.Finish();
  }
  subject.Finish(
      Finding{Fault::kDeadlock, "no call has returned for " + std::to_string(kStillTime.count()) + " seconds"});
}

// The checker's own memory must not come from the malloc on trial, which may be stopped or broken.
alignas(16) std::array<std::byte, 64 * kMiB> own_memory;
std::atomic<std::size_t> own_bytes = 0;

void* New(std::size_t bytes) {
  if (is_malloc_sound) return std::malloc(bytes);
  return &own_memory.at(own_bytes.fetch_add(AlignUp(bytes, 16)));
}

void Delete(void* block) {
  if (block < own_memory.begin() || block >= own_memory.end()) std::free(block);
}

}  // namespace
}  // namespace heaphammer::check

void* operator new(std::size_t bytes) { return heaphammer::check::New(bytes); }
void operator delete(void* block) noexcept { heaphammer::check::Delete(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { heaphammer::check::Delete(block); }

int main(int argc, char** argv) {
  using heaphammer::ExitStatus;
  try {
    heaphammer::check::Try(heaphammer::check::Decode<heaphammer::check::BinaryJob>(argc == 2 ? argv[1] : ""));
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    const bool is_bad_input = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
    _exit(static_cast<int>(is_bad_input ? ExitStatus::kBadInput : ExitStatus::kInconclusive));
  }
}
