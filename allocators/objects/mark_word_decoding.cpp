#include "allocators/objects/mark_word_decoding.h"

#include <algorithm>
#include <stdexcept>

#include "allocators/objects/mark_word.h"

namespace heaphammer {
namespace {

struct BitField {
  std::string_view name;
  int bits;
};

// `fields` go from the top down to the two lock bits, which all forms end with. Those of no bits are left out.
DecodedMarkWord SplitWord(std::uint64_t word, std::string_view state, std::vector<BitField> fields) {
  fields.push_back({"lock", 2});
  int low_bit = 0;
  for (const BitField& field : fields) low_bit += field.bits;
  DecodedMarkWord decoded = {state, {}};
  for (const auto [name, bits] : fields) {
    if (bits == 0) continue;
    low_bit -= bits;
    const std::uint64_t value = (word >> low_bit) & ((std::uint64_t{1} << bits) - 1);
    decoded.fields.push_back(
        {name, low_bit + bits - 1, low_bit, name.ends_with("_address") ? value << low_bit : value});
  }
  return decoded;
}

}  // namespace

std::optional<std::uint64_t> DecodedMarkWord::Find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &MarkWordField::name);
  return found == fields.end() ? std::nullopt : std::optional(found->value);
}

DecodedMarkWord DecodeMarkWord(std::uint64_t word, MarkWordForm form) {
  using enum MarkWord::State;
  const bool narrow = form == MarkWordForm::kClassic32;
  const bool compact = form == MarkWordForm::kCompact;
  if (narrow && word > UINT32_MAX) throw std::invalid_argument("the mark word does not fit in 32 bits");
  const int pointer_bits = narrow ? 30 : 62;
  const MarkWord::State state = MarkWord(word).state();

  if (state == kForwarded) return SplitWord(word, "forwarded", {{"forwarding_address", pointer_bits}});
  if (state == kInflated && !compact) return SplitWord(word, "inflated", {{"monitor_address", pointer_bits}});
  if (compact || form == MarkWordForm::kJdk25) {
    const std::string_view locked = state == kThin ? "thin" : "inflated";
    return SplitWord(
        word, state == kThin || state == kInflated ? locked : "unlocked",
        {{compact ? "class" : "unused", 22}, {"hash", 31}, {"unused", 4}, {"age", 4}, {"self_forwarded", 1}});
  }
  if (state == kThin) return SplitWord(word, word == 0 ? "inflating" : "thin", {{"lock_record_address", pointer_bits}});

  const BitField spare = {"unused", narrow ? 0 : 1};
  if (state == kUnlocked) {
    return SplitWord(word, "unlocked",
                     {{"unused", narrow ? 0 : 25}, {"hash", narrow ? 25 : 31}, spare, {"age", 4}, {"bias", 1}});
  }
  DecodedMarkWord decoded =
      SplitWord(word, "biased", {{"thread", narrow ? 23 : 54}, {"epoch", 2}, spare, {"age", 4}, {"bias", 1}});
  if (decoded.Find("thread") == 0) decoded.state = "biasable";
  return decoded;
}

}  // namespace heaphammer
