// The names that hold throughout a file, wherever it declares them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "workloads/scenario/lexer.h"
#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

// "; did you mean 'x'?" if one of `known` differs from `name` only in letter case, or else `otherwise`.
std::string HintAtCase(std::string_view name, const std::vector<std::string_view>& known, std::string_view otherwise);

std::optional<FieldType> FindPrimitive(std::string_view name);

// Java's modifiers that have no bearing on memory. They are skipped, so that declarations can be pasted.
bool IsModifier(const Token& token);

enum class Declaration { kFlags, kClass, kMethod, kNative };

// What the statement at the tokens' position declares, if anything.
std::optional<Declaration> DeclarationAt(const Tokens& tokens);

class Names {
 public:
  // Enters each class, method and native handle into `program`, by name alone. It leaves the tokens at the start.
  Names(Program& program, Tokens& tokens);

  Program& program() { return program_; }

  TextIndex Intern(std::string_view text);

  std::optional<ClassIndex> FindClass(std::string_view name) const { return Find(classes_, name); }
  std::optional<std::uint32_t> FindNative(std::string_view name) const { return Find(natives_, name); }

  bool IsMethod(std::string_view name) const { return methods_.contains(name); }

  // These take a name from the tokens.
  ClassIndex ExpectClass();
  MethodIndex ExpectMethod();
  Type ExpectBaseType();

  // Takes any pairs of empty brackets.
  Type WithDimensions(Type type);

 private:
  using Table = std::unordered_map<std::string_view, std::uint32_t>;

  static std::vector<std::string_view> NamesIn(const Table& table);
  static std::optional<std::uint32_t> Find(const Table& table, std::string_view name);
  std::string Enter(Table& table, std::string_view what, std::size_t index);
  void Declare(Declaration declaration);

  Program& program_;
  Tokens& tokens_;
  Table classes_;
  Table methods_;
  Table natives_;
  std::unordered_map<std::string, TextIndex> texts_;
};

}  // namespace heaphammer::scenario
