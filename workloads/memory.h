// The Memory concept: the interface through which every workload allocates and uses objects.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>

#include "allocators/objects/declaration.h"

namespace heaphammer {

template <class M, class T>
using RefIn = typename M::template Ref<T>;

// What Root returns, for a class that keeps one as a member.
template <class M, class T>
using RootIn = decltype(std::declval<M&>().Root(RefIn<M, T>{}));

// Stands for any declared class in the concept below.
struct SampleClass : Object {
  static constexpr Field<SampleClass, "link"> kLink{};
  static constexpr Class kClass{"SampleClass", kLink};
};

// One thread's view of an allocator. A workload must obey the rules of both a moving collector and malloc, so that it
// runs on either: a reference is invalid after the next New, NewArray or Poll unless a root holds it, and every object
// is dropped exactly once. Get, Set, Length and Drop accept a root wherever they accept an object.
//
// Two methods are optional, and a wrapper around a Memory should forward them: NewUnzeroedArray<E>(length), and
// Resize(array, length), which is realloc.
template <class M>
concept Memory = requires(M memory, RefIn<M, SampleClass> object, RefIn<M, Array<std::uint8_t>> bytes) {
  // Whether Drop does anything. Where it does not, a workload skips walks that only drop.
  { M::kFrees } -> std::convertible_to<bool>;

  // Zeroed objects, or an exception when memory runs out.
  { memory.template New<SampleClass>() } -> std::same_as<RefIn<M, SampleClass>>;
  { memory.template NewArray<std::uint8_t>(1U) } -> std::same_as<RefIn<M, Array<std::uint8_t>>>;

  { memory.Get(object, SampleClass::kLink) } -> std::same_as<RefIn<M, SampleClass>>;
  memory.Set(object, SampleClass::kLink, object);
  // For a field or element that threads race on. Every access to it goes through these, once it is published.
  { memory.GetShared(object, SampleClass::kLink) } -> std::same_as<RefIn<M, SampleClass>>;
  { memory.Exchange(object, SampleClass::kLink, object) } -> std::same_as<RefIn<M, SampleClass>>;

  { memory.Get(bytes, 0U) } -> std::same_as<std::uint8_t>;
  memory.Set(bytes, 0U, std::uint8_t{});
  { memory.Length(bytes) } -> std::convertible_to<std::uint32_t>;
  { memory.Elements(bytes) } -> std::same_as<std::span<std::uint8_t>>;  // Good for as long as a reference is.
  static_cast<bool>(object);

  // Downcasts to a class that the object is known to have. Only classes that derive from Object can go in a
  // Field<Object>. Drop must be given an object as the class that it was made as, so cast it first.
  { memory.template Cast<SampleClass>(RefIn<M, Object>{object}) } -> std::same_as<RefIn<M, SampleClass>>;

  // A scoped root, which may be null and may be assigned. Roots end in the reverse of their order of creation.
  { memory.Root(object).get() } -> std::same_as<RefIn<M, SampleClass>>;
  memory.Root(object) = object;

  // A root that other threads may read, once they have synchronised with this one. The root itself stays on this
  // thread's stack, and must outlive their reads.
  { memory.Get(memory.Share(object)) } -> std::same_as<RefIn<M, SampleClass>>;

  // Says that this object, which is not null, will not be used again. It does not touch what the object refers to.
  memory.Drop(object);

  // Lets a collection start. Loops that do not allocate call it every few microseconds.
  memory.Poll();

  // Calls a function that may wait and that touches no object. Collections go on without this thread meanwhile.
  memory.Block([] {});

  // Within Block, calls a function that does touch objects, such as a task that the waiting thread has stolen.
  memory.Resume([] {});
};

template <class W, class M>
concept RunsOn = requires(const W& workload, M& memory) { workload.Run(memory, 0); };

// A workload is compiled only for the Memory types that its Run accepts. A sweep's plan never pairs it with another.
template <class W, Memory M>
std::uint64_t RunIfSuited(const W& workload, M& memory, int thread) {
  if constexpr (RunsOn<W, M>) {
    return workload.Run(memory, thread);
  } else {
    throw std::logic_error("this workload's Run does not take this memory; its Info() must say what it needs");
  }
}

}  // namespace heaphammer
