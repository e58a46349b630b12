// Which pages the subject may use: the kernel's list of mappings. It lives in the space, and so is undone with it.
#pragma once

#include <span>

#include "harness/check/machine/address.h"

namespace heaphammer::check::mappings {

struct Mapping {
  Address begin;
  Address end;
  int protection;  // Of PROT_READ, PROT_WRITE and PROT_EXEC.
};

// In every function here, a range is whole pages.

// Ascending. Neighbours of the same protection are merged.
std::span<const Mapping> All();
// Null if the address is not mapped.
const Mapping* Find(Address address);
bool AreAllMapped(Address begin, Address end);
bool AreAllFree(Address begin, Address end);

// Returns the highest free range, as Linux does, or 0 if none is large enough.
Address FindRoom(std::size_t bytes);

// These leave the pages' contents as they are.
void Map(Address begin, Address end, int protection);
void Unmap(Address begin, Address end);

}  // namespace heaphammer::check::mappings
