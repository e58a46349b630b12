#pragma once

#include "workloads/scenario/expressions.h"

namespace heaphammer::scenario {

// Reads the statements of one method.
class StatementParser {
 public:
  StatementParser(Tokens& tokens, Names& names, std::string method, std::optional<ClassScope> scope = {})
      : tokens_(tokens),
        names_(names),
        code_(names, tokens, std::move(method)),
        expressions_(tokens, names, code_, scope) {}

  MethodBuilder& code() { return code_; }
  ExpressionParser& expressions() { return expressions_; }

  // Skips what separates statements. False at a closing brace or the end of the file.
  bool AtAnotherStatement();

  void ParseStatement();
  void ParseBlock();

  // A block in two parts, for a caller that reads its first statement itself. OpenBlock returns the block's line.
  std::uint32_t OpenBlock();
  void FinishBlock(std::uint32_t line);

 private:
  void ParseAssignmentOrCall();
  bool ParseCommandOnObject();
  bool ParseOtherCommand();
  void ParseRepeat();
  void ParseWhile();
  void ParseIf();
  void ParseThread();
  void ParseThrow();
  void ParseSynchronized();
  std::size_t ParseConditionAndBody();  // Returns the jump that is taken if the condition fails.
  void ParseBody();                     // A block, or one statement.
  bool ParseJavaVariables();
  bool ParseSystemCall();

  Tokens& tokens_;
  Names& names_;
  MethodBuilder code_;
  ExpressionParser expressions_;
  bool in_thread_ = false;
  bool in_synchronized_ = false;
};

}  // namespace heaphammer::scenario
