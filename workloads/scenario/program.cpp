#include "workloads/scenario/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "workloads/scenario/checker.h"
#include "workloads/scenario/class_code.h"
#include "workloads/scenario/declarations.h"
#include "workloads/scenario/error.h"
#include "workloads/scenario/limits.h"

namespace heaphammer::scenario {

std::vector<ClassIndex> Program::AncestryOf(ClassIndex index) const {
  std::vector ancestry = {index};
  while (const std::optional super = classes[ancestry.back()].super) ancestry.push_back(*super);
  std::ranges::reverse(ancestry);
  return ancestry;
}

bool Program::HasClassState() const {
  return std::ranges::any_of(classes,
                             [](const auto& declared) { return declared.initializer || !declared.statics.empty(); });
}

const Instruction* Program::Find(std::initializer_list<Op> ops) const {
  for (const Method& method : methods) {
    const auto found = std::ranges::find_first_of(method.code, ops, {}, &Instruction::op);
    if (found != method.code.end()) return &*found;
  }
  return nullptr;
}

std::string Spell(const Program& program, Value value) {
  if (value.is_integer()) return std::to_string(value.bits());
  if (value.is_number()) return fmt::format("{}", value.real());
  return value.kind() == Value::Kind::kText ? program.texts[value.bits()] : "null";
}

Program Compile(const std::string& file, std::string_view source, ClassCode class_code) {
  if (source.size() > kMaxFileBytes) {
    throw std::invalid_argument(fmt::format("{}: a scenario may be at most {} MiB", file, kMaxFileBytes / kMiB));
  }
  Program program = {.file = file};
  Tokens tokens(file, source);
  if (tokens.Peek().kind == Token::Kind::kFileEnd) tokens.Fail("the file has no statement or declaration");
  Names names(program, tokens);
  ClassOutlines outlines = ReadClasses(tokens, names);
  CheckClasses(program);
  DeclareConstructors(program, outlines);
  if (class_code == ClassCode::kCompile) CompileClassCode(tokens, names, outlines);
  ParseFile(tokens, names);
  CheckInstructions(program);
  program.arrays = FindWrittenArrays(tokens, names);
  return program;
}

std::optional<WrittenArray> ReadArray(const std::string& text) {
  const std::string source = "new " + text;
  try {
    Program program;
    Tokens tokens("", source);
    const bool whole = tokens.Peek(5).kind == Token::Kind::kLineEnd && tokens.Peek(6).kind == Token::Kind::kFileEnd;
    const std::vector arrays = FindWrittenArrays(tokens, Names(program, tokens));
    if (!whole || arrays.empty()) return std::nullopt;
    const WrittenArray& array = arrays.front();
    if (array.element == FieldType::kReference && !IsCapitalised(array.element_name)) return std::nullopt;
    return array;
  } catch (const ScenarioError&) {
    return std::nullopt;
  }
}

Program Load(const std::string& path, ClassCode class_code) {
  std::ifstream file(path, std::ios::binary);
  std::string source;
  std::array<char, 64 * kKiB> piece;
  while (file && source.size() <= kMaxFileBytes)
    source.append(piece.data(), file.read(piece.data(), piece.size()).gcount());
  if (!file && !file.eof()) throw std::invalid_argument(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  return Compile(path, source, class_code);
}

}  // namespace heaphammer::scenario
