#pragma once

#include <array>
#include <cstring>

#include "allocators/heap/roots.h"

namespace heaphammer {

// An object that lives in a C++ scope and costs the heap nothing. It has no header, so it cannot be locked or hashed.
// Its primitive fields are plain bytes, which the compiler can keep in registers, and its reference fields are roots,
// so they may point into the heap. A mutator's Get and Set work on it as on any object.
//
// No Ref to it exists, so storing it in the heap or returning it does not compile. What remains is to escape through
// C++: every build stops when a Frame outlives an older root, and a checked one when another thread uses it.
template <class T>
class Frame {
  static constexpr auto& kFields = T::kClass.fields;

  // Where field `index` is kept: among the references, or in the bytes.
  static constexpr std::size_t PlaceOf(std::size_t index, bool references) {
    std::size_t place = 0;
    for (std::size_t before = 0; before < index; ++before) {
      if ((kFields[before].type == FieldType::kReference) != references) continue;
      place += references ? 1 : LayoutRules{}.Width(kFields[before].type);
    }
    return place;
  }

  template <class F>
  static constexpr std::size_t kPlace = PlaceOf(kFieldIndex<T, F>, !Primitive<typename F::Value>);

 public:
  // Every field starts at zero.
  explicit Frame(MutatorCore& mutator) : references_(mutator, PlaceOf(kFields.size(), true)) {}

 private:
  template <class Model>
  friend class BasicMutator;

  template <class F, class V = typename F::Value>
  ValueOf<V> Get(MutatorCore& user) const {
    references_.AssertOwnedBy(user);
    if constexpr (Primitive<V>) {
      V value;
      std::memcpy(&value, bytes_.data() + kPlace<F>, sizeof value);
      return value;
    } else {
      return references_.template get<V>(kPlace<F>);
    }
  }

  template <class F, class V = typename F::Value>
  void Set(MutatorCore& user, ValueOf<V> value) {
    references_.AssertOwnedBy(user);
    if constexpr (Primitive<V>) {
      std::memcpy(bytes_.data() + kPlace<F>, &value, sizeof value);
    } else {
      references_.Set(kPlace<F>, value);
    }
  }

  LocalArray references_;
  std::array<std::byte, PlaceOf(kFields.size(), false)> bytes_{};
};

}  // namespace heaphammer
