#include "workloads/scenario/value.h"

#include <cmath>

#include "workloads/scenario/error.h"

namespace heaphammer::scenario {

std::int64_t Value::Saturated(std::int64_t most) const {
  if (std::isnan(real())) return 0;
  if (std::abs(real()) < static_cast<double>(most) + 1) return static_cast<std::int64_t>(real());
  return real() > 0 ? most : -most - 1;
}

Value CalculateReals(Operator op, double a, double b) {
  switch (op) {
    case Operator::kAdd:
      return Value::Of(a + b);
    case Operator::kSubtract:
      return Value::Of(a - b);
    case Operator::kMultiply:
      return Value::Of(a * b);
    case Operator::kDivide:
      return Value::Of(a / b);
    case Operator::kRemainder:
      return Value::Of(std::fmod(a, b));
    case Operator::kShiftLeft:
    case Operator::kShiftRight:
      throw Fault("a shift takes whole numbers");
    default:
      return Value::Of(op == Operator::kLess ? a < b : a <= b);
  }
}

void FailDividingByZero() { throw Fault("division by zero"); }

}  // namespace heaphammer::scenario
