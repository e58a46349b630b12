// The functions of the malloc interface, and one call of them as plain data.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

#include "harness/check/model/entry_points.h"

namespace heaphammer::check {

// In the order of kMallocEntryPoints, followed by that of kOperatorEntryPoints.
enum class EntryPoint : std::uint8_t {
  kMalloc,
  kFree,
  kCalloc,
  kRealloc,
  kReallocArray,
  kAlignedAlloc,
  kPosixMemalign,
  kMemalign,
  kValloc,
  kPvalloc,
  kUsableSize,
  kFreeSized,
  kFreeAlignedSized,
  kNew,
  kNewArray,
  kNewNothrow,
  kNewAligned,
  kNewAlignedNothrow,
  kDelete,
  kDeleteArray,
  kDeleteSized,
  kDeleteArraySized,
  kDeleteAligned,
  kDeleteSizedAligned,
};

inline constexpr std::size_t kEntryPointCount = kMallocEntryPoints.size() + kOperatorEntryPoints.size();
static_assert(kEntryPointCount == static_cast<std::size_t>(EntryPoint::kDeleteSizedAligned) + 1);

// No block can be this large, since it is all of a process's address space.
inline constexpr std::uint64_t kAddressSpaceBytes = std::uint64_t{1} << 47;

// A set of entry points, with one bit for each.
using EntryPointSet = std::uint32_t;

template <class... EntryPoints>
constexpr EntryPointSet SetOf(EntryPoints... functions) {
  return (0U | ... | (1U << static_cast<unsigned>(functions)));
}

constexpr bool IsIn(EntryPoint function, EntryPointSet set) { return (SetOf(function) & set) != 0; }

inline constexpr EntryPointSet kReallocators = SetOf(EntryPoint::kRealloc, EntryPoint::kReallocArray);
inline constexpr EntryPointSet kTakesCount = SetOf(EntryPoint::kCalloc, EntryPoint::kReallocArray);
inline constexpr EntryPointSet kTakesAlignment =
    SetOf(EntryPoint::kAlignedAlloc, EntryPoint::kPosixMemalign, EntryPoint::kMemalign, EntryPoint::kNewAligned,
          EntryPoint::kNewAlignedNothrow);
// These fail by throwing, or by aborting in a malloc that was compiled without exceptions.
inline constexpr EntryPointSet kThrowingOperators =
    SetOf(EntryPoint::kNew, EntryPoint::kNewArray, EntryPoint::kNewAligned);

constexpr bool IsOperator(EntryPoint function) { return function >= EntryPoint::kNew; }

// The functions that may release a block from `function`. The set is empty if `function` does not allocate.
constexpr EntryPointSet ReleasersOf(EntryPoint function) {
  using enum EntryPoint;
  if (IsIn(function, SetOf(kMalloc, kCalloc) | kReallocators)) return SetOf(kFree, kFreeSized);
  if (function == kAlignedAlloc) return SetOf(kFree, kFreeAlignedSized);
  if (IsIn(function, SetOf(kPosixMemalign, kMemalign, kValloc, kPvalloc))) return SetOf(kFree);
  if (IsIn(function, SetOf(kNew, kNewNothrow))) return SetOf(kDelete, kDeleteSized);
  if (function == kNewArray) return SetOf(kDeleteArray, kDeleteArraySized);
  return IsIn(function, SetOf(kNewAligned, kNewAlignedNothrow)) ? SetOf(kDeleteAligned, kDeleteSizedAligned) : 0;
}

// The name as a programmer writes it, without a prefix: "calloc" or "operator delete[]".
std::string_view NameOf(EntryPoint function);

// One call. The caller of MallocContract chooses only calls that allocate, and the contract derives the others.
struct MallocCall {
  auto Fields() { return std::tie(function, size, count_or_alignment, release, asks_usable_size); }
  bool operator==(const MallocCall&) const = default;

  // The bytes that are asked for. A product that overflows gives the largest number.
  std::uint64_t bytes() const {
    std::uint64_t product = size;
    const bool overflows = IsIn(function, kTakesCount) && __builtin_mul_overflow(size, count_or_alignment, &product);
    return overflows ? ~std::uint64_t{0} : product;
  }

  EntryPoint function = EntryPoint::kMalloc;
  std::uint64_t size = 0;
  std::uint64_t count_or_alignment = 0;    // It is 0 for a function that takes neither.
  EntryPoint release = EntryPoint::kFree;  // How the block will be freed.
  bool asks_usable_size = false;           // Whether the client calls malloc_usable_size, and uses all that it reports.
};

// Whether `call` allocates, and has a defined outcome that a check can survive. Calls in a replay token need this test.
bool IsLegal(const MallocCall& call);

// Gives text such as "aligned_alloc(64, 200)" or "realloc(p, SIZE_MAX - 7)".
std::string Describe(const MallocCall& call);

// The entry points that one malloc defines.
class MallocFunctions {
 public:
  // `lookup` takes a symbol's name as a std::string, and returns its address or null.
  template <class Lookup>
  static MallocFunctions Find(std::string_view prefix, Lookup lookup) {
    MallocFunctions functions;
    unsigned index = 0;
    const auto add = [&](const std::string& name) { functions.Define(static_cast<EntryPoint>(index++), lookup(name)); };
    for (const std::string_view name : kMallocEntryPoints) add(std::string(prefix).append(name));
    for (const std::string_view name : kOperatorEntryPoints) add(std::string(name));
    return functions;
  }

  // A null `address` defines nothing.
  void Define(EntryPoint function, void* address) {
    if (address == nullptr) return;
    addresses_[static_cast<std::size_t>(function)] = address;
    defined_ |= SetOf(function);
  }

  // Returns a copy that lacks `functions`, so that no call of them is drawn.
  MallocFunctions Without(EntryPointSet functions) const {
    MallocFunctions rest = *this;
    rest.defined_ &= ~functions;
    return rest;
  }

  EntryPointSet defined() const { return defined_; }
  bool Has(EntryPoint function) const { return IsIn(function, defined_); }
  void* AddressOf(EntryPoint function) const { return addresses_[static_cast<std::size_t>(function)]; }

  // Whether every function that `call` leads to is defined.
  bool Supports(const MallocCall& call) const {
    return Has(call.function) && Has(call.release) && (!call.asks_usable_size || Has(EntryPoint::kUsableSize));
  }

 private:
  std::array<void*, kEntryPointCount> addresses_{};
  EntryPointSet defined_ = 0;
};

}  // namespace heaphammer::check
