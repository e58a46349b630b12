#include "harness/check/machine/held_map.h"

namespace heaphammer::check::held {
namespace {

// Calls `visit` with the part of the range that lies in each block of `kBytes`, until it returns true.
template <std::size_t kBytes, class Visit>
[[gnu::always_inline]] inline bool AnyPart(Address address, std::size_t bytes, Visit visit) {
  for (const Address end = address + bytes; address < end;) {
    const std::size_t part = std::min(end - address, kBytes - address % kBytes);
    if (visit(address, part)) return true;
    address += part;
  }
  return false;
}

std::uint64_t MaskOf(Address address, std::size_t bytes) { return ~std::uint64_t{0} >> (64 - bytes) << address % 64; }

[[gnu::always_inline]] inline void Toggle(Address address, std::size_t bytes, int change) {
  AnyPart<kPageBytes>(address, std::min(bytes, kMaxBytes), [&](Address in_page, std::size_t page_bytes) {
    std::uint16_t& count = Edit(CountOf(in_page));
    count = static_cast<std::uint16_t>(page_bytes == kPageBytes ? count ^ kWholePage : count + change);
    return page_bytes != kPageBytes && AnyPart<64>(in_page, page_bytes, [](Address first, std::size_t part) {
             Edit(BitsOf(first)) ^= MaskOf(first, part);
             return false;
           });
  });
}

}  // namespace

bool Any(Address address, std::size_t bytes) {
  return AnyPart<kPageBytes>(address, std::min(bytes, kMaxBytes), [](Address in_page, std::size_t page_bytes) {
    const std::uint16_t count = CountOf(in_page);
    return count == kWholePage || (count != 0 && AnyPart<64>(in_page, page_bytes, [](Address first, std::size_t part) {
                                     return (BitsOf(first) & MaskOf(first, part)) != 0;
                                   }));
  });
}

void Add(Address address, std::size_t bytes) { Toggle(address, bytes, 1); }

void Remove(Address address, std::size_t bytes) { Toggle(address, bytes, -1); }

}  // namespace heaphammer::check::held
