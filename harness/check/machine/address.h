// The simulated address space, called "the space" in this folder: one range that holds everything a subject can change.
// It is at the same addresses in every worker, so that executions repeat.
#pragma once

#include <cstddef>
#include <cstdint>

#include "allocators/platform/range.h"
#include "harness/check/model/image.h"

namespace heaphammer::check {

using Address = std::uintptr_t;
using Word = __uint128_t;

template <class T = std::byte>
T* At(Address address) {
  return reinterpret_cast<T*>(address);
}
template <class T>
Address AddressOf(T* pointer) {
  return reinterpret_cast<Address>(pointer);
}

// T may itself be a pointer.
template <class T>
inline constexpr std::size_t kBytesOf = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

// The space begins with a row of equal areas.
enum class Area : std::uint8_t {
  kImage,
  kStacks,
  kProcess,  // The state of the kernel and of libc.
  kMappingList,
  kLedger,
  kHeldPages,
  kThreadLocals,
  kHeap,
  kZeroedHeap,
  kRegion,
  kEnd,
};
inline constexpr std::uint64_t kAreaBytes = std::uint64_t{1} << 32;
inline constexpr std::uint64_t kSpaceBytes = std::uint64_t{1} << 42;

// After the areas come the race detector's histories, a bit for each byte of the space, and what the subject maps.
inline constexpr Address kHistoriesBase = kImageBase + kSpaceBytes / 16;
inline constexpr Address kHeldBytesBase = kImageBase + kSpaceBytes / 8;
inline constexpr Address kMappedBase = kImageBase + kSpaceBytes / 4;
inline constexpr Address kSpaceEnd = kImageBase + kSpaceBytes;

constexpr Address BaseOf(Area area) { return kImageBase + static_cast<unsigned>(area) * kAreaBytes; }
constexpr bool IsIn(Area area, Address address) { return address - BaseOf(area) < kAreaBytes; }
constexpr bool IsInSpace(Address address) { return address - kImageBase < kSpaceBytes; }

// Reserves zeroed memory anywhere, or exactly at `address`. If the machine refuses, it throws std::runtime_error with
// the remedy.
void* ReserveMemory(std::size_t bytes, Address address = 0);

// An array whose pages cost nothing until they are used.
template <class T>
T* ReserveArray(std::size_t count) {
  return static_cast<T*>(ReserveMemory(count * sizeof(T)));
}

}  // namespace heaphammer::check
