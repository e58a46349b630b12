// What a variable holds, and arithmetic on it.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "allocators/objects/layout.h"

namespace heaphammer::scenario {

class Value {
 public:
  enum class Kind : std::uint8_t {
    kNull,
    kObject,  // The reference itself is in the root that goes with the variable.
    kInteger,
    kReal,
    kText,  // An index into Program::texts.
  };

  constexpr Value() = default;
  constexpr explicit Value(Kind kind, std::int64_t bits = 0) : bits_(bits), kind_(kind) {}

  template <class Number>
  static constexpr Value Of(Number number) {
    if constexpr (std::is_floating_point_v<Number>) {
      return Value(Kind::kReal, std::bit_cast<std::int64_t>(static_cast<double>(number)));
    } else {
      return Value(Kind::kInteger, static_cast<std::int64_t>(number));
    }
  }

  constexpr Kind kind() const { return kind_; }
  constexpr bool is_object() const { return kind_ == Kind::kObject; }
  constexpr bool is_integer() const { return kind_ == Kind::kInteger; }
  constexpr bool is_number() const { return is_integer() || kind_ == Kind::kReal; }
  constexpr std::int64_t bits() const { return bits_; }
  constexpr double real() const { return is_integer() ? static_cast<double>(bits_) : std::bit_cast<double>(bits_); }

  // Converts a number as a cast does in Java.
  template <class Number>
  Number As() const {
    if constexpr (std::is_floating_point_v<Number> || std::is_same_v<Number, bool>) {
      return is_integer() ? static_cast<Number>(bits_) : static_cast<Number>(real());
    } else {
      return static_cast<Number>(is_integer() ? bits_ : Saturated(sizeof(Number) == 8 ? INT64_MAX : INT32_MAX));
    }
  }

  constexpr bool operator==(const Value&) const = default;

 private:
  std::int64_t Saturated(std::int64_t most) const;

  std::int64_t bits_ = 0;
  Kind kind_ = Kind::kNull;
};

inline constexpr std::array<std::string_view, 9> kStorageNames = {"boolean", "byte", "char",   "short", "int",
                                                                  "float",   "long", "double", "Object"};

constexpr std::string_view NameOf(FieldType type) { return kStorageNames[static_cast<std::size_t>(type)]; }

// Calls `visit` with a zero of the C++ type that stores the primitive `type`.
template <class Visitor>
auto WithPrimitive(FieldType type, Visitor visit) {
  switch (type) {
    case FieldType::kBoolean:
      return visit(bool{});
    case FieldType::kByte:
      return visit(std::int8_t{});
    case FieldType::kChar:
      return visit(char16_t{});
    case FieldType::kShort:
      return visit(std::int16_t{});
    case FieldType::kInt:
      return visit(std::int32_t{});
    case FieldType::kFloat:
      return visit(float{});
    case FieldType::kDouble:
      return visit(double{});
    default:
      return visit(std::int64_t{});
  }
}

enum class Operator : std::uint8_t { kAdd, kSubtract, kMultiply, kDivide, kRemainder, kLess, kAtMost };

Value CalculateReals(Operator op, double a, double b);

[[noreturn]] void FailDividingByZero();

// Wraps at 64 bits.
inline std::int64_t CalculateIntegers(Operator op, std::int64_t a, std::int64_t b) {
  const auto wrapping = static_cast<std::uint64_t>(a);
  switch (op) {
    case Operator::kAdd:
      return static_cast<std::int64_t>(wrapping + b);
    case Operator::kSubtract:
      return static_cast<std::int64_t>(wrapping - b);
    case Operator::kMultiply:
      return static_cast<std::int64_t>(wrapping * b);
    case Operator::kLess:
      return a < b;
    case Operator::kAtMost:
      return a <= b;
    default:
      if (b == 0) FailDividingByZero();
      if (op == Operator::kRemainder) return b == -1 ? 0 : a % b;
      return b == -1 ? static_cast<std::int64_t>(-wrapping) : a / b;
  }
}

}  // namespace heaphammer::scenario
