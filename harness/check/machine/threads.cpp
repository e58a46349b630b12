#include "harness/check/machine/threads.h"

#include <fmt/core.h>

#include <cerrno>
#include <climits>
#include <cstring>

#include "harness/check/machine/accesses.h"
#include "harness/check/model/hook_abi.h"

namespace heaphammer::check {
namespace {

const void* thread_local_image = nullptr;
void (*finaliser)() = nullptr;

bool HasVariables() { return machine.image().tls_bytes > kTlsHeaderBytes; }

// Returns whether it ran any.
bool RunKeyDestructors() {
  Process& process = Process::Get();
  bool ran = false;
  for (unsigned key = 0; key < process.keys_ever_used; ++key) {
    void*& slot = process.key_values[key][scheduler.self().thread];
    if (slot == nullptr) continue;
    void* const value = std::exchange(Edit(slot), nullptr);
    if (process.keys[key].destructor == nullptr) continue;
    process.keys[key].destructor(value);
    ran = true;
  }
  return ran;
}

Process::Thread& JoinableThread(Site site, Address handle, const char* action) {
  const unsigned index = scheduler.ThreadOfPointer(handle);
  if (index == kThreads || !Process::Get().threads[index].is_joinable) {
    machine.FailAt(site, action, Fault::kCrash,
                   fmt::format("{} tries to {} a thread that has been joined or detached, or never existed",
                               ThreadName(scheduler.self().thread), action));
  }
  return Process::Get().threads[index];
}

// Threads share a place only if all that the earlier one did happens before the later one starts, since the place is
// also a part of every vector clock.
bool MayTakePlace(unsigned index) {
  const Process::Thread& thread = Process::Get().threads[index];
  if (!thread.has_been_used) return true;
  return !thread.is_live && !thread.is_joinable &&
         memory_model.ClockOf(scheduler.self().index)[index] >= memory_model.ClockOf(index)[index];
}

}  // namespace

void SetThreadLocalImage(const void* image) { thread_local_image = image; }

void SetFinaliser(void (*finalise)()) { finaliser = finalise; }

Address CurrentHandle() {
  Edit(CurrentThread()).is_known = true;
  return heaphammer_tls;
}

std::uint32_t CurrentThreadId() { return CurrentThread().id; }

void BeginThread() {
  Process& process = Process::Get();
  const unsigned index = scheduler.self().thread;
  Process::Thread& thread = Edit(CurrentThread());
  thread.is_live = thread.has_been_used = true;
  thread.is_known = false;
  scheduler.Errno() = 0;
  thread.processor = static_cast<std::uint8_t>(index % kProcessors);
  // The main thread's id is the process id.
  thread.id = index == kMainThread ? 1 : 1 + ++Edit(process.last_thread_id);

  const std::size_t bytes = std::max(machine.image().tls_bytes, kTlsHeaderBytes);
  memory.Save(heaphammer_tls, bytes + kWordBytes);
  *At<std::uint64_t>(AlignDown(heaphammer_tls + bytes - 1, kWordBytes)) = 0;
  if (thread_local_image != nullptr) std::memcpy(At(heaphammer_tls), thread_local_image, machine.image().tls_bytes);
  // As in glibc's control block, the first and the third word point to the block.
  At<Address>(heaphammer_tls)[0] = At<Address>(heaphammer_tls)[2] = heaphammer_tls;
}

bool IsThreadEndVisible() { return HasVariables() || CurrentThread().is_known; }

void EndThread(void (*late)(void*), void* argument) {
  Callback::RunAll(CurrentThread().destructors);
  for (unsigned round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; ++round) {
    const bool ran = RunKeyDestructors();
    if (late == nullptr && !ran) break;
    // After a call in the last round, no malloc could hear of the thread's end again.
    if (late != nullptr && round + 1 < PTHREAD_DESTRUCTOR_ITERATIONS) late(argument);
  }
  // Values and destructors that are set after their last round are lost.
  Process& process = Process::Get();
  for (unsigned key = 0; key < process.keys_ever_used; ++key) {
    if (void*& slot = process.key_values[key][scheduler.self().thread]; slot != nullptr) Edit(slot) = nullptr;
  }
  Edit(CurrentThread()).destructors = nullptr;
  CurrentThread().is_live = false;
  if (!HasVariables()) return;
  const Address variables = heaphammer_tls + kTlsHeaderBytes;
  const std::size_t bytes = machine.image().tls_bytes - kTlsHeaderBytes;
  const Unlogged unlogged;
  if (!machine.is_concurrent()) Unlogged::Begin();
  Access(variables, bytes, /*is_write=*/true, kNoSite);
  PrivateHeap::Poison(variables, bytes);
}

int CreateThread(Site site, Address& handle, void* (*start)(void*), void* argument, bool is_detached) {
  scheduler.Arrive(site);
  unsigned index = 0;
  while (index < kMainThread && !MayTakePlace(index)) ++index;
  if (index == kMainThread) {
    machine.FailAt(site, "starts a thread", Fault::kUnmodelled,
                   fmt::format("more than {} threads that have not been joined. Check it with fewer", kMainThread));
  }
  Process& process = Process::Get();
  Edit(process.threads[index]) = {
      .is_live = true, .is_joinable = !is_detached, .has_been_used = true, .start = start, .argument = argument};
  Write(&handle, sizeof handle, site);
  handle = scheduler.ThreadPointerOf(index);

  scheduler.Spawn(
      index,
      [](void* /*unused*/) {
        BeginThread();
        LeaveThread(CurrentThread().start(CurrentThread().argument));
      },
      nullptr);
  memory_model.StartThread(scheduler.self().index, index);
  if (sanitizer_judge.is_on()) {
    sanitizer_judge.Order(scheduler.self().index, index);
    sanitizer_judge.SwitchTo(scheduler.self().index);
  }
  machine.RecordStep(nullptr, {Touch::Kind::kChanges, AddressOf(&process.last_thread_id)});
  if (event_log.is_on) event_log.Append({.kind = Event::Kind::kOther, .site = site}, "starts " + ThreadName(index));
  return 0;
}

void LeaveThread(void* result) {
  EndThread();
  Edit(CurrentThread()).result = result;
  scheduler.Wake(scheduler.WaitersFor(heaphammer_tls));
  scheduler.Finish();
}

int JoinThread(Site site, Address handle, void** result) {
  if (handle == heaphammer_tls) return EDEADLK;
  Process::Thread& thread = JoinableThread(site, handle, "join");
  // Either way this ends a step, so that the steps are the same whichever thread gets here first.
  if (thread.is_live) {
    scheduler.self().site = site;
    scheduler.Block(handle);
  } else {
    scheduler.Arrive(site);
  }
  const unsigned index = scheduler.ThreadOfPointer(handle);
  AcquireThread(index);
  machine.RecordStep(nullptr, {Touch::Kind::kFollowsThread, index});
  if (event_log.is_on) event_log.Append({.kind = Event::Kind::kOther, .site = site}, "joins " + ThreadName(index));
  Edit(JoinableThread(site, handle, "join")).is_joinable = false;
  if (result == nullptr) return 0;
  Access(AddressOf(result), sizeof *result, /*is_write=*/true, site);
  *result = thread.result;
  return 0;
}

int DetachThread(Site site, Address handle) {
  Edit(JoinableThread(site, handle, "detach")).is_joinable = false;
  return 0;
}

void ForkProcess(bool goes_on_as_child) {
  Process& process = Process::Get();
  const std::span handlers = std::span(process.fork_handlers).first(process.fork_handler_count);
  for (std::size_t index = handlers.size(); index-- > 0;) {
    if (const auto prepare = handlers[index].prepare) prepare();
  }
  scheduler.Arrive(kCallSite);
  if (goes_on_as_child) {
    // The child gets memory as it is, with all that the other threads have done so far.
    for (ThreadSet others = machine.concurrent_threads() & ~(1U << scheduler.self().index); others != 0;
         others &= others - 1) {
      AcquireThread(std::countr_zero(others));
    }
    memory_model.SettleAllStores();
    scheduler.Fork();
    Edit(process.is_child) = true;
  }
  event_log.Remark(goes_on_as_child ? "the child goes on, and has no other thread" : "the parent goes on");
  for (const Process::ForkHandlers& handler : handlers) {
    if (const auto after = goes_on_as_child ? handler.child : handler.parent) after();
  }
}

void ExitProgram(Site site, int status, bool runs_handlers) {
  if ((status & 0xff) != 0) {
    machine.FailAt(site, "exits", Fault::kCrash,
                   fmt::format("{} ends the program with status {}", ThreadName(scheduler.self().thread), status));
  }
  if (runs_handlers) {
    Callback::RunAll(CurrentThread().destructors);
    Callback::RunAll(Process::Get().exit_handlers);
    if (finaliser != nullptr) finaliser();
  }
  machine.exit_step = scheduler.steps() + 1;
  scheduler.Finish();
}

}  // namespace heaphammer::check
