#pragma once

#include "workloads/scenario/method_builder.h"

namespace heaphammer::scenario {

// A variable, a field or an element that has been parsed but not yet read, since it may turn out to be assigned to.
struct Place {
  enum class Kind { kValue, kVariable, kNative, kField, kElement };

  Kind kind = Kind::kValue;
  Operand holder{};  // The value itself, for kValue.
  Operand element{};
  std::string_view name{};  // Of a variable or a native handle.
  TextIndex field = kNone;
  TextIndex subject = kNone;  // How the file spells the holder.
};

// The class whose constructor or initialiser is being read. Its fields can be named without `this.` or the class.
struct ClassScope {
  ClassIndex index;
  bool has_this;
};

// Turns expressions into instructions as it reads them.
class ExpressionParser {
 public:
  ExpressionParser(Tokens& tokens, Names& names, MethodBuilder& code, std::optional<ClassScope> scope)
      : tokens_(tokens), names_(names), code_(code), scope_(scope) {}

  Operand Parse() { return ParseLogical(/*either=*/true); }

  // One or more, with commas between.
  std::vector<Operand> ParseList();

  // Also gives `instruction` the expression's spelling.
  Operand ParseSubjectOf(Instruction& instruction);

  // A list in parentheses, which may be empty.
  std::vector<Operand> ParseArguments();

  // The first value of something of that type: an expression, or an array's elements in braces.
  Operand ParseInitialValue(const Type& type);

  // Whether a value starts here that needs Java which the file does not have: a call such as `List.of()`, a constant of
  // an enum or an undeclared class, or a lambda. It needs a class scope.
  bool AtOpaqueJava();

  // Runs the constructor of that class that takes so many arguments. It does not use `object` up.
  void CallConstructor(ClassIndex index, Operand object, std::vector<Operand> arguments);

  // The field of that name in the class scope, if any.
  std::optional<Place> FindField(std::string_view name);

  // Whether `++` or `--` is so far ahead.
  bool AtIncrement(std::size_t ahead = 0) const;

  // Takes the `++`, `--` or `+= VALUE` after a place, if there is one. The result is the place's former value.
  std::optional<Operand> ParseUpdate(const Place& place);

  Place ParsePlace();
  Operand Read(const Place& place);
  void Write(const Place& place, Operand value);

 private:
  Operand ParseLogical(bool either);
  Operand ParseComparison();
  Operand ParseShift();
  Operand ParseSum();
  Operand ParseProduct();
  Operand ParseUnary();
  Operand ParseUnaryOf(Instruction& instruction);
  std::optional<Operand> ParseCast();
  std::optional<Operand> ParsePrefixed();
  Place ParsePrimary();
  Operand ParseIn();
  Operand ParseCall();
  Operand ParseNew();
  Operand ParseNewArray();
  Operand ParseElements(FieldType element);
  Operand Construct(ClassIndex index);
  Operand LoaderFor(ClassIndex index);
  Operand This() { return {code_.ReadVariable("this"), /*may_be_object=*/true}; }
  bool HasField(std::string_view name);
  std::optional<Place> FindInstanceField(std::string_view name);
  Operand Update(const Place& place, Operator op, Operand amount);

  Operand Calculate(Operator op, Operand a, Operand b);

  Tokens& tokens_;
  Names& names_;
  MethodBuilder& code_;
  const std::optional<ClassScope> scope_;
};

}  // namespace heaphammer::scenario
