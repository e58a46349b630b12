#include "workloads/scenario/statements.h"

#include <fmt/core.h>

#include "allocators/heap/events.h"

namespace heaphammer::scenario {

bool StatementParser::AtAnotherStatement() {
  while (tokens_.Peek().kind == Token::Kind::kLineEnd || tokens_.Peek().Is(";")) tokens_.Take();
  code_.set_line(tokens_.line());
  return !tokens_.AtStatementEnd();
}

void StatementParser::ParseBraced(const std::function<void()>& parse_one) {
  const Tokens::Nesting nesting(tokens_);
  const std::uint32_t line = tokens_.line();
  tokens_.SkipLineEnds();
  tokens_.Expect("{");
  while (AtAnotherStatement()) parse_one();
  if (!tokens_.Accept("}")) tokens_.Fail(line, "this block has no closing '}'");
  code_.set_line(line);
}

void StatementParser::ParseBlock() {
  ParseBraced([this] { ParseStatement(); });
}

void StatementParser::ParseStatement() {
  const Token& first = tokens_.Peek();
  const Token& second = tokens_.Peek(1);
  if (second.Is("=") || second.Is(".") || second.Is("[") || (second.Is("(") && names_.IsMethod(first.text))) {
    ParseAssignmentOrCall();
  } else if (tokens_.Accept("repeat")) {
    return ParseRepeat();
  } else if (tokens_.Accept("while")) {
    return ParseWhile();
  } else if (tokens_.Accept("if")) {
    return ParseIf();
  } else if (!ParseCommandOnObject() && !ParseOtherCommand()) {
    if (DeclarationAt(tokens_))
      tokens_.Fail(fmt::format("'{}' belongs at the top level, outside any block", first.text));
    if (first.Is("flags")) tokens_.Fail("each flag starts with '-', as in: flags -Xmx200m");
    if (first.is_name() && second.Is("(")) names_.ExpectMethod();
    tokens_.FailExpecting("a statement, such as 'x = new Node', 'gc minor' or 'probe x'");
  }
  if (!tokens_.AtStatementEnd()) tokens_.FailExpecting("the end of the statement");
}

void StatementParser::ParseAssignmentOrCall() {
  const Place place = expressions_.ParsePlace();
  if (place.kind == Place::Kind::kValue && tokens_.AtStatementEnd()) return code_.Release(place.holder);
  tokens_.Expect("=");
  expressions_.Write(place, expressions_.Parse());
}

bool StatementParser::ParseCommandOnObject() {
  struct Command {
    std::string_view word;
    Op op;
    MonitorAction action{};
  };
  static constexpr Command kCommands[] = {
      {"probe", Op::kProbe},
      {"why", Op::kWhy},
      {"header", Op::kHeader},
      {"hash", Op::kHash},
      {"lock", Op::kMonitor, MonitorAction::kLock},
      {"unlock", Op::kMonitor, MonitorAction::kUnlock},
      {"wait", Op::kMonitor, MonitorAction::kWait},
      {"notify", Op::kMonitor, MonitorAction::kNotify},
      {"notifyAll", Op::kMonitor, MonitorAction::kNotifyAll},
  };
  for (const Command& command : kCommands) {
    if (!tokens_.Accept(command.word)) continue;
    Instruction instruction = {.op = command.op, .index = static_cast<std::uint32_t>(command.action)};
    const Operand subject = expressions_.ParseSubjectOf(instruction);
    const bool timed = command.action == MonitorAction::kWait && tokens_.Accept(",");
    if (command.op == Op::kHash) {
      code_.Release(code_.Compute(instruction, subject));
    } else {
      code_.Emit(instruction, subject, timed ? expressions_.Parse() : Operand{});
    }
    return true;
  }
  return false;
}

bool StatementParser::ParseOtherCommand() {
  if (tokens_.Accept("gc")) {
    if (!tokens_.Peek().Is("minor") && !tokens_.Peek().Is("full")) tokens_.FailExpecting("'minor' or 'full'");
    const CollectionKind kind = tokens_.Take().Is("full") ? CollectionKind::kFull : CollectionKind::kMinor;
    code_.Emit({.op = Op::kCollect, .index = static_cast<std::uint32_t>(kind)});
  } else if (tokens_.Accept("histogram")) {
    code_.Emit({.op = Op::kHistogram});
  } else if (tokens_.Accept("print")) {
    code_.Emit({.op = Op::kPrint}, expressions_.ParseList());
  } else if (tokens_.Accept("return")) {
    code_.Emit({.op = Op::kReturn}, tokens_.AtStatementEnd() ? Operand{} : expressions_.Parse());
  } else {
    return false;
  }
  return true;
}

void StatementParser::ParseRepeat() {
  const Register rounds = code_.TakeTemporary();
  const Register done = code_.TakeTemporary();
  code_.Assign(rounds, expressions_.Parse());
  code_.Assign(done, code_.Constant(Value::Of(0)));
  Register counter = kNone;
  if (tokens_.Accept("as")) {
    if (names_.FindNative(tokens_.Peek().text)) tokens_.Fail("a native handle cannot count a loop's rounds");
    counter = code_.WriteVariable(tokens_.ExpectName("a variable"));
  }
  const std::size_t to_test = code_.Jump(Op::kJump);
  const std::uint32_t body = code_.Label();
  ParseBlock();
  code_.Land(to_test);
  code_.Emit({.op = Op::kRepeat, .to = counter, .index = body}, {rounds}, {done});
}

void StatementParser::ParseWhile() {
  const std::uint32_t test = code_.Label();
  const std::size_t exit = code_.Jump(Op::kJumpUnless, expressions_.Parse());
  ParseBlock();
  code_.Emit({.op = Op::kJump, .index = test});
  code_.Land(exit);
}

void StatementParser::ParseIf() {
  std::vector<std::size_t> exits;
  for (;;) {
    code_.set_line(tokens_.line());
    const std::size_t skip = code_.Jump(Op::kJumpUnless, expressions_.Parse());
    ParseBlock();
    tokens_.SkipLineEnds();
    const bool has_else = !tokens_.Peek(1).Is("=") && tokens_.Accept("else");
    if (has_else) exits.push_back(code_.Jump(Op::kJump));
    code_.Land(skip);
    if (has_else && tokens_.Accept("if")) continue;
    if (has_else) ParseBlock();
    break;
  }
  for (const std::size_t exit : exits) code_.Land(exit);
}

}  // namespace heaphammer::scenario
