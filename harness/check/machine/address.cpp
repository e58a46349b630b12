#include "harness/check/machine/address.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace heaphammer::check {

void* ReserveMemory(std::size_t bytes, Address address) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address != 0 ? MAP_FIXED_NOREPLACE : 0);
  // ThreadSanitizer's interceptor would clear terabytes of shadow memory.
  void* const pages = address != 0 ? At(syscall(SYS_mmap, address, bytes, PROT_READ | PROT_WRITE, flags, -1, 0))
                                   : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (pages != MAP_FAILED) {
    // Huge pages would make each scattered access cost 2 MiB.
    syscall(SYS_madvise, pages, bytes, MADV_NOHUGEPAGE);
    return pages;
  }
  throw std::runtime_error(
      fmt::format("the machine refuses to reserve {} of addresses, of which the check would use little ({}); {}",
                  FormatSize(bytes), std::strerror(errno),
                  errno == EEXIST ? "something else is loaded there, so run without preloaded libraries"
                                  : "lift `ulimit -v` and `ulimit -d`, and set vm.overcommit_memory to 0 or 1"));
}

}  // namespace heaphammer::check
