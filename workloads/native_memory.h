// Memory over an allocator whose blocks never move: objects are laid out as C structs, and references are pointers.
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "allocators/objects/declaration.h"

namespace heaphammer {

// Whether a block may hold references. A conservative collector need not scan one that cannot.
enum class Contents { kReferences, kPlain };

// One thread's handle on such an allocator. Allocate returns 8-aligned memory, or null when there is none.
template <class A>
concept BlockAllocator = requires(A allocator, void* block, std::size_t bytes) {
  { A::kFrees } -> std::convertible_to<bool>;
  { allocator.Allocate(bytes, Contents::kPlain) } -> std::convertible_to<void*>;
  allocator.Release(block, bytes);
};

// Whichever malloc serves the process.
struct MallocAllocator {
  static constexpr bool kFrees = true;
  static void* Allocate(std::size_t bytes, Contents /*contents*/) { return allocate(bytes); }
  static void* Reallocate(void* block, std::size_t bytes) { return std::realloc(block, bytes); }
  static void Release(void* block, std::size_t /*bytes*/) { release(block); }

  // Called through variables, these skip the linker's stub. Nor can the compiler delete a malloc with its free, or turn
  // malloc and memset into calloc, which is another and often slower path.
  static inline void* (*allocate)(std::size_t) noexcept = std::malloc;
  static inline void (*release)(void*) noexcept = std::free;
};

template <BlockAllocator Allocator>
class NativeMemory {
 protected:
  static constexpr LayoutRules kRules = {0, 8, 8};
  template <class T>
  using Layout = ConstantLayout<T, kRules>;
  template <class V>
  using Slot = std::conditional_t<Primitive<V>, V, V*>;

 public:
  static constexpr bool kFrees = Allocator::kFrees;

  // T only names the class, so the pointer is never dereferenced as a T.
  template <class T>
  using Ref = T*;

  template <class T>
  struct Local {
    Local& operator=(T* other) {
      object = other;
      return *this;
    }
    T* get() const { return object; }

    T* object;
  };

  template <class... Arguments>
  explicit NativeMemory(Arguments&&... arguments) : allocator_(std::forward<Arguments>(arguments)...) {}

  template <class T>
  T* New() {
    constexpr bool kRefers = std::ranges::count(T::kClass.fields, FieldType::kReference, &FieldSpec::type) > 0;
    void* block = Allocate(Layout<T>::kBytes, kRefers ? Contents::kReferences : Contents::kPlain);
    return static_cast<T*>(std::memset(block, 0, Layout<T>::kBytes));
  }

  template <class E>
  Array<E>* NewArray(std::uint32_t length) {
    Array<E>* array = NewUnzeroedArray<E>(length);
    std::memset(&At<std::byte>(array, kArrayBase<E>), 0, length * kWidth<E>);
    return array;
  }

  template <class E>
  Array<E>* NewUnzeroedArray(std::uint32_t length) {
    void* block = Allocate(ArrayBytes(length, kWidth<E>), Primitive<E> ? Contents::kPlain : Contents::kReferences);
    At<std::uint32_t>(block, 0) = length;
    return static_cast<Array<E>*>(block);
  }

  template <Primitive E>
    requires requires(Allocator allocator) { allocator.Reallocate(nullptr, 0U); }
  Array<E>* Resize(Array<E>* array, std::uint32_t length) {
    void* block = allocator_.Reallocate(array, ArrayBytes(length, kWidth<E>));
    if (block == nullptr) RunOut();
    At<std::uint32_t>(block, 0) = length;
    return static_cast<Array<E>*>(block);
  }

  template <class Holder, class V, FieldName kName>
  Slot<V> Get(Holder object, Field<V, kName> field) const {
    return SlotOf(Pointer(object), field);
  }
  template <class Holder, class V, FieldName kName>
  void Set(Holder object, Field<V, kName> field, Slot<V> value) {
    SlotOf(Pointer(object), field) = value;
  }

  template <class Holder>
  auto Get(Holder array, std::size_t index) const {
    return SlotOf(Pointer(array), index);
  }
  template <class Holder, class Value>
  void Set(Holder array, std::size_t index, Value value) {
    SlotOf(Pointer(array), index) = value;
  }

  template <class Holder, class Key>
  auto GetShared(Holder object, Key key) const {
    return std::atomic_ref(SlotOf(Pointer(object), key)).load();
  }
  template <class Holder, class Key, class Value>
  auto Exchange(Holder object, Key key, Value value) {
    return std::atomic_ref(SlotOf(Pointer(object), key)).exchange(value);
  }

  template <class Holder>
  std::uint32_t Length(const Holder& array) const {
    return At<std::uint32_t>(Pointer(array), 0);
  }

  template <Primitive E>
  std::span<E> Elements(Array<E>* array) const {
    return {&SlotOf(array, 0), Length(array)};
  }

  template <class T, class Base>
  T* Cast(Base* object) const {
    return reinterpret_cast<T*>(object);
  }

  template <class T>
  Local<T> Root(T* object) const {
    return {object};
  }

  template <class T>
  Local<T> Share(T* object) const {
    return {object};
  }
  template <class T>
  T* Get(Local<T> shared) const {
    return shared.get();
  }

  template <class Holder>
  void Drop(Holder object) {
    allocator_.Release(Pointer(object), BytesOf(Pointer(object)));
  }

  void Poll() const {}
  void Block(auto wait) const { wait(); }
  void Resume(auto task) const { task(); }

 protected:
  Allocator& allocator() { return allocator_; }

  template <class E>
  static constexpr std::size_t kWidth = Primitive<E> ? sizeof(E) : sizeof(void*);
  // An array is its 32-bit length, then its elements.
  template <class E>
  static constexpr std::size_t kArrayBase = std::max(sizeof(std::uint32_t), kWidth<E>);

  static std::size_t ArrayBytes(std::uint32_t length, std::size_t width) {
    return std::max(sizeof(std::uint32_t), width) + length * width;
  }
  template <class T>
  std::size_t BytesOf(T* /*object*/) const {
    return Layout<T>::kBytes;
  }
  template <class E>
  std::size_t BytesOf(Array<E>* array) const {
    return ArrayBytes(Length(array), kWidth<E>);
  }

  template <class T>
  static T* Pointer(T* object) {
    return object;
  }
  template <class T>
  static T* Pointer(Local<T> root) {
    return root.get();
  }

  template <class V>
  static V& At(void* object, std::size_t offset) {
    return *reinterpret_cast<V*>(static_cast<std::byte*>(object) + offset);
  }
  template <class T, class V, FieldName kName>
  static Slot<V>& SlotOf(T* object, Field<V, kName> /*field*/) {
    return At<Slot<V>>(object, Layout<T>::template kOffset<Field<V, kName>>);
  }
  template <class E>
  static Slot<E>& SlotOf(Array<E>* array, std::size_t index) {
    return At<Slot<E>>(array, kArrayBase<E> + index * kWidth<E>);
  }

 private:
  void* Allocate(std::size_t bytes, Contents contents) {
    void* block = allocator_.Allocate(bytes, contents);
    if (block == nullptr) [[unlikely]] {
      RunOut();
    }
    return block;
  }
  [[noreturn, gnu::cold, gnu::noinline]] static void RunOut() { throw std::bad_alloc(); }

  [[no_unique_address]] Allocator allocator_;
};

}  // namespace heaphammer
