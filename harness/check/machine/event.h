// What a replay records.
#pragma once

#include <atomic>

#include "harness/check/machine/address_space.h"

namespace heaphammer::check {

using Word = __uint128_t;

struct Event {
  enum class Kind : std::uint8_t {
    kCall,       // `before` is the size, `address` the block being released.
    kReturn,     // `after` is the result.
    kRead,       // A plain access of the plugin's.
    kWrite,      //
    kClientUse,  // The client writes to a block that it holds.
    kLoad,
    kStore,
    kModify,
    kFailedCas,  // `after` is what it expected.
    kFence,
    kOther,  // A lock, a wait or a yield.
    kRemark,
  };

  bool is_plain() const { return kind == Kind::kRead || kind == Kind::kWrite || kind == Kind::kClientUse; }
  bool is_atomic() const { return kind >= Kind::kLoad && kind <= Kind::kFailedCas; }
  bool writes() const {
    return kind == Kind::kWrite || kind == Kind::kClientUse || kind == Kind::kStore || kind == Kind::kModify;
  }

  Kind kind;
  const char* name = "";
  Address address = 0;
  std::uint64_t bytes = 0;
  Word before = 0;
  Word after = 0;
  std::memory_order order = std::memory_order_seq_cst;

  // Filled in when it is recorded.
  Address code = 0;
  std::uint8_t thread = 0;
  std::uint8_t fiber = 0;
  bool blamed = false;
};

}  // namespace heaphammer::check
