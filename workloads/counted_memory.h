// Memory by atomic reference counting, over any allocator that can release.
#pragma once

#include <atomic>
#include <bit>
#include <thread>
#include <utility>

#include "workloads/native_memory.h"
#include "workloads/reference_counter.h"

namespace heaphammer {

// Puts a word in front of each block.
template <BlockAllocator Allocator>
struct PrefixingAllocator {
  static constexpr bool kFrees = true;
  static constexpr std::size_t kPrefixBytes = 8;

  void* Allocate(std::size_t bytes, Contents contents) {
    auto* const block = static_cast<std::byte*>(raw.Allocate(bytes + kPrefixBytes, contents));
    return block != nullptr ? block + kPrefixBytes : nullptr;
  }
  void Release(void* object, std::size_t bytes) {
    raw.Release(static_cast<std::byte*>(object) - kPrefixBytes, bytes + kPrefixBytes);
  }

  Allocator raw;
};

// Fields, elements and roots each hold a count. A plain reference holds none, so a count that is given up stays owed
// until the thread next allocates, polls or blocks, which is as long as a reference is good for.
// Nothing looks for cycles, so they leak.
template <BlockAllocator Allocator>
class CountedMemory : NativeMemory<PrefixingAllocator<Allocator>> {
  using Native = NativeMemory<PrefixingAllocator<Allocator>>;

 public:
  static constexpr bool kFrees = false;

  template <class T>
  using Ref = T*;

  template <class T>
  class Local : public Native::template Local<T> {
   public:
    Local(CountedMemory& memory, T* held) : Native::template Local<T>{held}, memory_(memory) {
      memory.counter_.Retain(held);
    }
    Local(const Local&) = delete;
    Local& operator=(const Local&) = delete;
    ~Local() { memory_.counter_.Owe(this->get()); }

    Local& operator=(T* other) {
      memory_.counter_.Retain(other);
      memory_.counter_.Owe(std::exchange(this->object, other));
      return *this;
    }

   private:
    CountedMemory& memory_;
  };

  explicit CountedMemory(Allocator allocator) : Native(PrefixingAllocator<Allocator>{allocator}) {}
  CountedMemory(const CountedMemory&) = delete;
  CountedMemory& operator=(const CountedMemory&) = delete;
  ~CountedMemory() { Poll(); }

  Allocator& allocator() { return Native::allocator().raw; }

  // What this thread allocated less what it released, modulo 2^64. Once every root is gone and every thread has polled,
  // the sum over the threads is what leaked.
  std::uint64_t balance_bytes() const { return balance_bytes_; }
  void AddToBalance(std::uint64_t bytes) { balance_bytes_ += bytes; }  // For users of allocator().

  template <class T>
  T* New() {
    Poll();
    constexpr Shape kShape = ShapeOf<T>();
    return Adopt(Native::template New<T>(), kShape, Native::template Layout<T>::kBytes);
  }

  template <class E>
  Array<E>* NewArray(std::uint32_t length) {
    Poll();
    return AdoptArray(Native::template NewArray<E>(length));
  }

  template <Primitive E>
  Array<E>* NewUnzeroedArray(std::uint32_t length) {
    Poll();
    return AdoptArray(Native::template NewUnzeroedArray<E>(length));
  }

  using Native::Cast;
  using Native::Elements;
  using Native::Length;

  template <class Holder, class Key>
  auto Get(const Holder& object, Key key) const {
    return Native::SlotOf(Native::Pointer(object), key);
  }
  template <class T>
  T* Get(const Local<T>& shared) const {
    return shared.get();
  }

  template <class Holder, class Key, class Value>
  void Set(const Holder& object, Key key, Value value) {
    auto& slot = Native::SlotOf(Native::Pointer(object), key);
    if constexpr (std::is_pointer_v<std::remove_reference_t<decltype(slot)>>) {
      counter_.Retain(value);
      counter_.Owe(std::exchange(slot, value));
    } else {
      slot = value;
    }
  }

  // Another thread may release the target between a load and its count, so these two lock the slot, as
  // std::atomic<std::shared_ptr> does.
  template <class Holder, class Key>
  auto GetShared(const Holder& object, Key key) {
    const std::atomic_ref slot(Native::SlotOf(Native::Pointer(object), key));
    auto* const target = LockSlot(slot);
    Counter::Increment(target);
    slot.store(target, std::memory_order_release);
    counter_.Owe(target);
    return target;
  }
  template <class Holder, class Key, class Value>
  auto Exchange(const Holder& object, Key key, Value value) {
    const std::atomic_ref slot(Native::SlotOf(Native::Pointer(object), key));
    // Not Retain: the caller may go on using `value`, which another thread can take from the slot at once.
    Counter::Increment(value);
    auto* const former = LockSlot(slot);
    slot.store(value, std::memory_order_release);
    counter_.Owe(former);
    return former;
  }

  template <class T>
  Local<T> Root(T* object) {
    return {*this, object};
  }
  template <class T>
  Local<T> Share(T* object) {
    return {*this, object};
  }

  template <class Holder>
  void Drop(const Holder& /*object*/) {}

  void Poll() {
    counter_.Settle([this](void* object) { Destroy(object); });
  }

  void Block(auto wait) {
    Poll();
    wait();
  }
  void Resume(auto task) {
    task();
    Poll();
  }

 private:
  // With no words it is an array: of references, or else of elements that are `references` >> 1 bytes wide.
  struct Shape {
    std::uint16_t words;
    std::uint16_t references;  // A bit for each word that holds one.
  };
  using Counter = ReferenceCounter<-std::ptrdiff_t{PrefixingAllocator<Allocator>::kPrefixBytes}>;
  struct Header {
    typename Counter::Count count;
    Shape shape;
  };
  static_assert(sizeof(Header) == PrefixingAllocator<Allocator>::kPrefixBytes);

  template <class T>
  static constexpr Shape ShapeOf() {
    std::array<std::uint32_t, T::kClass.fields.size()> offsets{};
    Shape shape = {static_cast<std::uint16_t>(LayOut(Native::kRules, T::kClass.fields, offsets) / sizeof(void*)), 0};
    static_assert(Native::template Layout<T>::kBytes > 0 && Native::template Layout<T>::kBytes <= 16 * sizeof(void*));
    for (std::size_t field = 0; field < offsets.size(); ++field) {
      if (T::kClass.fields[field].type == FieldType::kReference)
        shape.references |= 1U << offsets[field] / sizeof(void*);
    }
    return shape;
  }

  static Header& HeaderOf(void* object) { return static_cast<Header*>(object)[-1]; }

  template <class T>
  T* Adopt(T* object, Shape shape, std::size_t bytes) {
    HeaderOf(object) = {1, shape};
    balance_bytes_ += sizeof(Header) + bytes;
    counter_.Owe(object);
    return object;
  }
  template <class E>
  Array<E>* AdoptArray(Array<E>* array) {
    return Adopt(array, {0, Primitive<E> ? sizeof(E) << 1 : 1}, Native::BytesOf(array));
  }

  void Destroy(void* object) {
    const Shape shape = HeaderOf(object).shape;
    void** const words = static_cast<void**>(object);
    std::size_t bytes = shape.words * sizeof(void*);
    if (shape.words != 0) {
      for (unsigned left = shape.references; left != 0; left &= left - 1) counter_.Owe(words[std::countr_zero(left)]);
    } else {
      const std::uint32_t length = Length(static_cast<Array<Object>*>(object));
      const bool refers = shape.references == 1;
      bytes = Native::ArrayBytes(length, refers ? sizeof(void*) : shape.references >> 1);
      for (std::size_t word = refers ? length : 0; word > 0; --word) counter_.Owe(words[word]);
    }
    balance_bytes_ -= sizeof(Header) + bytes;
    Native::allocator().Release(object, bytes);
  }

  // Returns what the slot held, and leaves a mark there that no object has as its address.
  template <class T>
  static T* LockSlot(std::atomic_ref<T*> slot) {
    T* const locked = reinterpret_cast<T*>(1);
    T* held = nullptr;
    while ((held = slot.exchange(locked, std::memory_order_acquire)) == locked) std::this_thread::yield();
    return held;
  }

  Counter counter_;
  std::uint64_t balance_bytes_ = 0;
};

}  // namespace heaphammer
