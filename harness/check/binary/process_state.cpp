#include "harness/check/binary/process_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <array>
#include <charconv>
#include <cstring>

#include "allocators/platform/units.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer::check {
namespace {

// The start of a file, as a C string. It is empty if the file cannot be read.
using FileText = std::array<char, 4096>;

FileText ReadStart(const char* path) {
  FileText text{};
  if (const int file = open(path, O_RDONLY); file >= 0) {
    if (read(file, text.data(), text.size() - 1) < 0) text[0] = '\0';
    close(file);
  }
  return text;
}

// Reads a line such as "VmSize:  1024 kB".
std::uint64_t BytesAfter(const FileText& text, const char* label) {
  const char* const line = std::strstr(text.data(), label);
  if (line == nullptr) throw std::system_error(ENOENT, std::generic_category(), "cannot read /proc/self; mount /proc");
  return std::strtoull(line + std::strlen(label), nullptr, 10) * kKiB;
}

}  // namespace

std::uint64_t MappedBytes() { return BytesAfter(ReadStart("/proc/self/status"), "VmSize:"); }

std::uint64_t WritableBytes() { return BytesAfter(ReadStart("/proc/self/status"), "VmData:"); }

std::uint64_t ResidentBytes() {
  // This file counts page by page, whereas the counters in `status` lag behind.
  const FileText text = ReadStart("/proc/self/smaps_rollup");
  return BytesAfter(text, "Anonymous:") - BytesAfter(text, "LazyFree:");
}

bool SleepsForEver(pid_t thread) {
  std::array<char, 32> path = {"/proc/"};
  char* const end = std::to_chars(path.data() + std::strlen(path.data()), path.end(), thread).ptr;
  std::string_view("/syscall").copy(end, path.end() - end - 1);
  // The file has the number of the system call and then its arguments, or else "running".
  FileText text = ReadStart(path.data());
  std::array<std::uint64_t, 5> fields{};
  char* rest = text.data();
  for (std::uint64_t& field : fields) field = std::strtoull(rest, &rest, 0);
  const std::uint64_t command = fields[2] & FUTEX_CMD_MASK;
  return fields[0] == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && fields[4] == 0;
}

std::chrono::nanoseconds CpuTime(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void ForEachThread(const std::function<void(pid_t)>& visit) {
  // opendir would call the malloc on trial.
  const FileDescriptor folder(open("/proc/self/task", O_RDONLY), "/proc/self/task");
  alignas(dirent64) FileText entries;
  for (ssize_t bytes = 0; (bytes = getdents64(folder.get(), entries.data(), entries.size())) > 0;) {
    for (const char* at = entries.data(); at < entries.data() + bytes;) {
      const auto* const entry = reinterpret_cast<const dirent64*>(at);
      if (const auto thread = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10)); thread > 0) visit(thread);
      at += entry->d_reclen;
    }
  }
}

}  // namespace heaphammer::check
