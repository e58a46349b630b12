#include "harness/check/contract/malloc_call.h"

#include <fmt/core.h>

#include <bit>

namespace heaphammer::check {
namespace {

struct Spelling {
  std::string_view name;
  std::string_view arguments;  // {0} is the size, and {1} is the count or the alignment.
};

constexpr std::array<Spelling, kEntryPointCount> kSpellings = {{
    {"malloc", "{0}"},
    {"free", "p"},
    {"calloc", "{1}, {0}"},
    {"realloc", "p, {0}"},
    {"reallocarray", "p, {1}, {0}"},
    {"aligned_alloc", "{1}, {0}"},
    {"posix_memalign", "&p, {1}, {0}"},
    {"memalign", "{1}, {0}"},
    {"valloc", "{0}"},
    {"pvalloc", "{0}"},
    {"malloc_usable_size", "p"},
    {"free_sized", "p, {0}"},
    {"free_aligned_sized", "p, {1}, {0}"},
    {"operator new", "{0}"},
    {"operator new[]", "{0}"},
    {"operator new", "{0}, nothrow"},
    {"operator new", "{0}, align_val_t({1})"},
    {"operator new", "{0}, align_val_t({1}), nothrow"},
    {"operator delete", "p"},
    {"operator delete[]", "p"},
    {"operator delete", "p, {0}"},
    {"operator delete[]", "p, {0}"},
    {"operator delete", "p, align_val_t({1})"},
    {"operator delete", "p, {0}, align_val_t({1})"},
}};

std::string SpellNumber(std::uint64_t number) {
  constexpr std::uint64_t kLargestDecimal = std::uint64_t{1} << 30;
  if (~number == 0) return "SIZE_MAX";
  if (~number <= kLargestDecimal) return fmt::format("SIZE_MAX - {}", ~number);
  return number <= kLargestDecimal ? std::to_string(number) : fmt::format("{:#x}", number);
}

}  // namespace

std::string_view NameOf(EntryPoint function) { return kSpellings.at(static_cast<std::size_t>(function)).name; }

bool IsLegal(const MallocCall& call) {
  using enum EntryPoint;
  if (call.function > kDeleteSizedAligned || call.release > kDeleteSizedAligned) return false;
  if (!IsIn(call.release, ReleasersOf(call.function))) return false;
  if (IsOperator(call.function) && call.asks_usable_size) return false;
  if (IsIn(call.function, kThrowingOperators) && call.size >= kAddressSpaceBytes) return false;
  if (!IsIn(call.function, kTakesAlignment) || std::has_single_bit(call.count_or_alignment)) return true;
  // Only these two functions have a defined answer to an alignment that is no power of two.
  return IsIn(call.function, SetOf(kPosixMemalign, kAlignedAlloc)) && call.release == kFree;
}

std::string Describe(const MallocCall& call) {
  const Spelling& spelling = kSpellings.at(static_cast<std::size_t>(call.function));
  return fmt::format(
      "{}({})", spelling.name,
      fmt::format(fmt::runtime(spelling.arguments), SpellNumber(call.size), SpellNumber(call.count_or_alignment)));
}

}  // namespace heaphammer::check
