// Stand-ins for the ways in which a process ends, prints, and asks about its machine. The machine has no files and no
// environment variables.
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <unistd.h>

#include "harness/check/hooks/pages.h"
#include "harness/check/hooks/waits.h"
#include "harness/check/machine/threads.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kMachinePages = 16 * kGiB / kPageBytes;

[[noreturn]] void Abort(const char* how, std::string_view detail = {}) {
  machine.FailAt(CallSite(), how, Fault::kCrash,
                 fmt::format("{} ends the process: {}{}", ThreadName(scheduler.self().thread), how, detail));
}

[[noreturn]] void Exit(const char* how, int status, bool runs_handlers) {
  if (machine.image().kind != SubjectKind::kProgram) Abort(how);
  ExitProgram(CallSite(), status, runs_handlers);
}

// The thread may have moved since it last asked.
int AskProcessor() {
  scheduler.Arrive(CallSite());
  const bool moves = chooser.Choose(ChoiceSet{1} << kFirstAlternative) != 0;
  if (moves) Edit(CurrentThread()).processor = (CurrentThread().processor + 1) % kProcessors;
  machine.RecordStep(moves ? "finds itself on another processor" : "asks for its processor", {Touch::Kind::kReads, 0});
  return CurrentThread().processor;
}

// What is printed is dropped.
long Print(int file, std::size_t bytes) {
  return file == STDOUT_FILENO || file == STDERR_FILENO ? static_cast<long>(bytes) : WithErrno(EBADF);
}

}  // namespace

HEAPHAMMER_STAND_IN(abort)() { Abort("abort"); }
HEAPHAMMER_STAND_IN(raise)() { Abort("raise"); }
HEAPHAMMER_STAND_IN(_ZSt9terminatev)() { Abort("std::terminate"); }
HEAPHAMMER_STAND_IN(__stack_chk_fail)() { Abort("stack smashing"); }
HEAPHAMMER_STAND_IN(__assert_fail)(const char* condition) { Abort("assert", fmt::format("({}) fails", condition)); }
HEAPHAMMER_STAND_IN(exit)(int status) { Exit("exit", status, /*runs_handlers=*/true); }
HEAPHAMMER_STAND_IN(_exit)(int status) { Exit("_exit", status, /*runs_handlers=*/false); }
HEAPHAMMER_STAND_IN(_Exit)(int status) { Exit("_Exit", status, /*runs_handlers=*/false); }
HEAPHAMMER_STAND_IN(quick_exit)(int status) { Exit("quick_exit", status, /*runs_handlers=*/false); }

// Only a program's process ever ends in an orderly way.
HEAPHAMMER_STAND_IN(__cxa_atexit)(void (*handler)(void*), void* argument) {
  Callback::Add(Process::Get().exit_handlers, handler, argument);
  return 0;
}
HEAPHAMMER_STAND_IN(atexit)(void (*handler)(void*)) { return __wrap___cxa_atexit(handler, nullptr); }

HEAPHAMMER_CONSTANT_STAND_IN(printf, 0)
HEAPHAMMER_CONSTANT_STAND_IN(fprintf, 0)
HEAPHAMMER_CONSTANT_STAND_IN(dprintf, 0)
HEAPHAMMER_CONSTANT_STAND_IN(vprintf, 0)
HEAPHAMMER_CONSTANT_STAND_IN(vfprintf, 0)
HEAPHAMMER_CONSTANT_STAND_IN(__printf_chk, 0)
HEAPHAMMER_CONSTANT_STAND_IN(__fprintf_chk, 0)
HEAPHAMMER_CONSTANT_STAND_IN(puts, 0)
HEAPHAMMER_CONSTANT_STAND_IN(fputs, 0)
HEAPHAMMER_CONSTANT_STAND_IN(fflush, 0)
HEAPHAMMER_CONSTANT_STAND_IN(fsync, 0)
HEAPHAMMER_CONSTANT_STAND_IN(perror, 0)
HEAPHAMMER_CONSTANT_STAND_IN(backtrace, 0)
HEAPHAMMER_CONSTANT_STAND_IN(backtrace_symbols_fd, 0)
HEAPHAMMER_STAND_IN(putchar)(int character) { return character; }
HEAPHAMMER_STAND_IN(putc)(int character) { return character; }
HEAPHAMMER_STAND_IN(fputc)(int character) { return character; }
HEAPHAMMER_STAND_IN(fwrite)(void* /*items*/, std::size_t /*size*/, std::size_t count) { return count; }
HEAPHAMMER_STAND_IN(write)(int file, void* /*buffer*/, std::size_t bytes) { return Print(file, bytes); }
HEAPHAMMER_STAND_IN(writev)(int file, const iovec* parts, int count) {
  std::size_t bytes = 0;
  for (const iovec& part : std::span(parts, count)) bytes += part.iov_len;
  return Print(file, bytes);
}

HEAPHAMMER_CONSTANT_STAND_IN(open, WithErrno(ENOENT))
HEAPHAMMER_CONSTANT_STAND_IN(open64, WithErrno(ENOENT))
HEAPHAMMER_CONSTANT_STAND_IN(openat, WithErrno(ENOENT))
HEAPHAMMER_CONSTANT_STAND_IN(access, WithErrno(ENOENT))
HEAPHAMMER_CONSTANT_STAND_IN(readlink, long{WithErrno(ENOENT)})
HEAPHAMMER_CONSTANT_STAND_IN(fopen, (errno = ENOENT, Address{0}))
HEAPHAMMER_CONSTANT_STAND_IN(read, long{WithErrno(EBADF)})
HEAPHAMMER_CONSTANT_STAND_IN(close, WithErrno(EBADF))
HEAPHAMMER_CONSTANT_STAND_IN(isatty, (errno = ENOTTY, 0))
HEAPHAMMER_CONSTANT_STAND_IN(getenv, Address{0})
HEAPHAMMER_CONSTANT_STAND_IN(secure_getenv, Address{0})
HEAPHAMMER_CONSTANT_STAND_IN(getauxval, (errno = ENOENT, Address{0}))
HEAPHAMMER_CONSTANT_STAND_IN(getpid, Process::Get().is_child ? 2 : 1)

namespace {
std::array<char*, 1> no_variables{};
}
[[gnu::visibility("default")]] char** environment asm("__wrap_environ") = no_variables.data();

// The machine is a kernel that knows none of these options, such as naming a mapping.
HEAPHAMMER_CONSTANT_STAND_IN(prctl, WithErrno(EINVAL))

HEAPHAMMER_STAND_IN(sched_getcpu)() { return AskProcessor(); }
HEAPHAMMER_STAND_IN(getcpu)(unsigned* processor, unsigned* node) {
  const Site site = CallSite();
  const int found = AskProcessor();
  if (processor != nullptr) Put(processor, found, site);
  if (node != nullptr) Put(node, 0, site);
  return 0;
}
HEAPHAMMER_STAND_IN(sched_getaffinity)(int /*thread*/, std::size_t bytes, unsigned char* set) {
  if (bytes == 0 || bytes % kWordBytes != 0) return WithErrno(EINVAL);
  for (std::size_t at = 0; at < bytes; ++at) Put(set + at, at == 0 ? (1 << kProcessors) - 1 : 0);
  return 0;
}
HEAPHAMMER_CONSTANT_STAND_IN(get_nprocs, kProcessors)
HEAPHAMMER_CONSTANT_STAND_IN(get_nprocs_conf, kProcessors)
HEAPHAMMER_CONSTANT_STAND_IN(_ZNSt6thread20hardware_concurrencyEv, kProcessors)

HEAPHAMMER_STAND_IN(getrandom)(unsigned char* buffer, std::size_t bytes) {
  Write(buffer, bytes, CallSite());
  std::generate_n(buffer, bytes, [] { return Process::Get().DrawRandomNumber(); });
  return bytes;
}
HEAPHAMMER_STAND_IN(getentropy)(unsigned char* buffer, std::size_t bytes) {
  constexpr std::size_t kMostBytes = 256;
  return bytes <= kMostBytes ? (__wrap_getrandom(buffer, bytes), 0) : WithErrno(EIO);
}

HEAPHAMMER_STAND_IN(sysconf)(int name)->long {
  if (name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF) return kProcessors;
  return name == _SC_PHYS_PAGES || name == _SC_AVPHYS_PAGES ? long{kMachinePages} : sysconf(name);
}
HEAPHAMMER_STAND_IN(sysinfo)(struct sysinfo* info) {
  Put(info, {});
  info->totalram = info->freeram = kMachinePages;
  info->mem_unit = kPageBytes;
  return 0;
}
HEAPHAMMER_STAND_IN(getrusage)(int /*who*/, rusage* usage) { return (Put(usage, {}), 0); }
HEAPHAMMER_STAND_IN(getrlimit)(int /*resource*/, rlimit* limit) {
  return (Put(limit, {RLIM_INFINITY, RLIM_INFINITY}), 0);
}

HEAPHAMMER_STAND_IN(syscall)(long number, Address a, Address b, Address c, Address d)->long {
  const Site site = CallSite();
  const auto third = static_cast<int>(c);
  switch (number) {
    case SYS_futex:
      return Futex(site, At<std::uint32_t>(a), static_cast<int>(b), third, At<timespec>(d));
    case SYS_mmap:
      return static_cast<long>(AddressOf(MapPages(site, a, b, third, static_cast<int>(d))));
    case SYS_munmap:
      return UnmapPages(site, a, b);
    case SYS_mprotect:
      return ProtectPages(site, a, b, third);
    case SYS_madvise:
      return AdvisePages(site, a, b, third);
    case SYS_gettid:
      return (CurrentHandle(), CurrentThreadId());
    case SYS_getpid:
      return __wrap_getpid();
    case SYS_getcpu:
      return __wrap_getcpu(At<unsigned>(a), At<unsigned>(b));
    case SYS_getrandom:
      return static_cast<long>(__wrap_getrandom(At<unsigned char>(a), b));
    case SYS_sched_yield:
      return (Idle(site, "yield"), 0);
    case SYS_write:
      return Print(static_cast<int>(a), c);
    case SYS_open:
    case SYS_openat:
    case SYS_access:
    case SYS_faccessat:
      return WithErrno(ENOENT);
    case SYS_read:
    case SYS_close:
      return WithErrno(EBADF);
    // A kernel may be built without any of these.
    case SYS_mbind:
    case SYS_get_mempolicy:
    case SYS_membarrier:
    case SYS_rseq:
      return WithErrno(ENOSYS);
    default:
      FailUnmodelled(site, fmt::format("system call {}", number));
  }
}

}  // namespace heaphammer::check
