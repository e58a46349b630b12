// References that the collector knows of, and updates when their objects move.
#pragma once

#include <utility>

#include "allocators/heap/heap.h"
#include "allocators/heap/mutator_core.h"

namespace heaphammer {

inline constexpr const char* kOutOfOrder =
    "a Local, LocalArray or Frame escaped the scope that made it: they must end in the reverse order of their making";

// A root for one scope of one thread. Locals end in the reverse order of their making, as variables do. Every build
// stops at one that does not, since the newer ones would no longer be roots.
template <class T>
class Local {
 public:
  using Pointee = T;

  explicit Local(MutatorCore& mutator, std::type_identity_t<Ref<T>> ref = nullptr)
      : mutator_(mutator), slot_(mutator.locals_top_) {
    *slot_ = mutator.WordOf(ref);
    mutator.locals_top_ = slot_ + 1;
  }
  Local(const Local&) = delete;
  ~Local() {
    mutator_.AssertRunning();
    if (mutator_.locals_top_ != slot_ + 1) Die(kOutOfOrder);
    mutator_.locals_top_ = slot_;
  }

  Local& operator=(Ref<T> ref) {
    *slot_ = mutator_.WordOf(ref);
    return *this;
  }
  Local& operator=(const Local& other) {
    if (this != &other) *this = other.get();
    return *this;
  }

  Ref<T> get() const {
    mutator_.AssertRunning();
    return mutator_.MakeRef<T>(*slot_);
  }
  const void* id() const { return slot_; }  // Finds it among a HeapView's roots.
  explicit operator bool() const { return static_cast<bool>(get()); }
  template <class U>
    requires Subclass<T, U>
  operator Ref<U>() const {
    return get();
  }

 private:
  MutatorCore& mutator_;
  WordIndex* const slot_;
};

template <class T>
Local(MutatorCore&, Ref<T>) -> Local<T>;

// A number of Locals that is known only at run time, such as an interpreter's frame. They start null.
class LocalArray {
 public:
  // Throws std::length_error if the thread would have more than 16 million roots.
  LocalArray(MutatorCore& mutator, std::size_t size) : mutator_(mutator), slots_(mutator.locals_top_, size) {
    mutator.AssertRunning();
    const auto room = Range{reinterpret_cast<std::byte*>(slots_.data()), mutator.root_stack_.range().end - kPageBytes};
    if (size > room.size() / sizeof(WordIndex)) throw std::length_error("a thread has too many local roots");
    std::ranges::fill(slots_, 0);
    mutator.locals_top_ += size;
  }
  LocalArray(const LocalArray&) = delete;
  LocalArray& operator=(const LocalArray&) = delete;
  ~LocalArray() {
    mutator_.AssertRunning();
    if (mutator_.locals_top_ != slots_.data() + slots_.size()) Die(kOutOfOrder);
    mutator_.locals_top_ = slots_.data();
  }

  // The caller knows what type it stored.
  template <class T = Object>
  Ref<T> get(std::size_t index) const {
    return mutator_.MakeRef<T>(Slot(index));
  }
  void Set(std::size_t index, Ref<Object> ref) { Slot(index) = mutator_.WordOf(ref); }
  const void* id(std::size_t index) const { return &slots_[index]; }

  void AssertOwnedBy(const MutatorCore& user) const { Assert(&user == &mutator_, "a Frame escaped to another thread"); }

 private:
  WordIndex& Slot(std::size_t index) const {
    mutator_.AssertRunning();
    Assert(index < slots_.size(), "a LocalArray's index is out of range");
    Assert(slots_.data() + index < mutator_.locals_top_, "a Frame or a LocalArray escaped the scope that made it");
    return slots_[index];
  }

  MutatorCore& mutator_;
  const std::span<WordIndex> slots_;
};

// Holds an object's lock for one scope.
class Locked {
 public:
  Locked(MutatorCore& mutator, Ref<Object> object) : mutator_(mutator), object_(mutator, object) {
    mutator.Lock(object);
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { mutator_.Unlock(object_); }

 private:
  MutatorCore& mutator_;
  const Local<Object> object_;
};

// A root that any thread may read and write through its mutator, and move or destroy with or without one.
// A write publishes the object: whoever reads it sees all that the writer did before. It must not outlive its heap.
template <class T>
class Global {
 public:
  explicit Global(Heap& heap) : table_(&heap.world_.globals()), slot_(table_->Take()) {}

  template <class Mutator>
  Global(Mutator& mutator, std::type_identity_t<Ref<T>> ref) : Global(mutator.heap()) {
    mutator.Set(*this, ref);
  }

  Global(Global&& other) noexcept : table_(other.table_), slot_(std::exchange(other.slot_, nullptr)) {}
  Global& operator=(Global&& other) noexcept {
    Global taken(std::move(other));
    std::swap(table_, taken.table_);
    std::swap(slot_, taken.slot_);
    return *this;
  }
  ~Global() {
    if (slot_ != nullptr) table_->Return(slot_);
  }

  const void* id() const { return slot_; }  // Finds it among a HeapView's roots.

 private:
  template <class Model>
  friend class BasicMutator;

  std::atomic_ref<WordIndex> slot() const {
    Assert(slot_ != nullptr, "a Global was used after being moved from");
    return std::atomic_ref(*slot_);
  }

  GlobalRoots* table_;
  WordIndex* slot_;
};

}  // namespace heaphammer
