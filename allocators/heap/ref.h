#pragma once

#include <cstdint>
#include <type_traits>

#include "allocators/objects/declaration.h"
#include "allocators/objects/word_index.h"
#include "allocators/platform/assert.h"

namespace heaphammer {

// In a checked build, names one mutator and one stretch between two of its safepoints. Otherwise it is nothing.
struct NoEpoch {
  constexpr NoEpoch(std::uint64_t /*epoch*/ = 0) {}
  constexpr bool operator==(const NoEpoch&) const = default;
};
using Epoch = std::conditional_t<kChecked, std::uint64_t, NoEpoch>;

// A reference that the collector does not know of. It is good on its own thread until that thread next allocates, polls
// or blocks; keep it in a Local or a Global across those. A checked build stops at the first use of a stale one,
// whether or not a collection happened.
template <class T>
class Ref {
 public:
  using Pointee = T;

  constexpr Ref() = default;
  constexpr Ref(std::nullptr_t) {}
  template <Subclass<T> U>
  constexpr Ref(Ref<U> other) : word_(other.word_), epoch_(other.epoch_) {}

  explicit operator bool() const { return word_ != 0; }
  bool operator==(Ref other) const { return word_ == other.word_; }

  // So that a Ref can stand wherever a Local can.
  Ref get() const { return *this; }

 private:
  template <class U>
  friend class Ref;
  friend class MutatorThread;

  Ref(WordIndex word, Epoch epoch) : word_(word), epoch_(epoch) {}

  WordIndex word_ = 0;
  [[no_unique_address]] Epoch epoch_{};
};

template <class T>
inline constexpr bool kIsRef = false;
template <class T>
inline constexpr bool kIsRef<Ref<T>> = true;

// What a field or element declared as V holds.
template <class V>
using ValueOf = std::conditional_t<Primitive<V>, V, Ref<V>>;

}  // namespace heaphammer
