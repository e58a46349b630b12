#pragma once

#include "workloads/scenario/method_builder.h"

namespace heaphammer::scenario {

// An expression whose last step has not been taken, so that it can still be read or assigned to.
struct Place {
  enum class Kind { kValue, kVariable, kNative, kField, kElement };

  Kind kind = Kind::kValue;
  Operand holder{};  // The value itself, for kValue.
  Operand element{};
  std::string_view name{};
  TextIndex subject = kNone;  // How the file spells the holder.
};

// Turns expressions into instructions as it reads them.
class ExpressionParser {
 public:
  ExpressionParser(Tokens& tokens, Names& names, MethodBuilder& code) : tokens_(tokens), names_(names), code_(code) {}

  Operand Parse() { return ParseLogical(/*either=*/true); }

  // One or more, with commas between.
  std::vector<Operand> ParseList();

  // Also gives `instruction` the expression's spelling.
  Operand ParseSubjectOf(Instruction& instruction);

  Place ParsePlace();
  Operand Read(const Place& place);
  void Write(const Place& place, Operand value);

 private:
  Operand ParseLogical(bool either);
  Operand ParseComparison();
  Operand ParseSum();
  Operand ParseProduct();
  Operand ParseUnary();
  Operand ParseUnaryOf(Instruction& instruction);
  std::optional<Operand> ParsePrefixed();
  Place ParsePrimary();
  Operand ParseIn();
  Operand ParseCall();
  Operand ParseNew();
  Value ParseNumber();

  Operand Calculate(Operator op, Operand a, Operand b);

  Tokens& tokens_;
  Names& names_;
  MethodBuilder& code_;
};

}  // namespace heaphammer::scenario
