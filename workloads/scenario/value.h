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
    kObject,  // In the heap. The reference itself is in the root that goes with the variable.
    kInteger,
    kReal,
    kText,  // An index into Program::texts.
    kFrameInstance,
    kFrameArray,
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

  // An object whose fields or elements are the slots from `first` on.
  static constexpr Value FrameInstance(std::size_t first, std::uint32_t class_index) {
    return Value(Kind::kFrameInstance, static_cast<std::int64_t>(first | std::size_t{class_index} << 32));
  }
  static constexpr Value FrameArray(std::size_t first, FieldType element, std::size_t length) {
    const std::size_t bits = first | static_cast<std::size_t>(element) << 32 | length << 40;
    return Value(Kind::kFrameArray, static_cast<std::int64_t>(bits));
  }

  constexpr Kind kind() const { return kind_; }
  constexpr bool is_object() const { return kind_ == Kind::kObject; }
  constexpr bool is_any_object() const { return is_object() || in_frame(); }
  constexpr bool is_integer() const { return kind_ == Kind::kInteger; }
  constexpr bool is_number() const { return is_integer() || kind_ == Kind::kReal; }
  constexpr std::int64_t bits() const { return bits_; }
  constexpr double real() const { return is_integer() ? static_cast<double>(bits_) : std::bit_cast<double>(bits_); }

  constexpr bool in_frame() const { return kind_ >= Kind::kFrameInstance; }
  constexpr std::size_t first_slot() const { return static_cast<std::uint32_t>(bits_); }
  constexpr std::uint32_t frame_class() const { return static_cast<std::uint32_t>(bits_ >> 32); }
  constexpr FieldType frame_element() const { return static_cast<FieldType>((bits_ >> 32) & 0xFF); }
  constexpr std::uint32_t frame_length() const { return static_cast<std::uint32_t>(bits_ >> 40); }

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
[[gnu::always_inline]] inline auto WithPrimitive(FieldType type, Visitor visit) {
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

// What a new field or element holds.
constexpr Value ZeroOf(FieldType type) {
  if (type == FieldType::kReference) return {};
  return type == FieldType::kFloat || type == FieldType::kDouble ? Value::Of(0.0) : Value::Of(0);
}

enum class Operator : std::uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kLess,
  kAtMost,
  kShiftLeft,
  kShiftRight,
};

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
    case Operator::kShiftLeft:
      return static_cast<std::int64_t>(wrapping << (b & 63));
    case Operator::kShiftRight:
      return a >> (b & 63);
    default:
      if (b == 0) FailDividingByZero();
      if (op == Operator::kRemainder) return b == -1 ? 0 : a % b;
      return b == -1 ? static_cast<std::int64_t>(-wrapping) : a / b;
  }
}

}  // namespace heaphammer::scenario
