// The only way to an object's header and reference slots.
#pragma once

#include <atomic>
#include <bit>
#include <optional>
#include <tuple>

#include "allocators/objects/class_table.h"
#include "allocators/objects/handle_pool.h"
#include "allocators/objects/mark_word.h"
#include "allocators/objects/word_index.h"

namespace heaphammer {

enum class Widths { kDefault, kGeneral };

// Objects' memory is reached through types of its own. So the compiler knows that a store there changes no root and no
// counter, and need not load them again.
enum class Bits8 : std::uint8_t {};
enum class Bits16 : std::uint16_t {};
enum class Bits32 : std::uint32_t {};
enum class Bits64 : std::uint64_t {};
template <std::size_t kBytes>
using Bits = std::tuple_element_t<std::countr_zero(kBytes), std::tuple<Bits8, Bits16, Bits32, Bits64>>;

// With kDefault, every width and offset is a constant: a 12-byte header and compressed, direct references.
// With kGeneral they come from the class table, a wide slot holds a plain address, and there may be handles.
//
// A *reference* is what slots and roots hold, and an *instance* is where its object lies now. Without handles they are
// the same number.
template <Widths kWidths>
class ObjectModel : public HeapBase {
 public:
  static constexpr bool kConstant = kWidths == Widths::kDefault;

  // `handles` is null for direct access.
  ObjectModel(HeapBase base, const ClassTable& classes, const HandlePool* handles)
      : HeapBase(base),
        shapes_(classes.shapes()),
        handles_(handles != nullptr ? handles->entries() : nullptr),
        rules_(classes.rules()) {}

  LayoutRules rules() const { return kConstant ? LayoutRules{} : rules_; }
  bool compressed() const { return rules().reference_bytes == sizeof(WordIndex); }

  // Handles.

  bool has_handles() const { return !kConstant && handles_ != nullptr; }
  HandlePool::Entry& handle(WordIndex reference) const { return handles_[reference]; }
  WordIndex Instance(WordIndex reference) const { return has_handles() ? handles_[reference].instance : reference; }

  // What `reference` becomes when its object moves to `instance`.
  WordIndex AfterMove(WordIndex reference, WordIndex instance) const { return has_handles() ? reference : instance; }

  // Headers. A wide class pointer is the id with zeros above it.

  static std::atomic_ref<std::uint64_t> MarkOf(std::byte* object) { return std::atomic_ref(As<std::uint64_t>(object)); }
  static ClassId ClassOf(std::byte* object) { return static_cast<ClassId>(As<Header32>(object + kClassOffset)); }
  std::uint32_t LengthOf(std::byte* array) const {
    return static_cast<std::uint32_t>(As<Header32>(array + rules().header_bytes));
  }

  // Stores into an array of references need the write barrier only if it is old and may have a clean card. A bit of its
  // class id says so, which makes that one test. Once others can see the array, the bit changes only at safepoints.
  static bool NeedsBarrier(std::byte* array) { return (ClassOf(array) & ClassTable::kBarrierBit) != 0; }
  static ClassId ArrayTypeOf(std::byte* array) { return ClassOf(array) & ~ClassTable::kBarrierBit; }
  static void SetNeedsBarrier(std::byte* array, bool needed) {
    As<Header32>(array + kClassOffset) = Header32{ArrayTypeOf(array) | (needed ? ClassTable::kBarrierBit : 0)};
  }

  // It leaves the upper half of a wide class pointer, which must be zero already.
  void WriteHeader(std::byte* object, MarkWord mark, ClassId id, std::optional<std::uint32_t> length) const {
    As<std::uint64_t>(object) = mark.bits();
    As<Header32>(object + kClassOffset) = Header32{id};
    if (length) As<Header32>(object + rules().header_bytes) = Header32{*length};
  }

  // Sizes.

  const Shape& shape(ClassId id) const { return shapes_[id]; }
  const Shape& ShapeOf(std::byte* object) const { return shapes_[ClassOf(object)]; }

  std::size_t ArrayBytes(std::size_t element_bytes) const {
    return rules().Align(rules().array_base() + element_bytes);
  }

  std::size_t SizeOf(std::byte* object, const Shape& shape) const {
    if (shape.kind == ShapeKind::kInstance) return shape.instance_bytes;
    return ArrayBytes(std::size_t{LengthOf(object)} << shape.element_shift);
  }

  // Reference slots.

  WordIndex LoadReference(std::byte* slot) const {
    return compressed() ? static_cast<WordIndex>(As<Bits32>(slot)) : Compress(As<std::byte*>(slot));
  }

  // The instance that the slot leads to.
  WordIndex Load(std::byte* slot) const { return Instance(LoadReference(slot)); }

  // For a collector that has moved the slot's object. With handles it is the entry that must change, later.
  void Redirect(std::byte* slot, WordIndex instance) const {
    if (!has_handles()) StoreReference(slot, instance);
  }

  void StoreReference(std::byte* slot, WordIndex target) const {
    if (compressed()) {
      As<Bits32>(slot) = Bits32{target};
    } else {
      As<std::byte*>(slot) = Widen(target);
    }
  }

  // Applies `operation` to an atomic_ref of the slot and to `operands` in the slot's form; returns what it returns.
  template <class Operation, class... Operands>
  WordIndex Atomically(std::byte* slot, Operation operation, Operands... operands) const {
    if (compressed()) return static_cast<WordIndex>(operation(std::atomic_ref(As<Bits32>(slot)), Bits32{operands}...));
    return Compress(operation(std::atomic_ref(As<std::byte*>(slot)), Widen(operands)...));
  }

  // The slots of an array of references.
  Range ElementsOf(std::byte* array) const {
    std::byte* const first = array + rules().array_base();
    return {first, first + std::size_t{LengthOf(array)} * rules().reference_bytes};
  }

  template <class Visit>
  [[gnu::always_inline]] void ForEachSlot(Range elements, Visit&& visit) const {
    for (std::byte* slot = elements.begin; slot < elements.end; slot += rules().reference_bytes) visit(slot);
  }

  template <class Visit>
  [[gnu::always_inline]] void ForEachSlot(std::byte* object, const Shape& shape, Visit&& visit) const {
    if (shape.kind == ShapeKind::kReferenceArray) ForEachSlot(ElementsOf(object), visit);
    for (const std::uint32_t offset : shape.reference_offsets) visit(object + offset);
  }

  template <class T>
  static T& As(std::byte* address) {
    return *reinterpret_cast<T*>(address);
  }

 private:
  enum class Header32 : std::uint32_t {};

  static constexpr std::size_t kClassOffset = sizeof(std::uint64_t);

  WordIndex Compress(const std::byte* address) const { return address == nullptr ? 0 : ReferenceTo(address); }
  std::byte* Widen(WordIndex target) const { return target == 0 ? nullptr : AddressOf(target); }

  const Shape* shapes_;
  HandlePool::Entry* handles_;
  LayoutRules rules_;
};

using DefaultModel = ObjectModel<Widths::kDefault>;
using GeneralModel = ObjectModel<Widths::kGeneral>;

}  // namespace heaphammer
