// All that a workload knows of the memory it runs on.
#pragma once

#include <concepts>
#include <cstdint>

#include "allocators/objects/declaration.h"

namespace heaphammer {

template <class M, class T>
using RefIn = typename M::template Ref<T>;

// Stands for any declared class in the concept below.
struct SampleClass {
  static constexpr Field<SampleClass, "link"> kLink{};
  static constexpr Class kClass{"SampleClass", kLink};
};

// One thread's view of an allocator. A workload is written for the strictest model of each kind: a reference is dead
// after the next New, NewArray or Poll unless a root holds it, as under a moving collector; and every object is dropped
// exactly once, as under malloc. Get, Set, Length and Drop take a root wherever they take an object.
template <class M>
concept Memory = requires(M memory, RefIn<M, SampleClass> object, RefIn<M, Array<std::uint8_t>> bytes) {
  // Whether Drop does anything. Where it does not, a workload skips walks that only drop.
  { M::kFrees } -> std::convertible_to<bool>;

  // Zeroed objects, or an exception when memory runs out.
  { memory.template New<SampleClass>() } -> std::same_as<RefIn<M, SampleClass>>;
  { memory.template NewArray<std::uint8_t>(1U) } -> std::same_as<RefIn<M, Array<std::uint8_t>>>;

  { memory.Get(object, SampleClass::kLink) } -> std::same_as<RefIn<M, SampleClass>>;
  memory.Set(object, SampleClass::kLink, object);
  { memory.Get(bytes, 0U) } -> std::same_as<std::uint8_t>;
  memory.Set(bytes, 0U, std::uint8_t{});
  { memory.Length(bytes) } -> std::convertible_to<std::uint32_t>;
  static_cast<bool>(object);

  // A scoped root. Roots end in the reverse of their order of creation.
  { memory.Root(object).get() } -> std::same_as<RefIn<M, SampleClass>>;

  // Says that this object, which is not null, will not be used again. It does not touch what the object refers to.
  memory.Drop(object);

  // Lets a collection start. Loops that do not allocate call it every few microseconds.
  memory.Poll();
};

}  // namespace heaphammer
