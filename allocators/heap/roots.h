// References that the collector knows of, and updates when their objects move.
#pragma once

#include <utility>

#include "allocators/heap/heap.h"
#include "allocators/heap/mutator_core.h"

namespace heaphammer {

// A root for one scope of one thread. Locals die in the reverse order of their making, as variables do.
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
    Assert(mutator_.locals_top_ == slot_ + 1, "Locals must be destroyed in the reverse order of their making");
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
