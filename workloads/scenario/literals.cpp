#include "workloads/scenario/literals.h"

#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "allocators/platform/units.h"

namespace heaphammer::scenario {
namespace {

// None unless all of `digits` is the number.
template <class Number, class... Base>
std::optional<Number> FromDigits(std::string_view digits, Base... base) {
  Number number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base...);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

Value ParseNumber(Tokens& tokens) {
  const std::uint32_t line = tokens.line();
  std::string text(tokens.Take().text);
  std::erase(text, '_');
  std::string_view digits = text;
  if (digits.ends_with('L') || digits.ends_with('l')) digits.remove_suffix(1);

  if (const bool hex = EqualIgnoringCase(digits.substr(0, 2), "0x");
      hex || EqualIgnoringCase(digits.substr(0, 2), "0b")) {
    if (const std::optional bits = FromDigits<std::uint64_t>(digits.substr(2), hex ? 16 : 2)) return Value::Of(*bits);
    tokens.Fail(line, fmt::format("'{}' is not a number of at most 64 bits", text));
  }
  if (digits.find_first_of(".eEfFdD") != std::string_view::npos) {
    if (std::string_view("fFdD").find(digits.back()) != std::string_view::npos) digits.remove_suffix(1);
    if (const std::optional real = FromDigits<double>(digits)) return Value::Of(*real);
    tokens.Fail(line, fmt::format("'{}' is not a number; k, m and g go only with whole numbers, as in 1536k", text));
  }
  std::uint64_t number = 0;
  try {
    number = ParseSize(digits, "number");
  } catch (const std::invalid_argument& error) {
    tokens.Fail(line, error.what());
  }
  if (number > INT64_MAX) tokens.Fail(line, fmt::format("number: '{}' is too large", text));
  return Value::Of(number);
}

std::optional<Value> JavaLimit(std::string_view box, std::string_view constant) {
  for (const auto& [name, most] : {std::pair<std::string_view, std::int64_t>{"Byte", INT8_MAX},
                                   {"Short", INT16_MAX},
                                   {"Integer", INT32_MAX},
                                   {"Long", INT64_MAX}}) {
    if (name == box && constant == "MAX_VALUE") return Value::Of(most);
    if (name == box && constant == "MIN_VALUE") return Value::Of(-most - 1);
  }
  return std::nullopt;
}

Value ParseCharacter(Tokens& tokens) {
  constexpr std::string_view kEscapes = "0btnfr\"'\\";
  constexpr std::string_view kEscaped("\0\b\t\n\f\r\"'\\", kEscapes.size());
  const Token& token = tokens.Take();
  const std::string_view text = token.text;
  if (text.size() == 1 && text.front() > 0) return Value::Of(text.front());
  if (text.size() == 2 && text.front() == '\\' && kEscapes.find(text.back()) != std::string_view::npos) {
    return Value::Of(kEscaped[kEscapes.find(text.back())]);
  }
  if (text.size() == 6 && text.starts_with("\\u")) {
    if (const std::optional code = FromDigits<std::uint16_t>(text.substr(2), 16)) return Value::Of(*code);
  }
  tokens.Fail(token.line, "single quotes hold one ASCII character or an escape; text goes in double quotes");
}

}  // namespace heaphammer::scenario
