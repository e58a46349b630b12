// References that the collector knows of, and updates when their objects move.
#pragma once

#include <utility>

#include "allocators/heap/heap.h"
#include "allocators/heap/threads/blocking.h"
#include "allocators/heap/threads/global_roots.h"

namespace heaphammer {

// A root for one scope of one thread. Locals end in the reverse order of their making, as variables do. Every build
// stops at one that does not, since the newer ones would no longer be roots.
template <class T>
class Local {
 public:
  using Pointee = T;

  explicit Local(MutatorCore& mutator, std::type_identity_t<Ref<T>> ref = nullptr)
      : thread_(ThreadOf(mutator)), slot_(thread_.locals.Push(thread_.WordOf(ref))) {}
  Local(const Local&) = delete;
  ~Local() {
    thread_.AssertRunning();
    thread_.locals.Pop({slot_, 1});
  }

  Local& operator=(Ref<T> ref) {
    *slot_ = thread_.WordOf(ref);
    return *this;
  }
  Local& operator=(const Local& other) {
    if (this != &other) *this = other.get();
    return *this;
  }

  Ref<T> get() const {
    thread_.AssertRunning();
    return thread_.MakeRef<T>(*slot_);
  }
  const void* id() const { return slot_; }  // Finds it among a HeapView's roots.
  explicit operator bool() const { return static_cast<bool>(get()); }
  template <class U>
    requires Subclass<T, U>
  operator Ref<U>() const {
    return get();
  }

 private:
  MutatorThread& thread_;
  WordIndex* const slot_;
};

template <class T>
Local(MutatorCore&, Ref<T>) -> Local<T>;

// A number of Locals that is known only at run time, such as an interpreter's frame. They start null.
class LocalArray {
 public:
  // Throws std::length_error if the thread would have more than 16 million roots.
  LocalArray(MutatorCore& mutator, std::size_t size)
      : thread_(ThreadOf(mutator)), slots_(thread_.locals.PushNulls(size)) {
    thread_.AssertRunning();
  }
  LocalArray(const LocalArray&) = delete;
  LocalArray& operator=(const LocalArray&) = delete;
  ~LocalArray() {
    thread_.AssertRunning();
    thread_.locals.Pop(slots_);
  }

  // The caller knows what type it stored.
  template <class T = Object>
  Ref<T> get(std::size_t index) const {
    return thread_.MakeRef<T>(Slot(index));
  }
  void Set(std::size_t index, Ref<Object> ref) { Slot(index) = thread_.WordOf(ref); }
  const void* id(std::size_t index) const { return &slots_[index]; }

  void AssertOwnedBy(MutatorCore& user) const {
    Assert(&ThreadOf(user) == &thread_, "a Frame escaped to another thread");
  }

 private:
  WordIndex& Slot(std::size_t index) const {
    thread_.AssertRunning();
    Assert(index < slots_.size(), "a LocalArray's index is out of range");
    return slots_[index];
  }

  MutatorThread& thread_;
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
  explicit Global(Heap& heap) : table_(&heap.globals()), slot_(table_->Take()) {}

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
