// All the memory that a plugin can change, at fixed addresses, with an undo log.
#pragma once

#include <cstdint>
#include <vector>

#include "allocators/platform/range.h"
#include "harness/check/model/job.h"

namespace heaphammer::check {

using Address = std::uintptr_t;

template <class T = std::byte>
T* At(Address address) {
  return reinterpret_cast<T*>(address);
}
inline Address AddressOf(const volatile void* pointer) { return reinterpret_cast<Address>(pointer); }

// The space is a row of equal areas.
enum class Area : std::uint8_t { kImage, kStacks, kLedger, kHeap, kZeroedHeap, kRegion, kEnd };
inline constexpr std::uint64_t kAreaBytes = std::uint64_t{1} << 32;

constexpr Address BaseOf(Area area) { return kImageBase + static_cast<unsigned>(area) * kAreaBytes; }
constexpr bool IsIn(Area area, Address address) { return address - BaseOf(area) < kAreaBytes; }
constexpr bool IsInSpace(Address address) { return address - kImageBase < BaseOf(Area::kEnd) - kImageBase; }

// Pages are write-protected until they are first changed, so that undoing an execution costs only what it touched, and
// code that is not instrumented is undone too. The region and the heap begin as garbage, the other areas as zeros.
class AddressSpace {
 public:
  void Reserve();

  // Makes the present contents, with those of the plugin's writable segment, the ones that Reset returns to.
  void Keep(Address data_begin, Address data_end);

  // Undoes everything, and places the region.
  void Reset(std::uint64_t region_bytes, unsigned skew_pages);

  // Rewind returns to the latest Mark.
  void Mark();
  void Rewind();

  // Of all that has changed since the mark.
  std::uint64_t Hash() const;

  // For the handler of SIGSEGV. Returns whether the access may be tried again.
  bool Admit(Address address);

  Address region() const { return region_; }
  std::uint64_t region_bytes() const { return region_bytes_; }
  std::size_t changed_pages() const { return logged_ - mark_; }
  std::uint64_t faults() const { return faults_; }

 private:
  enum class State : std::uint8_t { kUntouched, kProtected, kWritable };
  struct Entry {
    Address page;
    bool was_untouched;  // Otherwise its contents are in the copy of the same index.
  };

  State& StateOf(Address page) const { return states_[(page - kImageBase) / kPageBytes]; }
  bool IsUsable(Address page) const;
  void Log(Address page);
  void Undo(std::size_t index) const;
  void Protect(bool forget_untouched);

  // Reserved up front, since the signal handler cannot allocate.
  State* states_ = nullptr;
  Entry* log_ = nullptr;
  std::byte* copies_ = nullptr;

  std::size_t logged_ = 0;
  std::size_t mark_ = 0;
  std::uint64_t faults_ = 0;
  Address region_ = 0;
  std::uint64_t region_bytes_ = 0;
  std::vector<Address> sorted_pages_;
};

// Reserves zeroed memory anywhere, or exactly at `address`.
void* MapMemory(std::size_t bytes, int protection, Address address = 0);

}  // namespace heaphammer::check
