// Memory on the generational heap. A mutator all but models it already.
#pragma once

#include "allocators/heap/mutator.h"

namespace heaphammer {

template <class M>
concept HeapModel = std::derived_from<M, MutatorCore>;

// Base is Mutator or GeneralMutator.
template <class Base>
class HeapMemory : public Base {
 public:
  static constexpr bool kFrees = false;

  template <class T>
  using Ref = heaphammer::Ref<T>;

  using Base::Base;

  template <class T>
  Local<T> Root(Ref<T> object) {
    return Local<T>(*this, object);
  }

  template <class T>
  Global<T> Share(Ref<T> object) {
    return Global<T>(*this, object);
  }

  template <class Holder>
  void Drop(const Holder& /*object*/) {}

  void Block(auto wait) {
    const Blocking blocking(*this);
    wait();
  }

  void Resume(auto task) {
    const Resumed running(*this);
    task();
  }
};

}  // namespace heaphammer
