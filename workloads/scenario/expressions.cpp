#include "workloads/scenario/expressions.h"

#include <fmt/core.h>

#include <algorithm>

#include "workloads/scenario/literals.h"

namespace heaphammer::scenario {
namespace {

std::optional<Operator> OperatorOf(const Token& token) {
  constexpr std::string_view kSymbols = "+-*/%";  // In the order of Operator.
  const std::size_t index = token.kind == Token::Kind::kSymbol ? kSymbols.find(token.text) : std::string_view::npos;
  return index == std::string_view::npos ? std::nullopt : std::optional(static_cast<Operator>(index));
}

std::string WhyNotCalled(std::string_view method) {
  return fmt::format("'{}' cannot be called: a scenario runs constructors and its own `method`s, but no Java methods",
                     method);
}

}  // namespace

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
  const Operand a = ParseShift();
  if (tokens_.Accept("==")) return code_.Compute({.op = Op::kEqual}, a, ParseShift());
  if (tokens_.Accept("!=")) return code_.Compute({.op = Op::kNot}, code_.Compute({.op = Op::kEqual}, a, ParseShift()));
  if (tokens_.Accept("<")) return Calculate(Operator::kLess, a, ParseShift());
  if (tokens_.Accept("<=")) return Calculate(Operator::kAtMost, a, ParseShift());
  if (tokens_.Accept(">")) return Calculate(Operator::kLess, ParseShift(), a);
  if (tokens_.Accept(">=")) return Calculate(Operator::kAtMost, ParseShift(), a);
  return a;
}

Operand ExpressionParser::ParseShift() {
  Operand shifted = ParseSum();
  while (tokens_.AtDoubled("<") || tokens_.AtDoubled(">")) {
    tokens_.Take();
    const Operator op = tokens_.Take().Is("<") ? Operator::kShiftLeft : Operator::kShiftRight;
    shifted = Calculate(op, shifted, ParseSum());
  }
  return shifted;
}

Operand ExpressionParser::ParseSum() {
  Operand sum = ParseProduct();
  while (tokens_.Peek().Is("+") || tokens_.Peek().Is("-")) {
    const Operator op = *OperatorOf(tokens_.Take());
    sum = Calculate(op, sum, ParseProduct());
  }
  return sum;
}

Operand ExpressionParser::ParseProduct() {
  Operand product = ParseUnary();
  while (tokens_.Peek().Is("*") || tokens_.Peek().Is("/") || tokens_.Peek().Is("%")) {
    const Operator op = *OperatorOf(tokens_.Take());
    product = Calculate(op, product, ParseUnary());
  }
  return product;
}

Operand ExpressionParser::ParseUnary() {
  const Tokens::Nesting nesting(tokens_);
  if (tokens_.Accept("!")) return code_.Compute({.op = Op::kNot}, ParseUnary());
  if (AtIncrement() && tokens_.Peek(2).is_name()) {
    tokens_.Take();
    const Operator op = *OperatorOf(tokens_.Take());
    const Place place = ParsePlace();
    const Operand former = Update(place, op, code_.Constant(Value::Of(1)));
    return Calculate(op, former, code_.Constant(Value::Of(1)));
  }
  if (tokens_.Accept("-")) {
    const Operand value = ParseUnary();
    return Calculate(Operator::kMultiply, value, code_.Constant(Value::Of(-1)));
  }
  if (const std::optional value = ParseCast()) return *value;
  if (const std::optional value = ParsePrefixed()) return *value;
  const Place place = ParsePlace();
  const std::optional former = AtIncrement() ? ParseUpdate(place) : std::nullopt;
  return former ? *former : Read(place);
}

// A cast to a primitive converts. Any other does nothing, since a store checks the class anyway.
std::optional<Operand> ExpressionParser::ParseCast() {
  const std::optional after = tokens_.Peek().Is("(") ? tokens_.AfterType(1) : std::nullopt;
  if (!after || !tokens_.Peek(*after).Is(")") || code_.HasVariable(tokens_.Peek(1).text)) return std::nullopt;
  const Token& next = tokens_.Peek(*after + 1);
  const bool primitive = names_.PrimitiveNamed(tokens_.Peek(1)).has_value();
  const bool operand_follows = next.is_name()
                                   ? !next.Is("in") && !next.Is("as")
                                   : next.Is("(") || (primitive && (next.Is("-") || next.kind == Token::Kind::kNumber ||
                                                                    next.kind == Token::Kind::kCharacter));
  if (!operand_follows) return std::nullopt;
  tokens_.Take();
  const Type type = names_.ExpectType();
  tokens_.Expect(")");
  const Operand value = ParseUnary();
  return type.is_reference() ? value : code_.Convert(type, value);
}

// Words such as `weak` and `get` are not reserved: one is an operator if an operand follows it, and otherwise a
// variable.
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
      const std::string_view name = tokens_.ExpectName("a field");
      if (tokens_.Peek().Is("(")) tokens_.Fail(WhyNotCalled(name));
      place.field = names_.Intern(name);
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
  if (token.kind == Token::Kind::kNumber) return {.holder = code_.Constant(ParseNumber(tokens_))};
  if (token.kind == Token::Kind::kCharacter) return {.holder = code_.Constant(ParseCharacter(tokens_))};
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
  if (name == "this" && scope_ && scope_->has_this && tokens_.Peek().Is(".")) {
    if (const std::optional field = FindField(tokens_.Peek(1).text)) {
      tokens_.Seek(tokens_.position() + 2);
      return *field;
    }
  }
  if (!code_.HasVariable(name)) {
    if (const std::optional field = FindField(name)) return *field;
    if (const std::optional index = names_.FindClass(name); index && tokens_.Peek().Is(".")) {
      return {.holder = code_.Compute({.op = Op::kClassObject, .index = *index}, {}, LoaderFor(*index))};
    }
    if (const std::optional limit = tokens_.Peek().Is(".") ? JavaLimit(name, tokens_.Peek(1).text) : std::nullopt) {
      tokens_.Seek(tokens_.position() + 2);
      return {.holder = code_.Constant(*limit)};
    }
  }
  return {.kind = names_.FindNative(name) ? Place::Kind::kNative : Place::Kind::kVariable, .name = name};
}

Operand ExpressionParser::ParseCall() {
  if (scope_ && !names_.IsMethod(tokens_.Peek().text)) tokens_.Fail(WhyNotCalled(tokens_.Peek().text));
  const MethodIndex method = names_.ExpectMethod();
  return code_.Compute({.op = Op::kCall, .index = method}, ParseArguments());
}

std::vector<Operand> ExpressionParser::ParseArguments() {
  tokens_.Expect("(");
  std::vector arguments = tokens_.Peek().Is(")") ? std::vector<Operand>() : ParseList();
  tokens_.Expect(")");
  return arguments;
}

bool ExpressionParser::AtOpaqueJava() {
  const Token& first = tokens_.Peek();
  std::size_t ahead = 0;
  if (first.Is("(")) {
    while (!tokens_.AtStatementEnd(ahead) && !tokens_.Peek(ahead).Is(")")) ++ahead;
  } else if (!first.is_name() || first.Is("new")) {
    return false;
  }
  if (tokens_.Peek(ahead + 1).Is("-") && tokens_.Peek(ahead + 2).Is(">")) return true;
  if (!first.is_name()) return false;
  while (tokens_.Peek(ahead + 1).Is(".") && tokens_.Peek(ahead + 2).is_name()) ahead += 2;
  if (tokens_.AtDoubled(":", ahead + 1)) return true;
  if (ahead == 0) return false;
  if (tokens_.Peek(ahead + 1).Is("(") || tokens_.Peek(ahead).IsExactly("class")) return true;
  return IsCapitalised(first.text) && !names_.FindClass(first.text) && !names_.FindNative(first.text) &&
         !HasField(first.text) && !JavaLimit(first.text, tokens_.Peek(2).text);
}

// Fields of the class scope.

bool ExpressionParser::HasField(std::string_view name) {
  const Program& program = names_.program();
  const TextIndex field = names_.Intern(name);
  return std::ranges::any_of(program.AncestryOf(scope_->index), [&](ClassIndex owner) {
    return std::ranges::count(program.classes[owner].statics, field, &FieldDeclaration::name) +
               std::ranges::count(program.classes[owner].fields, field, &FieldDeclaration::name) >
           0;
  });
}

std::optional<Place> ExpressionParser::FindInstanceField(std::string_view name) {
  Program& program = names_.program();
  for (std::optional owner = scope_->index; owner; owner = program.classes[*owner].super) {
    for (FieldDeclaration& field : program.classes[*owner].fields) {
      if (program.texts[field.name] != name) continue;
      field.qualified_name = names_.Intern(program.classes[*owner].name + "." + std::string(name));
      return Place{.kind = Place::Kind::kField,
                   .holder = This(),
                   .field = field.qualified_name,
                   .subject = names_.Intern("this")};
    }
  }
  return std::nullopt;
}

std::optional<Place> ExpressionParser::FindField(std::string_view name) {
  if (!scope_) return std::nullopt;
  if (const std::optional place = scope_->has_this ? FindInstanceField(name) : std::nullopt) return place;
  const Program& program = names_.program();
  const TextIndex field = names_.Intern(name);
  for (std::optional owner = scope_->index; owner; owner = program.classes[*owner].super) {
    if (std::ranges::count(program.classes[*owner].statics, field, &FieldDeclaration::name) == 0) continue;
    return Place{.kind = Place::Kind::kField,
                 .holder = code_.Compute({.op = Op::kClassObject, .index = *owner}, {}, LoaderFor(*owner)),
                 .field = field,
                 .subject = names_.Intern(program.classes[*owner].name)};
  }
  return std::nullopt;
}

// A loadable class's constructor finds loadable classes through the loader of `this`. A static initialiser needs no
// operand for that, since the store knows whose initialiser is running.
Operand ExpressionParser::LoaderFor(ClassIndex index) {
  const std::vector<ClassDeclaration>& classes = names_.program().classes;
  if (!scope_ || !scope_->has_this || !classes[scope_->index].loadable || !classes[index].loadable) return {};
  return code_.Compute({.op = Op::kLoaderOf, .subject = names_.Intern("this")}, This());
}

// Creation.

Operand ExpressionParser::ParseNew() {
  if (tokens_.Peek().kind == Token::Kind::kText || tokens_.Peek().Is("(")) {
    const Operand name = Read(ParsePrimary());
    const Operand object = code_.Compute({.op = Op::kNewByName}, name, ParseIn());
    code_.Release(code_.Compute({.op = Op::kCallByName}, std::vector{object.Borrowed()}));
    return code_.Compute({.op = Op::kConstructed}, object);
  }
  const std::optional after = tokens_.AfterType();
  if (!after) tokens_.FailExpecting("a type");
  if (tokens_.Peek(*after).Is("[") || tokens_.Peek(*after - 1).Is("]")) return ParseNewArray();
  if (!names_.FindClass(tokens_.Peek().text) && *after == 1) {
    if (tokens_.Accept("queue")) return code_.Compute({.op = Op::kNewQueue});
    if (tokens_.Accept("loader")) return code_.Compute({.op = Op::kNewLoader});
    if (names_.PrimitiveNamed(tokens_.Peek()) && !tokens_.Peek(1).Is("(")) {
      tokens_.Take();
      tokens_.FailExpecting("'[' and a length");
    }
  }
  return Construct(names_.ExpectClassToCreate(/*pasted=*/scope_.has_value()));
}

// As in Java, the object is allocated before the arguments are computed. The loader is written after them but needed
// first, so the tokens are read out of order.
Operand ExpressionParser::Construct(ClassIndex index) {
  const std::size_t arguments_start = tokens_.position();
  const bool has_arguments = tokens_.Peek().Is("(");
  if (has_arguments) tokens_.SkipBracketed("(", ")");
  const Operand loader = tokens_.Peek().Is("in") ? ParseIn() : LoaderFor(index);
  const Operand object = code_.Compute({.op = Op::kNew, .index = index}, {}, loader);
  const std::size_t end = tokens_.position();
  tokens_.Seek(arguments_start);
  const std::vector arguments = has_arguments ? ParseArguments() : std::vector<Operand>();
  tokens_.Seek(end);

  const ClassDeclaration& declared = names_.program().classes[index];
  if (declared.origin == ClassDeclaration::Origin::kFile) {
    CallConstructor(index, object, arguments);
    if (declared.constructors.empty()) return object;
  } else if (declared.fields.size() == 1 && arguments.size() == 1) {
    code_.Emit({.op = Op::kInitField, .index = declared.fields.front().name, .subject = names_.Intern(declared.name)},
               object.Borrowed(), {}, arguments.front());
  } else {
    for (const Operand& argument : arguments) code_.Release(argument);
  }
  return code_.Compute({.op = Op::kConstructed, .index = index}, object);
}

void ExpressionParser::CallConstructor(ClassIndex index, Operand object, std::vector<Operand> arguments) {
  const ClassDeclaration& declared = names_.program().classes[index];
  if (declared.constructors.empty() && arguments.empty()) return;
  const std::size_t matches = declared.constructors.count(arguments.size());
  if (matches != 1) {
    tokens_.Fail(code_.line(), fmt::format("class {} has {} constructor with {} parameter(s){}", declared.name,
                                           matches == 0 ? "no" : "more than one", arguments.size(),
                                           matches == 0 ? "" : ", and a scenario chooses by their number alone"));
  }
  const MethodIndex constructor = declared.constructors.find(arguments.size())->second;
  arguments.insert(arguments.begin(), object.Borrowed());
  code_.Release(code_.Compute({.op = Op::kCall, .index = constructor}, arguments));
}

Operand ExpressionParser::ParseNewArray() {
  const Type type = names_.ExpectType();
  if (type.element) return ParseElements(*type.element);
  tokens_.Expect("[");
  const Operand length = Parse();
  tokens_.Expect("]");
  const FieldType element = names_.WithDimensions(type).storage;
  if (tokens_.Peek().Is("[")) tokens_.Fail("an array has one length; make each row by itself");
  return code_.Compute({.op = Op::kNewArray, .index = static_cast<std::uint32_t>(element)}, length);
}

Operand ExpressionParser::ParseInitialValue(const Type& type) {
  return type.element && tokens_.Peek().Is("{") ? ParseElements(*type.element) : Parse();
}

Operand ExpressionParser::ParseElements(FieldType element) {
  std::vector<Operand> values;
  tokens_.Expect("{");
  for (tokens_.SkipLineEnds(); !tokens_.Accept("}"); tokens_.SkipLineEnds()) {
    values.push_back(Parse());
    tokens_.SkipLineEnds();
    if (!tokens_.Peek().Is("}")) tokens_.Expect(",");
  }
  const Operand array = code_.Compute({.op = Op::kNewArray, .index = static_cast<std::uint32_t>(element)},
                                      code_.Constant(Value::Of(values.size())));
  for (std::size_t index = 0; index < values.size(); ++index) {
    code_.Emit({.op = Op::kSetElement, .subject = names_.Intern("the new array")}, array.Borrowed(),
               code_.Constant(Value::Of(index)), values[index]);
  }
  return code_.Compute({.op = Op::kMove}, array);
}

// Places.

bool ExpressionParser::AtIncrement(std::size_t ahead) const {
  return tokens_.AtDoubled("+", ahead) || tokens_.AtDoubled("-", ahead);
}

std::optional<Operand> ExpressionParser::ParseUpdate(const Place& place) {
  const std::optional op = OperatorOf(tokens_.Peek());
  // `a--1` is a subtraction.
  const Token& third = tokens_.Peek(2);
  const bool increment = AtIncrement() && !third.is_name() && third.kind != Token::Kind::kNumber && !third.Is("(");
  if (!op || !(increment || tokens_.Peek(1).Is("="))) return std::nullopt;
  tokens_.Seek(tokens_.position() + 2);
  return Update(place, *op, increment ? code_.Constant(Value::Of(1)) : Parse());
}

Operand ExpressionParser::Update(const Place& place, Operator op, Operand amount) {
  Place borrowed = place;
  borrowed.holder = place.holder.Borrowed();
  borrowed.element = place.element.Borrowed();
  const Operand former = code_.Compute({.op = Op::kMove}, Read(borrowed));
  Write(place, Calculate(op, former.Borrowed(), amount));
  return {former.where};
}

Operand ExpressionParser::Read(const Place& place) {
  switch (place.kind) {
    case Place::Kind::kVariable:
      return {code_.ReadVariable(place.name), /*may_be_object=*/true};
    case Place::Kind::kNative:
      return code_.Compute({.op = Op::kGetNative, .index = *names_.FindNative(place.name)});
    case Place::Kind::kField:
      return code_.Compute({.op = Op::kGetField, .index = place.field, .subject = place.subject}, place.holder);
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
      return code_.Emit({.op = Op::kSetField, .index = place.field, .subject = place.subject}, place.holder, {}, value);
    case Place::Kind::kElement:
      return code_.Emit({.op = Op::kSetElement, .subject = place.subject}, place.holder, place.element, value);
    default:
      tokens_.Fail("only a variable, a field or an element can be assigned to");
  }
}

}  // namespace heaphammer::scenario
