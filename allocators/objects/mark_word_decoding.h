// Takes a raw mark word apart, whether it came from this heap or from a JVM.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace heaphammer {

enum class MarkWordForm {
  kClassic64,  // JDK 8 and 17, and the live heap.
  kClassic32,
  kJdk25,    // No bias, the hash three bits higher, and a thin lock that changes only the lock bits.
  kCompact,  // The same with the class on top, and not even a monitor displaces anything.
};

struct MarkWordField {
  std::string_view name;
  int high_bit;
  int low_bit;
  std::uint64_t value;  // An address is whole, with zeros for the lock bits; all else is shifted down.
};

struct DecodedMarkWord {
  std::optional<std::uint64_t> Find(std::string_view name) const;

  // unlocked, biasable, biased, thin, inflating, inflated or forwarded.
  std::string_view state;

  // Every bit, from the top: unused, class, hash, thread, epoch, age, bias, self_forwarded, lock_record_address,
  // monitor_address, forwarding_address and lock, as far as the state has them.
  std::vector<MarkWordField> fields;
};

// Throws std::invalid_argument if `word` is too wide for the form.
DecodedMarkWord DecodeMarkWord(std::uint64_t word, MarkWordForm form);

}  // namespace heaphammer
