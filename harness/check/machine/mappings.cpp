#include "harness/check/machine/mappings.h"

#include <algorithm>

#include "harness/check/machine/memory.h"

namespace heaphammer::check::mappings {
namespace {

struct List {
  std::size_t count;
  std::array<Mapping, (kAreaBytes - sizeof count) / sizeof(Mapping)> entries;
};

List& TheList() { return *At<List>(BaseOf(Area::kMappingList)); }

// The index of the first mapping that ends after the address.
std::size_t IndexOf(Address address) {
  return std::ranges::upper_bound(All(), address, {}, &Mapping::end) - All().begin();
}

// Puts `replacement`, which may be empty, in place of whatever the range holds.
void Replace(Address begin, Address end, const Mapping& replacement) {
  List& list = TheList();
  // Mappings that only touch the range are taken too, since they may merge with the new one.
  const std::size_t first = IndexOf(begin - 1);
  std::size_t last = first;
  while (last < list.count && list.entries[last].begin <= end) ++last;

  std::array<Mapping, 3> parts{};
  std::size_t count = 0;
  const auto add = [&](const Mapping& part) {
    if (part.begin >= part.end) return;
    Mapping* const previous = count > 0 ? &parts[count - 1] : nullptr;
    if (previous != nullptr && previous->end == part.begin && previous->protection == part.protection) {
      previous->end = part.end;
    } else {
      parts[count++] = part;
    }
  };
  if (first < last) add({list.entries[first].begin, begin, list.entries[first].protection});
  add(replacement);
  if (first < last) add({end, list.entries[last - 1].end, list.entries[last - 1].protection});

  const std::size_t moved = count == last - first ? 0 : list.count - last;
  Mapping* const place = &list.entries[first];
  memory.Save(AddressOf(place), (count + moved) * sizeof(Mapping));
  __builtin_memmove(place + count, &list.entries[last], moved * sizeof(Mapping));
  std::copy_n(parts.begin(), count, place);
  Edit(list.count) += count - (last - first);
  memory.ChangeVersion();
}

}  // namespace

std::span<const Mapping> All() { return {TheList().entries.data(), TheList().count}; }

const Mapping* Find(Address address) {
  const std::size_t index = IndexOf(address);
  return index < All().size() && All()[index].begin <= address ? &All()[index] : nullptr;
}

bool AreAllMapped(Address begin, Address end) {
  for (const Mapping* mapping = nullptr; begin < end; begin = mapping->end) {
    mapping = Find(begin);
    if (mapping == nullptr) return false;
  }
  return true;
}

bool AreAllFree(Address begin, Address end) {
  const std::size_t index = IndexOf(begin);
  return index == All().size() || All()[index].begin >= end;
}

Address FindRoom(std::size_t bytes) {
  // The first mapping is aligned to no more than a page, so that code which assumes more is caught.
  Address end = kSpaceEnd - 3 * kPageBytes;
  for (auto mapping = All().rbegin(); mapping != All().rend() && mapping->end > kMappedBase; ++mapping) {
    if (Excess(end, mapping->end) >= bytes) break;
    end = std::min(end, mapping->begin);
  }
  return Excess(end, kMappedBase) >= bytes ? end - bytes : 0;
}

void Map(Address begin, Address end, int protection) { Replace(begin, end, {begin, end, protection}); }

void Unmap(Address begin, Address end) { Replace(begin, end, {}); }

}  // namespace heaphammer::check::mappings
