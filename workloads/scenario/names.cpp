#include "workloads/scenario/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "workloads/scenario/limits.h"

namespace heaphammer::scenario {
namespace {

// In the order of FieldType.
constexpr std::array<std::string_view, 8> kBoxNames = {"Boolean", "Byte",  "Character", "Short",
                                                       "Integer", "Float", "Long",      "Double"};

std::optional<FieldType> FindBoxed(std::string_view name) {
  const auto found = std::ranges::find(kBoxNames, name);
  return found == kBoxNames.end() ? std::nullopt : std::optional(static_cast<FieldType>(found - kBoxNames.begin()));
}

bool AtRecord(const Tokens& tokens, std::size_t ahead = 0) {
  return tokens.Peek(ahead).IsExactly("record") && tokens.Peek(ahead + 1).is_name() &&
         (tokens.Peek(ahead + 2).Is("(") || tokens.Peek(ahead + 2).Is("<"));
}

}  // namespace

bool IsCapitalised(std::string_view name) { return std::isupper(static_cast<unsigned char>(name.front())) != 0; }

std::optional<FieldType> Names::PrimitiveNamed(const Token& token) const {
  if (!token.is_name() || FindClass(token.text)) return std::nullopt;
  for (std::size_t index = 0; index < static_cast<std::size_t>(FieldType::kReference); ++index) {
    if (EqualIgnoringCase(token.text, kStorageNames[index])) return static_cast<FieldType>(index);
  }
  return std::nullopt;
}

std::string HintAtCase(std::string_view name, const std::vector<std::string_view>& known, std::string_view otherwise) {
  const auto alike = std::ranges::find_if(known, [&](auto other) { return EqualIgnoringCase(other, name); });
  return alike == known.end() ? std::string(otherwise) : fmt::format("; did you mean '{}'?", *alike);
}

std::optional<Declaration> DeclarationAt(const Tokens& tokens) {
  if (tokens.Peek().Is("flags") && (tokens.Peek(1).kind == Token::Kind::kFlag || tokens.AtStatementEnd(1))) {
    return Declaration::kFlags;
  }
  std::size_t ahead = 0;
  while (IsModifier(tokens.Peek(ahead)) || tokens.Peek(ahead).Is("loadable") || tokens.Peek(ahead).Is("static"))
    ++ahead;
  if (const Token& word = tokens.Peek(ahead); tokens.Peek(ahead + 1).is_name()) {
    if ((word.Is("class") && !tokens.Peek(ahead + 2).Is("=")) || AtRecord(tokens, ahead)) return Declaration::kClass;
    if (word.IsExactly("interface") || word.IsExactly("enum")) return Declaration::kOtherType;
  }
  if (!tokens.Peek(1).is_name()) return std::nullopt;
  if (tokens.Peek().IsExactly("import") || tokens.Peek().IsExactly("package")) return Declaration::kImport;
  if (tokens.Peek().Is("method")) return Declaration::kMethod;
  if (tokens.Peek().Is("native")) return Declaration::kNative;
  return std::nullopt;
}

Names::Names(Program& program, Tokens& tokens) : program_(program), tokens_(tokens) {
  classes_.emplace("Object", kObjectClass);
  program.classes.push_back({.name = "Object"});
  program.methods.emplace_back();
  std::size_t depth = 0;
  std::size_t class_depth = 0;  // How many of the open braces, from the outermost, are those of classes.
  bool in_class_heading = false;
  bool has_text = false;
  for (bool starts_statement = true; tokens.Peek().kind != Token::Kind::kFileEnd;) {
    const auto declaration = starts_statement && depth == class_depth ? DeclarationAt(tokens) : std::nullopt;
    if (declaration && (depth == 0 || AtNestedClass(tokens))) {
      Declare(*declaration);
      in_class_heading = declaration == Declaration::kClass;
      if (in_class_heading && depth == 0) class_positions_.push_back(tokens.position() + 1);
    }
    starts_statement = tokens.AtStatementEnd() || tokens.Peek().Is("{");
    const Token& token = tokens.Take();
    has_text |= token.kind == Token::Kind::kText;
    if (token.Is("{")) ++depth;
    if (token.Is("{") && std::exchange(in_class_heading, false)) class_depth = depth;
    if (token.Is("}") && depth > 0) class_depth = std::min(class_depth, --depth);
  }
  tokens.Seek(0);
  program.class_indices.insert(classes_.begin(), classes_.end());
  if (has_text && !FindClass("String")) program.string_class = AddImplicitClass("String");
}

bool AtNestedClass(const Tokens& tokens) {
  std::size_t ahead = 0;
  while (IsModifier(tokens.Peek(ahead)) || tokens.Peek(ahead).Is("static")) ++ahead;
  return (tokens.Peek(ahead).IsExactly("class") && tokens.Peek(ahead + 1).is_name()) || AtRecord(tokens, ahead);
}

void Names::Declare(Declaration declaration) {
  if (declaration == Declaration::kClass) {
    if (program_.classes.size() > kMaxClasses) tokens_.Fail(fmt::format("more than {} classes", kMaxClasses));
    bool loadable = false;
    while (!tokens_.Peek().Is("class") && !AtRecord(tokens_)) loadable |= tokens_.Take().Is("loadable");
    program_.classes.push_back({Enter(classes_, "class", program_.classes.size()), tokens_.line(), loadable});
  } else if (declaration == Declaration::kMethod) {
    program_.methods.push_back({Enter(methods_, "method", program_.methods.size())});
  } else if (declaration == Declaration::kNative) {
    program_.natives.push_back(Enter(natives_, "native handle", program_.natives.size()));
  }
}

std::string Names::Enter(Table& table, std::string_view what, std::size_t index) {
  const std::string_view name = tokens_.Peek(1).text;
  if (!table.emplace(name, index).second) tokens_.Fail(fmt::format("{} '{}' is already declared", what, name));
  return std::string(name);
}

std::vector<std::string_view> Names::NamesIn(const Table& table) {
  std::vector<std::string_view> names;
  names.reserve(table.size());
  for (const auto& entry : table) names.push_back(entry.first);
  return names;
}

std::optional<std::uint32_t> Names::Find(const Table& table, std::string_view name) {
  const auto entry = table.find(name);
  return entry == table.end() ? std::nullopt : std::optional(entry->second);
}

TextIndex Names::Intern(std::string_view text) {
  const auto [entry, is_new] = texts_.try_emplace(std::string(text), texts_.size());
  if (is_new) program_.texts.push_back(entry->first);
  return entry->second;
}

// Takes `a.b.C<D>`, and returns C.
std::string_view Names::TakeClassName() {
  std::string_view name = tokens_.ExpectName("a class");
  while (tokens_.Accept(".")) name = tokens_.ExpectName("a class");
  if (tokens_.Peek().Is("<")) tokens_.SkipBracketed("<", ">");
  return name;
}

std::optional<ClassIndex> Names::FindDeclared(std::string_view name) const {
  const std::optional index = FindClass(name);
  return !index && EqualIgnoringCase(name, "Object") ? kObjectClass : index;
}

void Names::FailUnknownClass(std::uint32_t line, std::string_view name) const {
  const std::string hint = HintAtCase(name, NamesIn(classes_), "; declare it, or use Object");
  tokens_.Fail(line, fmt::format("unknown class '{}'{}", name, hint));
}

// An undeclared name is more likely a typing mistake if it is in lower case, or differs from a class's only in case.
void Names::RequireJavaClassName(std::uint32_t line, std::string_view name) {
  if (!undeclared_types_.insert(name).second) return;
  if (undeclared_types_.size() > kMaxUndeclaredTypes) {
    tokens_.Fail(line, fmt::format("more than {} undeclared classes", kMaxUndeclaredTypes));
  }
  if (!IsCapitalised(name) || !HintAtCase(name, NamesIn(classes_), "").empty()) FailUnknownClass(line, name);
}

ClassIndex Names::AddImplicitClass(std::string_view name) {
  const auto [entry, is_new] = implicit_classes_.try_emplace(name, program_.classes.size());
  if (!is_new) return entry->second;
  ClassDeclaration added = {.name = std::string(name), .origin = ClassDeclaration::Origin::kLibrary};
  const auto add_field = [&](std::string_view field, Type type) {
    added.fields.push_back({Intern(field), type, tokens_.line(), /*constant=*/true});
  };
  if (const std::optional boxed = FindBoxed(name)) {
    add_field("value", {.storage = *boxed});
  } else if (name == "String") {
    add_field("value", {.element = FieldType::kByte});
    add_field("hash", {.storage = FieldType::kInt});
    add_field("coder", {.storage = FieldType::kByte});
    add_field("hashIsZero", {.storage = FieldType::kBoolean});
  } else {
    added.origin = ClassDeclaration::Origin::kStandIn;
    program_.notes.push_back(
        {tokens_.line(), fmt::format("{} is not declared, so its instances have no fields", name)});
  }
  program_.classes.push_back(std::move(added));
  program_.class_indices.emplace(name, entry->second);
  return entry->second;
}

ClassIndex Names::ExpectClass() {
  const std::uint32_t line = tokens_.line();
  const std::string_view name = TakeClassName();
  const std::optional index = FindDeclared(name);
  if (!index) FailUnknownClass(line, name);
  return *index;
}

ClassIndex Names::ExpectClassToCreate(bool pasted) {
  const std::uint32_t line = tokens_.line();
  pasted |= tokens_.Peek(1).Is("<");
  const std::string_view name = TakeClassName();
  if (const std::optional index = FindDeclared(name)) return *index;
  if (!pasted && !undeclared_types_.contains(name) && name != "String" && !FindBoxed(name))
    FailUnknownClass(line, name);
  RequireJavaClassName(line, name);
  return AddImplicitClass(name);
}

MethodIndex Names::ExpectMethod() {
  const std::string_view name = tokens_.ExpectName("a method");
  if (const std::optional index = Find(methods_, name)) return *index;
  tokens_.Fail(fmt::format("unknown method '{}'{}", name, HintAtCase(name, NamesIn(methods_), "")));
}

Type Names::ExpectType() {
  if (!tokens_.Peek().is_name()) tokens_.FailExpecting("a type");
  // `Long id` is Java's box. Before brackets the word is the keyword `long` in another letter case.
  const bool box = FindBoxed(tokens_.Peek().text) && !tokens_.Peek(1).Is("[");
  if (const std::optional primitive = PrimitiveNamed(tokens_.Peek()); primitive && !box) {
    tokens_.Take();
    return WithDimensions({.storage = *primitive, .spelling = Intern(NameOf(*primitive))});
  }
  const std::size_t start = tokens_.position();
  const std::uint32_t line = tokens_.line();
  const std::string_view name = TakeClassName();
  const std::optional declared = FindDeclared(name);
  if (!declared) RequireJavaClassName(line, name);
  Type type = {.instance_of = declared.value_or(kObjectClass), .spelling = Intern(tokens_.SpellingSince(start))};
  if (!declared && FindBoxed(name)) type.box = AddImplicitClass(name);
  // By Java's convention, an undeclared name of one letter is a type variable.
  if (!declared && name.size() == 1 && !FindClass("Integer")) {
    type.box = AddImplicitClass("Integer");
    type.is_type_variable = true;
  }
  return WithDimensions(type);
}

Type Names::WithDimensions(Type type) {
  for (std::size_t dimensions = 1; tokens_.Peek().Is("[") && tokens_.Peek(1).Is("]"); ++dimensions) {
    if (dimensions > kMaxNesting) tokens_.Fail(fmt::format("more than {} dimensions", kMaxNesting));
    tokens_.Seek(tokens_.position() + 2);
    type = {.element = type.storage, .spelling = Intern(program_.texts[type.spelling] + "[]")};
  }
  return type;
}

bool IsModifier(const Token& token) {
  constexpr std::array kModifiers = {"public", "protected", "private", "abstract", "final", "volatile", "transient"};
  return std::ranges::any_of(kModifiers, [&](const char* modifier) { return token.Is(modifier); }) ||
         token.IsExactly("synchronized") || token.IsExactly("strictfp");
}

}  // namespace heaphammer::scenario
