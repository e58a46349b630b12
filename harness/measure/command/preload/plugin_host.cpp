#include "harness/measure/command/preload/plugin_host.h"

#include <dlfcn.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <ctime>
#include <new>
#include <utility>

#include "harness/measure/command/preload/block_header.h"

namespace heaphammer::command {
namespace {

// A thread waits this long for a fork, and then turns to the C library, in case the fork is waiting for that thread.
constexpr std::uint64_t kForkPatienceNs = 200'000'000;

enum class Phase { kNew, kHosting, kAttached, kEnding, kDetached };

struct Destructor {
  void (*function)(void*);
  void* object;
  Destructor* next;
};

struct ThisThread {
  Phase phase = Phase::kNew;  // It is kHosting while the thread loads the plugin, attaches or detaches.
  bool is_forking = false;
  Destructor* destructors = nullptr;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThisThread this_thread;

NoticeSender sender;
std::atomic<void*> allocator = nullptr;
pthread_key_t exit_key;
std::atomic<void*> unreleased = nullptr;  // Linked through the blocks' first words.
std::atomic<std::uint64_t> fork_deadline_ns = 0;

pthread_mutex_t attached_mutex = PTHREAD_MUTEX_INITIALIZER;  // Guards the list. A forking thread holds it throughout.
AttachedThread* attached_threads = nullptr;

// NowNs would need the C++ library.
std::uint64_t MonotonicNs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * std::uint64_t{1'000'000'000} + now.tv_nsec;
}

[[noreturn]] void BlameMachine(const char* what) {
  GiveUp({.kind = Notice::Kind::kMachineFault, .number = static_cast<std::uint64_t>(errno), .text = what});
}

[[noreturn]] void BlamePlugin(const char* why) { GiveUp({.kind = Notice::Kind::kUnsupported, .text = why}); }

template <class Record>
Record* New(auto... members) {
  void* const memory = aligned_alloc(alignof(Record), sizeof(Record));
  if (memory == nullptr) BlameMachine("the shim cannot allocate");
  return new (memory) Record{members...};
}

// Returns whether the thread is now inside.
bool WaitToEnter(AttachedThread& thread) {
  while (!TryEnter(thread)) {
    if (this_thread.is_forking || MonotonicNs() > fork_deadline_ns) return false;
    sched_yield();
  }
  return true;
}

void ReleaseLeftovers(AttachedThread& thread) {
  for (void* block = unreleased.exchange(nullptr); block != nullptr;) {
    const Range outer = OuterOf(std::exchange(block, *static_cast<void**>(block)));
    host.plugin.release(thread.handle, outer.begin, outer.size());
  }
}

// Returns with the thread inside, or null if a fork outlasts its patience.
AttachedThread* Attach() {
  while (pthread_mutex_trylock(&attached_mutex) != 0) {
    if (this_thread.is_forking || (host.is_forking && MonotonicNs() > fork_deadline_ns)) return nullptr;
    sched_yield();
  }
  this_thread.phase = Phase::kHosting;
  auto* const thread = New<AttachedThread>();
  thread->next = std::exchange(attached_threads, thread);
  pthread_mutex_unlock(&attached_mutex);
  pthread_setspecific(exit_key, thread);
  thread->handle = host.plugin.Attach(allocator);
  if (thread->handle == nullptr) BlamePlugin("hh_attach refuses one of the threads");
  ReleaseLeftovers(*thread);
  this_thread.phase = Phase::kAttached;
  return this_attached = thread;
}

void Detach(void* record) {
  auto* const thread = static_cast<AttachedThread*>(record);
  // Waiting for the second round of keys' destructors lets the program's own use the plugin.
  if (std::exchange(this_thread.phase, Phase::kEnding) != Phase::kEnding) {
    pthread_setspecific(exit_key, thread);
    return;
  }
  while (!TryEnter(*thread)) sched_yield();
  this_thread.phase = Phase::kHosting;
  this_attached = nullptr;
  ReleaseLeftovers(*thread);
  if (host.plugin.detach != nullptr) host.plugin.detach(thread->handle);
  while (Destructor* const destructor = this_thread.destructors) {
    this_thread.destructors = destructor->next;
    destructor->function(destructor->object);
    free(destructor);
  }
  this_thread.phase = Phase::kDetached;
  Leave(*thread);
  TellCalls(*thread);

  pthread_mutex_lock(&attached_mutex);
  AttachedThread** link = &attached_threads;
  while (*link != thread) link = &(*link)->next;
  *link = thread->next;
  pthread_mutex_unlock(&attached_mutex);
  free(thread);
}

// The child must not inherit a lock of the plugin's that is held, or a change that is half made.
void BeforeFork() {
  pthread_mutex_lock(&attached_mutex);
  this_thread.is_forking = true;
  fork_deadline_ns = MonotonicNs() + kForkPatienceNs;
  host.is_forking = true;
  syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
  for (const AttachedThread* thread = attached_threads; thread != nullptr; thread = thread->next) {
    while (thread != this_attached && thread->is_inside) sched_yield();
  }
}

void AfterFork() {
  host.is_forking = false;
  this_thread.is_forking = false;
  pthread_mutex_unlock(&attached_mutex);
  if (this_attached == nullptr || !TryEnter(*this_attached)) return;
  ReleaseLeftovers(*this_attached);
  Leave(*this_attached);
}

// The other threads do not exist in the child. Their handles stay attached, and what those hold is lost.
void AfterForkInChild() {
  attached_threads = this_attached;
  if (attached_threads != nullptr) {
    attached_threads->next = nullptr;
    attached_threads->calls = 0;
  }
  AfterFork();
}

// Plugin::Load would need the C++ library.
void Load(const char* file) {
  void* const library = dlopen(*file != '\0' ? file : nullptr, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) BlamePlugin(dlerror());
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
  };
  find(host.plugin.create, "hh_create");
  find(host.plugin.allocate, "hh_allocate");
  find(host.plugin.attach, "hh_attach");
  find(host.plugin.detach, "hh_detach");
  find(host.plugin.release, "hh_release");
  while (dlerror() != nullptr) continue;  // A failed search leaves a message, which the program must not find.
  if (host.plugin.create == nullptr || host.plugin.allocate == nullptr || host.plugin.release == nullptr) {
    BlamePlugin("to serve a program, a plugin must export hh_create, hh_allocate and hh_release");
  }
}

[[gnu::constructor]] void SetUp() {
  const int error = errno;
  const std::uint64_t start_ns = MonotonicNs();
  this_thread.phase = Phase::kHosting;
  sender.Connect();
  const char* const file = std::getenv(kPluginVariable);
  const char* const size = std::getenv(kRegionVariable);
  if (file == nullptr || size == nullptr) BlamePlugin("a program was started without the HEAPHAMMER_SHIM variables");
  Load(file);
  const std::size_t bytes = std::strtoull(size, nullptr, 10);
  void* const base = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) BlameMachine("cannot reserve the heap");
  host.region = {static_cast<std::byte*>(base), static_cast<std::byte*>(base) + bytes};
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0) BlameMachine("membarrier");
  errno = pthread_key_create(&exit_key, Detach);
  if (errno != 0) BlameMachine("pthread_key_create");
  errno = pthread_atfork(BeforeFork, AfterFork, AfterForkInChild);
  if (errno != 0) BlameMachine("pthread_atfork");
  Tell({.kind = Notice::Kind::kShimSetUp, .number = MonotonicNs() - start_ns});

  allocator = host.plugin.create(base, bytes);
  if (allocator == nullptr) BlamePlugin("hh_create refuses a region of the heap's size");
  this_thread.phase = Phase::kNew;
  errno = error;
}

[[gnu::destructor]] void TellLastCalls() {
  if (this_attached != nullptr) TellCalls(*this_attached);
}

}  // namespace

void Tell(const Notice& notice) { sender.Send(notice); }

void GiveUp(const Notice& notice) {
  Tell(notice);
  _exit(EXIT_FAILURE);
}

void TellCalls(AttachedThread& thread) {
  Tell({.kind = Notice::Kind::kShimCalls, .number = std::exchange(thread.calls, 0)});
}

void ReleaseLater(void* block) {
  void* next = unreleased;
  do {
    *static_cast<void**>(block) = next;
  } while (!unreleased.compare_exchange_weak(next, block));
}

bool IsInPlugin() {
  return this_thread.phase == Phase::kHosting || (this_attached != nullptr && this_attached->is_inside);
}

void DestroyAfterDetach(void (*destructor)(void*), void* object) {
  this_thread.destructors = New<Destructor>(destructor, object, this_thread.destructors);
}

AttachedThread* EnterSlowly() {
  if (IsInPlugin() || this_thread.phase == Phase::kDetached || allocator == nullptr) return nullptr;
  if (this_attached == nullptr) return Attach();
  return WaitToEnter(*this_attached) ? this_attached : nullptr;
}

}  // namespace heaphammer::command
