#include "harness/check/machine/held_map.h"

#include <span>

namespace heaphammer::check::held {
namespace {

// Calls `visit` with each word of bits that a part of one page has, and with the mask of the part.
template <class Visit>
[[gnu::always_inline]] inline void ForEachWord(Address begin, Address end, Visit visit) {
  for (Address next = 0; begin < end; begin = next) {
    next = std::min(AlignDown(begin, 64) + 64, end);
    visit(BitsOf(begin), ~std::uint64_t{0} >> (64 - (next - begin)) << begin % 64);
  }
}

// Divides a range into up to two parts of a page, and the counts of the whole pages between them.
template <class VisitPart, class VisitPages>
[[gnu::always_inline]] inline void Divide(Address begin, std::size_t bytes, VisitPart visit_part,
                                          VisitPages visit_pages) {
  const Address end = begin + std::min(bytes, kMaxBytes);
  if (bytes < kPageBytes && (begin ^ (end - 1)) < kPageBytes) {
    [[clang::always_inline]] return visit_part(begin, end);
  }
  const Address first = AlignUp(begin, kPageBytes), last = AlignDown(end, kPageBytes);
  if (begin < first) visit_part(begin, first);
  if (first < last) visit_pages(std::span(&CountOf(first), &CountOf(last)));
  if (last < end) visit_part(last, end);
}

[[gnu::always_inline]] inline void Toggle(Address address, std::size_t bytes, int change) {
  Divide(
      address, bytes,
      [&](Address begin, Address end) {
        Edit(CountOf(begin)) += change;
        ForEachWord(begin, end, [](std::uint64_t& bits, std::uint64_t mask) { Edit(bits) ^= mask; });
      },
      [](std::span<std::uint16_t> counts) {
        memory.Save(AddressOf(counts.data()), counts.size_bytes());
        for (std::uint16_t& count : counts) count ^= kWholePage;
      });
}

}  // namespace

bool Any(Address address, std::size_t bytes) {
  std::uint64_t any = 0;
  Divide(
      address, bytes,
      [&](Address begin, Address end) {
        any |= CountOf(begin) & kWholePage;
        if (CountOf(begin) != 0)
          ForEachWord(begin, end, [&](std::uint64_t bits, std::uint64_t mask) { any |= bits & mask; });
      },
      [&](std::span<std::uint16_t> counts) {
        std::uint16_t all = 0;
        for (const std::uint16_t count : counts) all |= count;
        any |= all;
      });
  return any != 0;
}

void Add(Address address, std::size_t bytes) { Toggle(address, bytes, 1); }

void Remove(Address address, std::size_t bytes) { Toggle(address, bytes, -1); }

}  // namespace heaphammer::check::held
