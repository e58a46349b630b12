#include "workloads/scenario/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "workloads/scenario/limits.h"

namespace heaphammer::scenario {

std::optional<FieldType> FindPrimitive(std::string_view name) {
  for (std::size_t index = 0; index < static_cast<std::size_t>(FieldType::kReference); ++index) {
    if (EqualIgnoringCase(name, kStorageNames[index])) return static_cast<FieldType>(index);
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
  while (IsModifier(tokens.Peek(ahead)) || tokens.Peek(ahead).Is("loadable")) ++ahead;
  if (tokens.Peek(ahead).Is("class") && tokens.Peek(ahead + 1).is_name()) return Declaration::kClass;
  if (!tokens.Peek(1).is_name()) return std::nullopt;
  if (tokens.Peek().Is("method")) return Declaration::kMethod;
  if (tokens.Peek().Is("native")) return Declaration::kNative;
  return std::nullopt;
}

Names::Names(Program& program, Tokens& tokens) : program_(program), tokens_(tokens) {
  classes_.emplace("Object", kObjectClass);
  program.classes.push_back({.name = "Object"});
  program.methods.emplace_back();
  int depth = 0;
  for (bool starts_statement = true; tokens.Peek().kind != Token::Kind::kFileEnd;) {
    if (const auto declaration = starts_statement && depth == 0 ? DeclarationAt(tokens) : std::nullopt) {
      Declare(*declaration);
    }
    starts_statement = tokens.AtStatementEnd();
    const Token& token = tokens.Take();
    depth += token.Is("{") - token.Is("}");
  }
  tokens.Seek(0);
  program.class_indices.insert(classes_.begin(), classes_.end());
}

void Names::Declare(Declaration declaration) {
  if (declaration == Declaration::kClass) {
    if (program_.classes.size() > kMaxClasses) tokens_.Fail(fmt::format("more than {} classes", kMaxClasses));
    bool loadable = false;
    while (!tokens_.Peek().Is("class")) loadable |= tokens_.Take().Is("loadable");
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

ClassIndex Names::ExpectClass() {
  const std::uint32_t line = tokens_.line();
  const std::string_view name = tokens_.ExpectName("a class");
  if (const std::optional index = FindClass(name)) return *index;
  if (EqualIgnoringCase(name, "Object")) return kObjectClass;
  const std::string hint = HintAtCase(name, NamesIn(classes_), "; declare it, or use Object");
  tokens_.Fail(line, fmt::format("unknown class '{}'{}", name, hint));
}

MethodIndex Names::ExpectMethod() {
  const std::string_view name = tokens_.ExpectName("a method");
  if (const std::optional index = Find(methods_, name)) return *index;
  tokens_.Fail(fmt::format("unknown method '{}'{}", name, HintAtCase(name, NamesIn(methods_), "")));
}

Type Names::ExpectBaseType() {
  if (!tokens_.Peek().is_name()) tokens_.FailExpecting("a type");
  const std::optional primitive = FindPrimitive(tokens_.Peek().text);
  if (primitive && !FindClass(tokens_.Peek().text)) {
    tokens_.Take();
    return {.storage = *primitive, .spelling = Intern(NameOf(*primitive))};
  }
  const ClassIndex index = ExpectClass();
  return {.instance_of = index, .spelling = Intern(program_.classes[index].name)};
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
  return std::ranges::any_of(kModifiers, [&](const char* modifier) { return token.Is(modifier); });
}

}  // namespace heaphammer::scenario
