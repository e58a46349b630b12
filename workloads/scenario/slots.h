#pragma once

#include <fmt/core.h>

#include <vector>

#include "workloads/scenario/error.h"
#include "workloads/scenario/limits.h"
#include "workloads/scenario/value.h"

namespace heaphammer::scenario {

// A register of one active frame, counted from the bottom of the stack.
using Slot = std::size_t;

// A value that has been read and not yet stored. `object` is not a root, so nothing may be allocated while it is held.
template <class Store>
struct Held {
  using Ref = typename Store::Ref;

  static Held Of(Ref object) { return {object ? Value(Value::Kind::kObject) : Value(), object}; }

  Value value;
  Ref object{};
};

// The registers of all frames. A slot's root in the store is null unless the slot holds an object.
template <class Store>
class Slots {
 public:
  explicit Slots(Store& store) : store_(store) {}

  std::size_t size() const { return kinds_.size(); }

  // New slots are null.
  void Grow(std::size_t size) {
    if (size > kMaxSlots) throw Fault(fmt::format("the active methods have more than {} variables", kMaxSlots));
    Resize(size);
  }

  // Clears the slots from `cleared` on, which is at most `size`.
  void Shrink(std::size_t size, Slot cleared) {
    Clear(cleared, kinds_.size());
    Resize(size);
  }

  Value value(Slot slot) const { return Value(kinds_[slot], bits_[slot]); }

  Held<Store> Get(Slot slot) const {
    const Value held = value(slot);
    return {held, held.is_object() ? store_.Root(slot) : typename Store::Ref{}};
  }

  void Set(Slot slot, Held<Store> held) {
    if (held.value.is_object() || value(slot).is_object()) store_.SetRoot(slot, held.object);
    kinds_[slot] = held.value.kind();
    bits_[slot] = held.value.bits();
  }

  void Clear(Slot begin, Slot end) {
    for (Slot slot = begin; slot < end; ++slot) Set(slot, {});
  }

 private:
  void Resize(std::size_t size) {
    kinds_.resize(size);
    bits_.resize(size);
    store_.ResizeRoots(size);
  }

  Store& store_;
  // Two arrays and not one of Values: a Value is written in two stores, and one wide load of both defeats the
  // processor's store forwarding.
  std::vector<Value::Kind> kinds_;
  std::vector<std::int64_t> bits_;
};

}  // namespace heaphammer::scenario
