#include "workloads/scenario/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "allocators/platform/units.h"

namespace heaphammer::scenario {

std::vector<Operand> ExpressionParser::ParseList() {
  std::vector list = {Parse()};
  while (tokens_.Accept(",")) list.push_back(Parse());
  return list;
}

Operand ExpressionParser::ParseSubjectOf(Instruction& instruction) {
  const std::size_t start = tokens_.position();
  const Operand value = Parse();
  instruction.subject = names_.Intern(tokens_.SpellingSince(start));
  return value;
}

Operand ExpressionParser::ParseUnaryOf(Instruction& instruction) {
  const std::size_t start = tokens_.position();
  const Operand value = ParseUnary();
  instruction.subject = names_.Intern(tokens_.SpellingSince(start));
  return value;
}

Operand ExpressionParser::Calculate(Operator op, Operand a, Operand b) {
  return code_.Compute({.op = Op::kCalculate, .index = static_cast<std::uint32_t>(op)}, a, b);
}

// A chain of || if `either`, else of &&. Its value is that of the last operand that had to be computed.
Operand ExpressionParser::ParseLogical(bool either) {
  const auto parse_operand = [&] { return either ? ParseLogical(/*either=*/false) : ParseComparison(); };
  const std::string_view symbol = either ? "||" : "&&";
  const Operand first = parse_operand();
  if (!tokens_.Peek().Is(symbol)) return first;
  const Register result = code_.TakeTemporary();
  std::vector<std::size_t> exits;
  for (Operand operand = first;; operand = parse_operand()) {
    code_.Assign(result, operand);
    exits.push_back(code_.Label());
    code_.Emit({.op = either ? Op::kJumpIf : Op::kJumpUnless, .a = result});
    if (!tokens_.Accept(symbol)) break;
  }
  for (const std::size_t exit : exits) code_.Land(exit);
  return {result};
}

Operand ExpressionParser::ParseComparison() {
  const Operand a = ParseSum();
  if (tokens_.Accept("==")) return code_.Compute({.op = Op::kEqual}, a, ParseSum());
  if (tokens_.Accept("!=")) return code_.Compute({.op = Op::kNot}, code_.Compute({.op = Op::kEqual}, a, ParseSum()));
  if (tokens_.Accept("<")) return Calculate(Operator::kLess, a, ParseSum());
  if (tokens_.Accept("<=")) return Calculate(Operator::kAtMost, a, ParseSum());
  if (tokens_.Accept(">")) return Calculate(Operator::kLess, ParseSum(), a);
  if (tokens_.Accept(">=")) return Calculate(Operator::kAtMost, ParseSum(), a);
  return a;
}

Operand ExpressionParser::ParseSum() {
  Operand sum = ParseProduct();
  while (tokens_.Peek().Is("+") || tokens_.Peek().Is("-")) {
    const Operator op = tokens_.Take().Is("+") ? Operator::kAdd : Operator::kSubtract;
    sum = Calculate(op, sum, ParseProduct());
  }
  return sum;
}

Operand ExpressionParser::ParseProduct() {
  Operand product = ParseUnary();
  while (tokens_.Peek().Is("*") || tokens_.Peek().Is("/") || tokens_.Peek().Is("%")) {
    const Token& symbol = tokens_.Take();
    const Operator op = symbol.Is("*")   ? Operator::kMultiply
                        : symbol.Is("/") ? Operator::kDivide
                                         : Operator::kRemainder;
    product = Calculate(op, product, ParseUnary());
  }
  return product;
}

Operand ExpressionParser::ParseUnary() {
  const Tokens::Nesting nesting(tokens_);
  if (tokens_.Accept("!")) return code_.Compute({.op = Op::kNot}, ParseUnary());
  if (tokens_.Accept("-")) {
    const Operand value = ParseUnary();
    return Calculate(Operator::kMultiply, value, code_.Constant(Value::Of(-1)));
  }
  if (const std::optional value = ParsePrefixed()) return *value;
  return Read(ParsePlace());
}

// A word is an operator where an operand follows it, and a variable elsewhere.
std::optional<Operand> ExpressionParser::ParsePrefixed() {
  const Token& next = tokens_.Peek(1);
  const bool operand_follows = next.Is("(") ? !names_.IsMethod(tokens_.Peek().text) : next.is_name();
  if (!operand_follows || (code_.HasVariable(tokens_.Peek().text) && (next.Is("in") || next.Is("as"))))
    return std::nullopt;
  if (tokens_.Accept("load")) {
    const ClassIndex index = names_.ExpectClass();
    return code_.Compute({.op = Op::kClassObject, .index = index}, {}, ParseIn());
  }
  for (const auto& [word, op] : {std::pair{"get", Op::kReferent}, {"poll", Op::kPoll}, {"hash", Op::kHash}}) {
    if (!tokens_.Accept(word)) continue;
    Instruction instruction = {.op = op};
    const Operand operand = ParseUnaryOf(instruction);
    return code_.Compute(instruction, operand);
  }
  for (const auto& [word, strength] :
       {std::pair{"soft", Strength::kSoft}, {"weak", Strength::kWeak}, {"phantom", Strength::kPhantom}}) {
    if (!tokens_.Accept(word)) continue;
    Instruction instruction = {.op = Op::kNewReference, .index = static_cast<std::uint32_t>(strength)};
    const Operand referent = ParseUnaryOf(instruction);
    return code_.Compute(instruction, referent, ParseIn());
  }
  return std::nullopt;
}

// The queue of a reference, or the loader of a class.
Operand ExpressionParser::ParseIn() { return tokens_.Accept("in") ? ParseUnary() : Operand{}; }

Place ExpressionParser::ParsePlace() {
  const std::size_t start = tokens_.position();
  Place place = ParsePrimary();
  while (tokens_.Peek().Is(".") || tokens_.Peek().Is("[")) {
    place = {.holder = Read(place), .subject = names_.Intern(tokens_.SpellingSince(start))};
    if (tokens_.Take().Is(".")) {
      place.kind = Place::Kind::kField;
      place.name = tokens_.ExpectName("a field");
    } else {
      place.kind = Place::Kind::kElement;
      place.element = Parse();
      tokens_.Expect("]");
    }
  }
  return place;
}

Place ExpressionParser::ParsePrimary() {
  const Token& token = tokens_.Peek();
  if (token.kind == Token::Kind::kNumber) return {.holder = code_.Constant(ParseNumber())};
  if (token.kind == Token::Kind::kText) {
    return {.holder = code_.Constant(Value(Value::Kind::kText, names_.Intern(tokens_.Take().text)))};
  }
  if (tokens_.Accept("(")) {
    const Operand value = Parse();
    tokens_.Expect(")");
    return {.holder = value};
  }
  if (tokens_.Accept("null")) return {.holder = code_.Constant(Value())};
  if (token.Is("true") || token.Is("false")) return {.holder = code_.Constant(Value::Of(tokens_.Take().Is("true")))};
  if (tokens_.Accept("new")) return {.holder = ParseNew()};
  if (token.is_name() && tokens_.Peek(1).Is("(")) return {.holder = ParseCall()};
  const std::string_view name = tokens_.ExpectName("a value");
  if (const std::optional index = names_.FindClass(name); index && tokens_.Peek().Is(".") && !code_.HasVariable(name)) {
    return {.holder = code_.Compute({.op = Op::kClassObject, .index = *index})};
  }
  return {.kind = names_.FindNative(name) ? Place::Kind::kNative : Place::Kind::kVariable, .name = name};
}

Operand ExpressionParser::ParseCall() {
  const MethodIndex method = names_.ExpectMethod();
  tokens_.Expect("(");
  const std::vector arguments = tokens_.Peek().Is(")") ? std::vector<Operand>() : ParseList();
  tokens_.Expect(")");
  return code_.Compute({.op = Op::kCall, .index = method}, arguments);
}

Operand ExpressionParser::ParseNew() {
  if (tokens_.Peek().kind == Token::Kind::kText || tokens_.Peek().Is("(")) {
    const Operand name = Read(ParsePrimary());
    return code_.Compute({.op = Op::kNewByName}, name, ParseIn());
  }
  if (!names_.FindClass(tokens_.Peek().text)) {
    if (tokens_.Accept("queue")) return code_.Compute({.op = Op::kNewQueue});
    if (tokens_.Accept("loader")) return code_.Compute({.op = Op::kNewLoader});
  }
  const Type type = names_.ExpectBaseType();
  if (tokens_.Accept("[")) {
    const Operand length = Parse();
    tokens_.Expect("]");
    const FieldType element = names_.WithDimensions(type).storage;
    if (tokens_.Peek().Is("[")) tokens_.Fail("an array has one length; make each row by itself");
    return code_.Compute({.op = Op::kNewArray, .index = static_cast<std::uint32_t>(element)}, length);
  }
  if (!type.is_reference()) tokens_.FailExpecting("'[' and a length");
  if (tokens_.Accept("(")) tokens_.Expect(")");
  return code_.Compute({.op = Op::kNew, .index = type.instance_of}, {}, ParseIn());
}

Value ExpressionParser::ParseNumber() {
  std::string text(tokens_.Take().text);
  std::erase(text, '_');
  if (text.find('.') != std::string::npos) {
    double real = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
    if (error == std::errc() && end == text.data() + text.size()) return Value::Of(real);
    tokens_.Fail(fmt::format("'{}' is not a number; k, m and g go only with whole numbers, as in 1536k", text));
  }
  std::uint64_t number = 0;
  try {
    number = ParseSize(text, "number");
  } catch (const std::invalid_argument& error) {
    tokens_.Fail(error.what());
  }
  if (number > INT64_MAX) tokens_.Fail(fmt::format("number: '{}' is too large", text));
  return Value::Of(number);
}

Operand ExpressionParser::Read(const Place& place) {
  switch (place.kind) {
    case Place::Kind::kVariable:
      return {code_.ReadVariable(place.name), /*may_be_object=*/true};
    case Place::Kind::kNative:
      return code_.Compute({.op = Op::kGetNative, .index = *names_.FindNative(place.name)});
    case Place::Kind::kField:
      return code_.Compute({.op = Op::kGetField, .index = names_.Intern(place.name), .subject = place.subject},
                           place.holder);
    case Place::Kind::kElement:
      return code_.Compute({.op = Op::kGetElement, .subject = place.subject}, place.holder, place.element);
    default:
      return place.holder;
  }
}

void ExpressionParser::Write(const Place& place, Operand value) {
  switch (place.kind) {
    case Place::Kind::kVariable:
      return code_.Assign(code_.WriteVariable(place.name), value);
    case Place::Kind::kNative:
      return code_.Emit({.op = Op::kSetNative, .index = *names_.FindNative(place.name)}, {}, {}, value);
    case Place::Kind::kField:
      return code_.Emit({.op = Op::kSetField, .index = names_.Intern(place.name), .subject = place.subject},
                        place.holder, {}, value);
    case Place::Kind::kElement:
      return code_.Emit({.op = Op::kSetElement, .subject = place.subject}, place.holder, place.element, value);
    default:
      tokens_.Fail("only a variable, a field or an element can be assigned to");
  }
}

}  // namespace heaphammer::scenario
