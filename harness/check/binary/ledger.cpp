#include "harness/check/binary/ledger.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "allocators/platform/range.h"
#include "harness/check/contract/malloc_call.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer::check {
namespace {

constexpr std::int32_t kWholePage = 1 << 20;

}  // namespace

void* ReserveLazily(std::uint64_t bytes, int mapping) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, mapping | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CheckCall(memory == MAP_FAILED ? -1 : 0,
            "cannot reserve addresses; it takes `ulimit -v unlimited` and a vm.overcommit_memory of 0 or 1");
  // A sparse table would waste most of each huge page, and a core file would take hours.
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  madvise(memory, bytes, MADV_DONTDUMP);
  return memory;
}

Ledger::Ledger()
    : pages_(static_cast<std::int32_t*>(ReserveLazily(kAddressSpaceBytes / kPageBytes * sizeof *pages_, MAP_PRIVATE))),
      bits_(static_cast<std::uint64_t*>(ReserveLazily(kAddressSpaceBytes / 8, MAP_PRIVATE))) {}

// Returns whether all of the bytes were free before.
bool Ledger::Flip(std::uintptr_t begin, std::uintptr_t end, int sign) {
  bool were_free = true;
  while (begin < end) {
    const std::uintptr_t stop = std::min(end, AlignDown(begin, kPageBytes) + kPageBytes);
    const std::atomic_ref page(pages_[begin / kPageBytes]);
    if (stop - begin == kPageBytes) {
      were_free &= page.fetch_add(sign * kWholePage) == 0;
    } else {
      were_free &= page.fetch_add(sign) < kWholePage;
      were_free &= FlipBits(begin, stop);
    }
    begin = stop;
  }
  return were_free;
}

bool Ledger::FlipBits(std::uintptr_t begin, std::uintptr_t end) {
  bool were_clear = true;
  for (std::uint64_t bit = begin; bit < end; bit = (bit | 63) + 1) {
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - std::min(64 - bit % 64, end - bit)) << bit % 64;
    were_clear &= (std::atomic_ref(bits_[bit / 64]).fetch_xor(mask) & mask) == 0;
  }
  return were_clear;
}

}  // namespace heaphammer::check
