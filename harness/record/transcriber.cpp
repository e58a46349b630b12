#include "harness/record/transcriber.h"

#include <bit>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <optional>
#include <utility>

#include "harness/record/address_map.h"

namespace heaphammer::record {

struct Transcriber::Thread {
  struct Moving {
    std::uint64_t address;
    std::uint32_t slot;
  };

  Process* process = nullptr;
  std::optional<std::uint32_t> number{};  // In the trace, from its first event.
  std::uint64_t alignment = 0;
  std::optional<Moving> moving{};  // The known block that it is reallocating.
};

class Transcriber::Process {
 public:
  Process(trace::TraceWriter& trace, Note start)
      : writer_(trace, start.address), pid_(start.kind == NoteKind::kProcess ? static_cast<pid_t>(start.address) : 0) {}

  bool HasEnded() const { return pid_ != 0 && kill(pid_, 0) != 0 && errno == ESRCH; }

  void ReadClock() {
    clockid_t clock = 0;
    timespec used = {};
    if (pid_ == 0 || replaced_ || clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &used) != 0) return;
    last_cpu_us_ = std::max<std::uint64_t>(last_cpu_us_, used.tv_sec * 1'000'000 + used.tv_nsec / 1000);
  }

  // The clock of a pid runs on through an exec, so this image's time starts where that of `former` was last read.
  void TakeOverIfSamePid(Process& former) {
    if (pid_ == 0 || pid_ != former.pid_) return;
    former.replaced_ = true;
    first_cpu_us_ = last_cpu_us_ = former.last_cpu_us_;
  }

  void Take(Thread& thread, Note note) {
    switch (note.kind) {
      case NoteKind::kAllocate:
      case NoteKind::kAllocateZeroed:
        return Allocate(thread, note);
      case NoteKind::kAlignment:
        thread.alignment = std::min(std::bit_ceil(note.number), std::bit_floor(trace::kLargestBlockBytes));
        return;
      case NoteKind::kFree:
        if (const auto slot = Forget(note.address)) writer_.Free(NumberOf(thread), *slot);
        return;
      case NoteKind::kReallocating:
        // From here another thread may be given the address.
        if (const auto slot = Forget(note.address)) thread.moving = Thread::Moving{note.address, *slot};
        return;
      case NoteKind::kReallocated:
        return FinishReallocation(thread, note);
      case NoteKind::kCommand: {
        const std::uint64_t piece = note.address;
        return writer_.ExtendCommand(
            {reinterpret_cast<const char*>(&piece), std::min<std::size_t>(note.number, sizeof piece)});
      }
      case NoteKind::kEndThread:
        if (thread.number) writer_.EndThread(*thread.number);
        return;
      case NoteKind::kExit:
        last_cpu_us_ = std::max<std::uint64_t>(last_cpu_us_, note.address);
        return writer_.SetResidentLimit(note.number * kKiB);
      default:
        return;
    }
  }

  void Finish() {
    writer_.SetCpuTime(last_cpu_us_ - first_cpu_us_);
    writer_.Finish();
  }

  std::vector<std::uint32_t> ring_threads;

 private:
  std::uint32_t NumberOf(Thread& thread) {
    if (!thread.number) thread.number = threads_++;
    return *thread.number;
  }

  void Allocate(Thread& thread, Note note) {
    const std::uint32_t number = NumberOf(thread);
    const std::uint64_t alignment = std::exchange(thread.alignment, 0);
    if (note.kind == NoteKind::kAllocateZeroed) {
      Remember(thread, note.address, writer_.AllocateZeroed(number, note.number));
    } else if (alignment != 0) {
      Remember(thread, note.address, writer_.AllocateAligned(number, note.number, alignment));
    } else {
      Remember(thread, note.address, writer_.Allocate(number, note.number));
    }
  }

  void FinishReallocation(Thread& thread, Note note) {
    const std::optional<Thread::Moving> old = std::exchange(thread.moving, std::nullopt);
    if (!old) {
      if (note.address != 0) Allocate(thread, note);
    } else if (note.address != 0) {
      Remember(thread, note.address, old->slot);
      writer_.Reallocate(NumberOf(thread), old->slot, note.number);
    } else if (note.number == 0) {
      writer_.Free(NumberOf(thread), old->slot);
    } else {
      Remember(thread, old->address, old->slot);
    }
  }

  // A block that is still at the address was freed by a call that the recorder does not see.
  void Remember(Thread& thread, std::uint64_t address, std::uint32_t slot) {
    if (const auto stale = slots_.Put(address, slot)) writer_.Free(NumberOf(thread), *stale);
  }

  std::optional<std::uint32_t> Forget(std::uint64_t address) {
    const std::optional<std::uint32_t> slot = slots_.Take(address);
    if (!slot) writer_.CountUnknownFree();
    return slot;
  }

  trace::ProcessWriter writer_;
  pid_t pid_;  // 0 when it means nothing here.
  bool replaced_ = false;
  std::uint64_t first_cpu_us_ = 0;
  std::uint64_t last_cpu_us_ = 0;
  AddressMap slots_;
  std::uint32_t threads_ = 0;
};

Transcriber::Transcriber(trace::TraceWriter& trace) : trace_(trace) {}

Transcriber::~Transcriber() = default;

std::uint64_t Transcriber::Drain(Ring& ring) {
  return ring.Drain([this](Note note) { Take(note); });
}

void Transcriber::ReadClocks(Ring& ring) {
  Drain(ring);
  for (const auto& [number, process] : processes_) process->ReadClock();
}

void Transcriber::Reap(Ring& ring) {
  std::vector<std::uint32_t> ended;
  for (const auto& [number, process] : processes_) {
    if (process->HasEnded()) ended.push_back(number);
  }
  Drain(ring);
  for (const std::uint32_t number : ended) FinishProcess(number);
}

void Transcriber::Finish(Ring& ring) {
  Drain(ring);
  while (!processes_.empty()) FinishProcess(processes_.begin()->first);
}

inline void Transcriber::Take(Note note) {
  if (note.thread >= threads_.size()) threads_.resize(note.thread + 1);
  Thread& thread = threads_[note.thread];
  if (note.kind == NoteKind::kProcess || note.kind == NoteKind::kForeignProcess || note.kind == NoteKind::kThread) {
    const auto number = static_cast<std::uint32_t>(note.number);
    if (note.kind != NoteKind::kThread) StartProcess(note);
    // It is gone if a vfork child announced it, under a pid that has since ended.
    const auto found = processes_.find(number);
    thread = {.process = found != processes_.end() ? found->second.get() : nullptr};
    if (thread.process != nullptr) thread.process->ring_threads.push_back(note.thread);
  } else if (thread.process != nullptr) {
    thread.process->Take(thread, note);
  }
}

void Transcriber::StartProcess(Note start) {
  auto process = std::make_unique<Process>(trace_, start);
  // The latest comes last, and so wins.
  for (const auto& [number, former] : processes_) process->TakeOverIfSamePid(*former);
  processes_.emplace(static_cast<std::uint32_t>(start.number), std::move(process));
}

void Transcriber::FinishProcess(std::uint32_t number) {
  const std::unique_ptr<Process> process = std::move(processes_.extract(number).mapped());
  process->Finish();
  for (const std::uint32_t thread : process->ring_threads) {
    if (threads_[thread].process == process.get()) threads_[thread] = {};
  }
}

}  // namespace heaphammer::record
