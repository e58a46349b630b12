#include "harness/check/binary/stepper.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>

#include "harness/check/model/random.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer::check {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::uint64_t kMostSteps = 30'000;
constexpr std::uint64_t kSteppedCalls = 2'000;
constexpr std::uint64_t kUnsteppedCalls = 300'000;
constexpr std::uint64_t kSupplyBytes = std::uint64_t{64} << 20;
constexpr std::uint64_t kBatchesInSupply = 16;
constexpr unsigned kStopsAtEachPlace = 2;

// A sleep with no time limit is proof as soon as it is seen to last. A loop must last far longer than any scan.
constexpr auto kSleepProof = 40ms;
constexpr auto kLoopProof = 1000ms;
constexpr std::uint64_t kTracedSteps = 6'000;

constexpr greg_t kTrapBit = 0x100;

// Counts visits to instructions, without allocating. A collision only hides a place.
class Visits {
 public:
  std::uint8_t& At(std::uintptr_t code) { return counts_[Mix(code) % counts_.size()]; }

 private:
  std::array<std::uint8_t, 1 << 20> counts_{};
};

// A POSIX semaphore, since libstdc++'s can miss a wake-up.
class Baton {
 public:
  Baton() { sem_init(&semaphore_, 0, 0); }

  void Pass() { sem_post(&semaphore_); }
  void Await() { TEMP_FAILURE_RETRY(sem_wait(&semaphore_)); }
  bool AwaitBriefly() {
    const std::chrono::nanoseconds end = (Clock::now() + 2ms).time_since_epoch();
    const timespec deadline = {end / 1s, (end % 1s).count()};
    return sem_clockwait(&semaphore_, CLOCK_MONOTONIC, &deadline) == 0;
  }

 private:
  sem_t semaphore_;
};

struct Stack {
  // The frames before the instruction at `from` are the checker's own.
  [[gnu::always_inline]] void Capture(std::uintptr_t from) {
    depth = backtrace(frames.data(), static_cast<int>(frames.size()));
    first = static_cast<int>(std::ranges::find(frames, reinterpret_cast<void*>(from)) - frames.begin());
  }

  std::array<void*, 24> frames{};
  int first = 0;
  int depth = 0;
};

HeldBlock TakeLast(std::vector<HeldBlock>& blocks) {
  const HeldBlock block = blocks.back();
  blocks.pop_back();
  return block;
}

class Stepper {
 public:
  Stepper(Subject& subject, const BinaryCase& trial)
      : subject_(subject),
        trial_(trial),
        batch_(std::clamp<std::uint64_t>(kSupplyBytes / trial.bytes / kBatchesInSupply, 4, 256)),
        random_(trial.seed) {}

  void Run();

  // These run in signal handlers or inside the allocator, so they never allocate.
  void OnTrap(greg_t* registers);
  void OnInterrupt(greg_t* registers);
  void OnUnlock(std::uintptr_t code);

 private:
  void Lead();
  void Work();
  void DoBatch(Subject::Caller& caller, std::vector<HeldBlock>& kept);
  void Pin(Subject::Caller& caller);
  void StopAt(std::uintptr_t code, std::uint64_t extra_calls);
  bool WorkerSleepsForEver() const;
  bool WorkerLoops(std::uint64_t crossings);
  void AddRows(Finding& finding, std::uint8_t thread, const Stack& stack, std::string_view verb) const;

  Subject& subject_;
  const BinaryCase trial_;
  const std::uint64_t batch_;
  Random random_;                   // The two threads take turns, so they can share this and the lists.
  std::vector<HeldBlock> supply_;   // The leader's blocks, for the worker to release.
  std::vector<HeldBlock> returns_;  // The other way round.
  Visits stops_;

  std::atomic<pid_t> leader_ = 0;
  std::atomic<pid_t> worker_ = 0;
  Subject::Caller* leader_caller_ = nullptr;
  Subject::Caller* worker_caller_ = nullptr;
  std::optional<FileDescriptor> worker_syscall_;
  Baton go_;
  Baton done_;
  std::uint64_t extra_calls_ = 0;
  bool first_stop_here_ = false;
  std::vector<HeldBlock> pinned_;
  std::uint64_t pinned_in_call_ = 0;

  const char* evidence_ = nullptr;  // Set once the worker is known to be blocked.
  Stack leader_stack_;
  Stack worker_stack_;
  std::atomic<bool> traces_worker_ = false;
  std::atomic<bool> interrupted_ = false;
  Visits traced_;
  std::atomic<std::uint64_t> traced_steps_ = 0;
  std::atomic<std::uint64_t> last_new_step_ = 0;
};

Stepper* stepper = nullptr;

void Stepper::OnTrap(greg_t* registers) {
  const auto code = static_cast<std::uintptr_t>(registers[REG_RIP]);
  if (gettid() == worker_) {
    if (std::exchange(traced_.At(code), 1) == 0) last_new_step_ = traced_steps_.load();
    ++traced_steps_;
    if (!traces_worker_) registers[REG_EFL] &= ~kTrapBit;
    return;
  }
  if (++subject_.steps > kMostSteps || evidence_ != nullptr) registers[REG_EFL] &= ~kTrapBit;
  ++subject_.heartbeat;
  StopAt(code, 0);
}

void Stepper::OnInterrupt(greg_t* registers) {
  worker_stack_.Capture(registers[REG_RIP]);
  if (traces_worker_) registers[REG_EFL] |= kTrapBit;
  interrupted_ = true;
}

void Stepper::OnUnlock(std::uintptr_t code) {
  if (trial_.method != BinaryCase::Method::kLocks || gettid() != leader_ || leader_caller_->crossings % 2 == 0) return;
  StopAt(code, kUnsteppedCalls);
}

bool Stepper::WorkerSleepsForEver() const {
  std::array<char, 256> text{};
  if (pread(worker_syscall_->get(), text.data(), text.size() - 1, 0) <= 0) return false;
  // The number of the system call, then its arguments; or "running".
  std::array<std::uint64_t, 5> fields{};
  char* rest = text.data();
  for (std::uint64_t& field : fields) field = std::strtoull(rest, &rest, 0);
  const std::uint64_t command = fields[2] & FUTEX_CMD_MASK;
  return fields[0] == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && fields[4] == 0;
}

// Single-steps the worker. It loops if it stays in the same call and soon stops meeting new instructions.
bool Stepper::WorkerLoops(std::uint64_t crossings) {
  traced_steps_ = last_new_step_ = 0;
  traces_worker_ = true;
  tgkill(getpid(), worker_, SIGUSR1);
  for (int waits = 0; waits < 2000 && traced_steps_ < kTracedSteps && worker_caller_->crossings == crossings; ++waits) {
    std::this_thread::sleep_for(1ms);
    ++subject_.heartbeat;
  }
  traces_worker_ = false;
  return worker_caller_->crossings == crossings && traced_steps_ > 2 * last_new_step_ + 64;
}

void Stepper::StopAt(std::uintptr_t code, std::uint64_t extra_calls) {
  if (evidence_ != nullptr || stops_.At(code) == kStopsAtEachPlace) return;
  if (supply_.empty() && extra_calls == 0 && stops_.At(code) > 0) return;
  first_stop_here_ = ++stops_.At(code) == 1;
  ++subject_.stops;
  extra_calls_ = extra_calls;
  const int saved_errno = errno;
  go_.Pass();
  std::uint64_t crossings = 0;
  for (auto since = Clock::now(); evidence_ == nullptr && !done_.AwaitBriefly();) {
    if (std::exchange(crossings, worker_caller_->crossings) != crossings || crossings % 2 == 0) since = Clock::now();
    const auto stuck = Clock::now() - since;
    if (stuck < 3 * kLoopProof) ++subject_.heartbeat;
    if (stuck > kSleepProof && WorkerSleepsForEver() && worker_caller_->crossings == crossings) {
      evidence_ = "sleeps on a futex with no time limit";
      tgkill(getpid(), worker_, SIGUSR1);
      while (!interrupted_) std::this_thread::yield();
    } else if (stuck > kLoopProof && WorkerLoops(crossings)) {
      evidence_ = "goes round the same instructions for over a second";
    }
  }
  if (evidence_ != nullptr) leader_stack_.Capture(code);
  errno = saved_errno;
}

// The worker's next block may be the very one that the stopped call has chosen. For an overlap to show, the worker must
// still hold it when that call returns. It does so at the first stop in each place, and frees it at others, for ABA.
void Stepper::Pin(Subject::Caller& caller) {
  const std::uint64_t call = leader_caller_->crossings;
  if (std::exchange(pinned_in_call_, call) != call) {
    while (!pinned_.empty()) caller.Release(TakeLast(pinned_));
  }
  if (first_stop_here_) pinned_.push_back(caller.Allocate(trial_.bytes));
}

// Frees of the other thread's blocks, and enough calls to overflow a thread's cache, force the slow paths.
void Stepper::DoBatch(Subject::Caller& caller, std::vector<HeldBlock>& kept) {
  Pin(caller);
  const std::uint64_t count = random_.OneIn(3) ? random_.Between(1, 4) : batch_;
  for (std::uint64_t round = 0; round <= extra_calls_ / (2 * count); ++round) {
    for (std::uint64_t index = 0; index < count; ++index) kept.push_back(caller.Allocate(trial_.bytes));
    // Keeping some, and not the latest, leaves free lists changed under the stopped thread.
    std::swap(kept[random_.Below(kept.size())], kept.back());
    for (const std::uint64_t keep = random_.Below(3); kept.size() > keep;) caller.Release(TakeLast(kept));
  }
  for (std::uint64_t index = 0; index < count && !supply_.empty(); ++index) caller.Release(TakeLast(supply_));
  while (returns_.size() < batch_) returns_.push_back(caller.Allocate(trial_.bytes));
}

void Stepper::Work() {
  Subject::Caller caller(subject_);
  std::vector<HeldBlock> kept;
  worker_caller_ = &caller;
  worker_ = gettid();
  worker_syscall_.emplace(open("/proc/thread-self/syscall", O_RDONLY), "/proc/thread-self/syscall");
  for (;; DoBatch(caller, kept)) {
    done_.Pass();
    go_.Await();
  }
}

// A run of allocations, then a run of releases, and so on. Between them it tops up the worker's supply, unstepped.
void Stepper::Lead() {
  Subject::Caller caller(subject_);
  leader_caller_ = &caller;
  leader_ = gettid();
  const bool steps = trial_.method == BinaryCase::Method::kStep;
  Random random(~trial_.seed);
  std::vector<HeldBlock> own;
  std::uint64_t to_allocate = 0;
  for (std::uint64_t calls = 0; calls < (steps ? kSteppedCalls : kUnsteppedCalls); ++calls) {
    if (evidence_ != nullptr || subject_.steps >= kMostSteps) break;
    if (to_allocate == 0 && own.empty()) to_allocate = random.OneIn(2) ? random.Between(1, 4) : batch_;
    caller.single_steps = steps;
    if (to_allocate > 0) {
      --to_allocate;
      own.push_back(caller.Allocate(trial_.bytes));
    } else {
      caller.Release(TakeLast(!returns_.empty() && random.OneIn(2) ? returns_ : own));
    }
    caller.single_steps = false;
    while (evidence_ == nullptr && supply_.size() < kBatchesInSupply * batch_) {
      const HeldBlock block = caller.Allocate(trial_.bytes);
      if (block.words == nullptr || evidence_ != nullptr) break;
      supply_.push_back(block);
    }
  }
  leader_ = 0;
}

void Stepper::AddRows(Finding& finding, std::uint8_t thread, const Stack& stack, std::string_view verb) const {
  Dl_info checker{};
  dladdr(reinterpret_cast<void*>(&StepThrough), &checker);
  for (int index = stack.first; index < stack.depth; ++index) {
    Dl_info place{};
    if (dladdr(stack.frames[index], &place) == 0 || place.dli_fbase == checker.dli_fbase) break;
    const auto offset =
        static_cast<std::uint64_t>(static_cast<char*>(stack.frames[index]) - static_cast<char*>(place.dli_fbase));
    std::string text = fmt::format("{} {}+{:#x}", index == stack.first ? verb : "called from",
                                   std::filesystem::path(place.dli_fname).filename().string(), offset);
    if (place.dli_sname != nullptr) text += fmt::format(" in {}", place.dli_sname);
    finding.rows.push_back({thread, subject_.library == place.dli_fname ? offset : 0, text});
  }
}

void Stepper::Run() {
  leader_stack_.Capture(0);  // The first backtrace loads a library.
  std::thread(&Stepper::Work, this).detach();
  done_.Await();
  Lead();
  if (evidence_ == nullptr) return;
  done_.Await();  // If it never gets on, this was a deadlock, and the watchdog says so.
  Finding finding = {
      Fault::kBlocking,
      fmt::format("with blocks of {} bytes, thread 2 {} while thread 1 is stopped, and goes on once that resumes",
                  trial_.bytes, evidence_)};
  AddRows(finding, 0, leader_stack_, "is stopped at");
  AddRows(finding, 1, worker_stack_, "waits at");
  subject_.Finish(finding);
}

template <void (Stepper::*kHandler)(greg_t*)>
void Handle(int signal) {
  struct sigaction action = {};
  action.sa_sigaction = [](int /*signal*/, siginfo_t* /*info*/, void* context) {
    (stepper->*kHandler)(static_cast<ucontext_t*>(context)->uc_mcontext.gregs);
  };
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void StepThrough(Subject& subject, const BinaryCase& trial) {
  stepper = new Stepper(subject, trial);  // The worker outlives this call.
  Handle<&Stepper::OnTrap>(SIGTRAP);
  Handle<&Stepper::OnInterrupt>(SIGUSR1);
  stepper->Run();
}

// Takes the place of the C library's, to stop a thread while it holds a mutex however rarely it takes one.
extern "C" int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  static std::atomic<decltype(&pthread_mutex_unlock)> next = nullptr;
  if (next == nullptr)
    next = reinterpret_cast<decltype(&pthread_mutex_unlock)>(dlsym(RTLD_NEXT, "pthread_mutex_unlock"));
  if (stepper != nullptr) stepper->OnUnlock(reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)));
  return next.load()(mutex);
}

}  // namespace heaphammer::check
