#include "allocators/objects/mark_word_decoding.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>

namespace heaphammer {
namespace {

std::string Decoded(std::uint64_t word, MarkWordForm form) {
  const DecodedMarkWord decoded = DecodeMarkWord(word, form);
  std::ostringstream text;
  text << decoded.state << std::hex;
  for (const MarkWordField& field : decoded.fields) {
    if (field.name != "unused") text << ' ' << field.name << '=' << field.value;
  }
  return text.str();
}

TEST(MarkWordDecoding, AgreesWithEveryWordMeasuredOnHotSpot) {
  const auto measured = nlohmann::json::parse(std::ifstream(HEAPHAMMER_SOURCE_DIR "/tests/hotspot/markword.json"));
  ASSERT_EQ(measured["configs"].size(), 5);
  for (const nlohmann::json& config : measured["configs"]) {
    const std::string layout = config["bit_layout"];
    for (const nlohmann::json& seen : config["observations"]) {
      const DecodedMarkWord decoded =
          DecodeMarkWord(std::stoull(seen["mark"].get<std::string>(), nullptr, 16),
                         layout == "compact" ? MarkWordForm::kCompact : MarkWordForm::kClassic64);
      const std::string state = seen["state"];
      EXPECT_EQ(decoded.state, state) << seen;
      for (const char* const name : {"age", "hash", "epoch", "class"}) {
        EXPECT_EQ(decoded.Find(name),
                  seen.contains(name) ? std::optional(seen[name].get<std::uint64_t>()) : std::nullopt)
            << seen;
      }
      for (const auto& [name, bits] : measured["bit_layouts"][layout][state].items()) {
        if (name == "low_bits") continue;
        const auto field = std::ranges::find(decoded.fields, name, &MarkWordField::name);
        ASSERT_NE(field, decoded.fields.end()) << name;
        EXPECT_EQ(nlohmann::json({field->low_bit, field->high_bit}), bits) << name;
      }
    }
  }
}

TEST(MarkWordDecoding, ReadsThe32BitForm) {
  constexpr MarkWordForm kForm = MarkWordForm::kClassic32;
  EXPECT_EQ(Decoded(0x1abcdefU << 7 | 9 << 3 | 0b001, kForm), "unlocked hash=1abcdef age=9 bias=0 lock=1");
  EXPECT_EQ(Decoded(0x7abcdeU << 9 | 2 << 7 | 3 << 3 | 0b101, kForm),
            "biased thread=7abcde epoch=2 age=3 bias=1 lock=1");
  EXPECT_EQ(Decoded(0b101, kForm), "biasable thread=0 epoch=0 age=0 bias=1 lock=1");
  EXPECT_EQ(Decoded(0xbfff1234, kForm), "thin lock_record_address=bfff1234 lock=0");
  EXPECT_EQ(Decoded(0xbfff1236, kForm), "inflated monitor_address=bfff1234 lock=2");
  EXPECT_EQ(Decoded(0xbfff1237, kForm), "forwarded forwarding_address=bfff1234 lock=3");
  EXPECT_EQ(Decoded(0, kForm), "inflating lock_record_address=0 lock=0");
  EXPECT_THROW(DecodeMarkWord(0x100000001, kForm), std::invalid_argument);
}

// These words are from one object on JDK 25 without compact headers.
TEST(MarkWordDecoding, ReadsJdk25sDefaultForm) {
  EXPECT_EQ(Decoded(0x11910250801, MarkWordForm::kJdk25), "unlocked hash=232204a1 age=0 self_forwarded=0 lock=1");
  EXPECT_EQ(Decoded(0x11910250800, MarkWordForm::kJdk25), "thin hash=232204a1 age=0 self_forwarded=0 lock=0");
  EXPECT_EQ(Decoded(0x7f35280cc982, MarkWordForm::kJdk25), "inflated monitor_address=7f35280cc980 lock=2");
}

RC_GTEST_PROP(MarkWordDecoding, AccountsForEveryBitOnce, (std::uint64_t word)) {
  const auto form = static_cast<MarkWordForm>(*rc::gen::inRange(0, 4));
  int next_bit = form == MarkWordForm::kClassic32 ? 31 : 63;
  word >>= 63 - next_bit;
  std::uint64_t rebuilt = 0;
  for (const MarkWordField& field : DecodeMarkWord(word, form).fields) {
    RC_ASSERT(field.high_bit == next_bit);
    next_bit = field.low_bit - 1;
    rebuilt |= field.name.ends_with("_address") ? field.value : field.value << field.low_bit;
  }
  RC_ASSERT(next_bit == -1);
  RC_ASSERT(rebuilt == word);
}

}  // namespace
}  // namespace heaphammer
