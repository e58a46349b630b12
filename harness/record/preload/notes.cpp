#include "harness/record/preload/notes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <ctime>

extern "C" void* __libc_stack_end;

namespace heaphammer::record {
namespace {

constexpr std::size_t kCommandBytes = 240;
constexpr timespec kFullRingPause = {.tv_sec = 0, .tv_nsec = 100'000};

std::atomic<Ring*> shared_ring;
// On a page that the kernel zeroes in a child, which catches every kind of fork, even those that run no handlers.
std::atomic<std::uint32_t>* this_process;
pthread_key_t thread_end_key;

// For the slow paths: malloc leaves errno alone when it succeeds, and is no cancellation point.
class Unobtrusive {
 public:
  Unobtrusive() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  Unobtrusive(const Unobtrusive&) = delete;
  ~Unobtrusive() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

const char* RingPath() {
  char** entry = environ;
  if (entry == nullptr) {
    // The C library has not started yet. The stack begins with argc, the arguments, a null and the environment.
    auto* const stack = static_cast<char**>(__libc_stack_end);
    entry = stack + 1 + reinterpret_cast<std::uintptr_t>(stack[0]) + 1;
  }
  const std::size_t length = std::strlen(kRingVariable);
  for (; *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, kRingVariable, length) == 0 && (*entry)[length] == '=') return *entry + length + 1;
  }
  return nullptr;
}

// The path may outlive the recording, and then name anything.
Ring* MapRing(const char* path) {
  struct stat status = {};
  if (path == nullptr || stat(path, &status) != 0 || status.st_size != sizeof(Ring)) return nullptr;
  const int fd = open(path, O_RDWR | O_CLOEXEC);
  if (fd < 0) return nullptr;
  void* const mapped = mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  close(fd);
  return mapped != MAP_FAILED && static_cast<Ring*>(mapped)->magic == Ring::kMagic ? static_cast<Ring*>(mapped)
                                                                                   : nullptr;
}

[[gnu::cold, gnu::noinline]] void PushWhenThereIsRoom(Ring& ring, Note note) {
  const Unobtrusive unobtrusive;
  while (!ring.TryPush(note)) {
    if (ring.closed || pthread_mutex_trylock(&ring.reader_lives) != EBUSY) {
      ring.closed = true;
      shared_ring = nullptr;
      return;
    }
    nanosleep(&kFullRingPause, nullptr);
  }
}

[[gnu::always_inline]] inline void Push(Ring& ring, NoteKind kind, std::uint64_t address, std::uint64_t number) {
  constexpr std::uint64_t kLargestNumber = (std::uint64_t{1} << kNumberBits) - 1;
  const Note note = {address, 0, std::min(number, kLargestNumber), this_thread.number, kind};
  if (!ring.TryPush(note)) PushWhenThereIsRoom(ring, note);
}

void AnnounceProcess(Ring& ring, std::uint32_t process) {
  struct stat pid_namespace = {};
  const bool known = stat("/proc/self/ns/pid", &pid_namespace) == 0 && pid_namespace.st_ino == ring.pid_namespace;
  Push(ring, known ? NoteKind::kProcess : NoteKind::kForeignProcess, getpid(), process);

  const int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return;
  char command[kCommandBytes];
  const ssize_t length = read(fd, command, sizeof command) - 1;  // Without the last terminator.
  close(fd);
  constexpr ssize_t kPieceBytes = kAddressBits / 8;
  for (ssize_t at = 0; at < length; at += kPieceBytes) {
    const auto bytes = static_cast<std::size_t>(std::min(kPieceBytes, length - at));
    std::replace(command + at, command + at + bytes, '\0', ' ');
    std::uint64_t piece = 0;
    std::memcpy(&piece, command + at, bytes);
    Push(ring, NoteKind::kCommand, piece, bytes);
  }
}

[[gnu::cold, gnu::noinline]] void AnnounceThread(Ring& ring) {
  const Unobtrusive unobtrusive;
  this_thread.number = ring.threads++;
  std::uint32_t process = *this_process;
  if (process == 0) {
    // If two threads race here, the loser's process stays without events, and so out of the trace.
    const std::uint32_t fresh = ++ring.processes;
    AnnounceProcess(ring, fresh);
    if (this_process->compare_exchange_strong(process, fresh)) process = fresh;
  }
  Push(ring, NoteKind::kThread, 0, process);
  this_thread.process = process;
  this_thread.muted = true;
  pthread_setspecific(thread_end_key, &this_thread);
  this_thread.muted = false;
}

// A process that ends in any other way is timed by the ring's reader, less exactly.
[[gnu::destructor]] void NoteExit() {
  Ring* const ring = shared_ring;
  if (ring == nullptr || *this_process == 0) return;
  if (*this_process != this_thread.process) AnnounceThread(*ring);
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  Push(*ring, NoteKind::kExit, CpuMicroseconds(usage), usage.ru_maxrss);
}

}  // namespace

void Connect() {
  const Unobtrusive unobtrusive;
  Ring* const ring = MapRing(RingPath());
  if (ring == nullptr) return;
  void* const page = mmap(nullptr, sizeof *this_process, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED || madvise(page, sizeof *this_process, MADV_WIPEONFORK) != 0) return;
  if (pthread_key_create(&thread_end_key, [](void*) { Send(NoteKind::kEndThread, nullptr); }) != 0) return;
  this_process = static_cast<std::atomic<std::uint32_t>*>(page);
  shared_ring = ring;
}

void Send(NoteKind kind, const void* address, std::size_t number) {
  Ring* const ring = shared_ring.load(std::memory_order_relaxed);
  if (ring == nullptr || this_thread.muted) return;
  const std::uint32_t process = this_process->load(std::memory_order_relaxed);
  if (process == 0 || process != this_thread.process) AnnounceThread(*ring);
  Push(*ring, kind, reinterpret_cast<std::uintptr_t>(address), number);
}

void* NoteAllocation(NoteKind kind, void* block, std::size_t bytes, std::size_t alignment) {
  if (block == nullptr) return nullptr;
  if (alignment != 0) Send(NoteKind::kAlignment, nullptr, alignment);
  Send(kind, block, bytes);
  this_thread.allocated = block;
  return block;
}

}  // namespace heaphammer::record
