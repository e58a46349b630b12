#pragma once

#include <functional>

#include "workloads/scenario/expressions.h"

namespace heaphammer::scenario {

// Reads the statements of one method.
class StatementParser {
 public:
  StatementParser(Tokens& tokens, Names& names, std::string method)
      : tokens_(tokens), names_(names), code_(names, tokens, std::move(method)), expressions_(tokens, names, code_) {}

  MethodBuilder& code() { return code_; }
  ExpressionParser& expressions() { return expressions_; }

  // Skips what separates statements. False at a closing brace or the end of the file.
  bool AtAnotherStatement();

  void ParseStatement();
  void ParseBlock();

  // Calls `parse_one` at each statement or member between a pair of braces.
  void ParseBraced(const std::function<void()>& parse_one);

 private:
  void ParseAssignmentOrCall();
  bool ParseCommandOnObject();
  bool ParseOtherCommand();
  void ParseRepeat();
  void ParseWhile();
  void ParseIf();

  Tokens& tokens_;
  Names& names_;
  MethodBuilder code_;
  ExpressionParser expressions_;
};

}  // namespace heaphammer::scenario
