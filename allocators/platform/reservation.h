// Address space that costs memory only where it is touched.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>

#include "allocators/platform/range.h"

namespace heaphammer {

enum class Pages { kSmall, kHuge };

// Readable, writable, zeroed, and aligned to a huge page.
class Reservation {
 public:
  // Throws std::system_error when the kernel refuses.
  Reservation(std::size_t bytes, Pages pages);
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  Range range() const { return range_; }

  template <class T>
  T* As() const {
    return reinterpret_cast<T*>(range_.begin);
  }

 private:
  Range mapping_;
  Range range_;
};

// These take whole pages of a reservation.
void GiveBack(Range pages);  // Frees their memory, unless it is locked. What they held is lost.
void Forbid(Range pages);    // Makes every access fault. Throws std::system_error when the kernel refuses.

// Faults pages in without changing them, so other threads may use them meanwhile. Returns false when the kernel
// refuses, as it does before Linux 5.14.
[[nodiscard]] bool Populate(Range pages);
bool IsResident(std::byte* page);

// Gives one huge page's memory to another address, in place of whatever was there. It saves the kernel freeing and
// zeroing it, and a virtual machine's host fetching it again. Returns false when the kernel refuses, as it does before
// Linux 5.7; both addresses stay usable even then.
[[nodiscard]] bool MoveHugePage(std::byte* from, std::byte* to);

// A zeroed table that is cheap to make at any size: calloc leaves the pages of a large one untouched.
template <class T>
class ZeroedTable {
 public:
  explicit ZeroedTable(std::size_t entries) : entries_(static_cast<T*>(std::calloc(entries + 1, sizeof(T)))) {
    if (!entries_) throw std::bad_alloc();
  }

  T& operator[](std::size_t index) const { return entries_[index]; }

 private:
  struct Free {
    void operator()(T* entries) const { std::free(entries); }
  };
  std::unique_ptr<T[], Free> entries_;
};

}  // namespace heaphammer
