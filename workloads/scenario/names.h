// The names that hold throughout a file, wherever it declares them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "workloads/scenario/lexer.h"
#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

// "; did you mean 'x'?" if one of `known` differs from `name` only in letter case, or else `otherwise`.
std::string HintAtCase(std::string_view name, const std::vector<std::string_view>& known, std::string_view otherwise);

// As the name of a Java class is.
bool IsCapitalised(std::string_view name);

// Java's modifiers that have no bearing on memory. They are skipped, so that declarations can be pasted.
bool IsModifier(const Token& token);

enum class Declaration {
  kFlags,
  kClass,
  kMethod,
  kNative,
  kImport,    // Or `package`. It is skipped.
  kOtherType  // An interface or an enum. It is skipped, so its name stays undeclared.
};

// What the statement at the tokens' position declares, if anything.
std::optional<Declaration> DeclarationAt(const Tokens& tokens);

// Whether the member at the tokens' position is a class or a record.
bool AtNestedClass(const Tokens& tokens);

class Names {
 public:
  // Enters each class, method and native handle into `program`, by name alone. It leaves the tokens at the start.
  Names(Program& program, Tokens& tokens);

  Program& program() { return program_; }

  TextIndex Intern(std::string_view text);

  std::optional<ClassIndex> FindClass(std::string_view name) const { return Find(classes_, name); }
  std::optional<std::uint32_t> FindNative(std::string_view name) const { return Find(natives_, name); }

  bool IsMethod(std::string_view name) const { return methods_.contains(name); }

  // Where each class's name stands among the tokens, for those that are not nested.
  const std::vector<std::size_t>& class_positions() const { return class_positions_; }

  // These take a name from the tokens. A class may be written with its package and its type arguments.
  ClassIndex ExpectClass();
  MethodIndex ExpectMethod();

  // The type of a variable, a field or an element, with its brackets. A class that the file does not declare is taken
  // for Object.
  Type ExpectType();

  // A class after `new`. One that the file does not declare gets a stand-in, if it is `pasted` or names a type above.
  ClassIndex ExpectClassToCreate(bool pasted);

  // Null if the name is not one of Java's eight primitives, or is a class's.
  std::optional<FieldType> PrimitiveNamed(const Token& token) const;

  // Takes any pairs of empty brackets.
  Type WithDimensions(Type type);

 private:
  using Table = std::unordered_map<std::string_view, std::uint32_t>;

  static std::vector<std::string_view> NamesIn(const Table& table);
  static std::optional<std::uint32_t> Find(const Table& table, std::string_view name);
  std::string Enter(Table& table, std::string_view what, std::size_t index);
  void Declare(Declaration declaration);
  std::string_view TakeClassName();
  std::optional<ClassIndex> FindDeclared(std::string_view name) const;
  [[noreturn]] void FailUnknownClass(std::uint32_t line, std::string_view name) const;
  void RequireJavaClassName(std::uint32_t line, std::string_view name);
  ClassIndex AddImplicitClass(std::string_view name);

  Program& program_;
  Tokens& tokens_;
  Table classes_;
  Table methods_;
  Table natives_;
  Table implicit_classes_;
  std::unordered_set<std::string_view> undeclared_types_;
  std::vector<std::size_t> class_positions_;
  std::unordered_map<std::string, TextIndex> texts_;
};

}  // namespace heaphammer::scenario
