#include "workloads/scenario/statements.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "allocators/heap/events.h"
#include "workloads/scenario/limits.h"

namespace heaphammer::scenario {

bool StatementParser::AtAnotherStatement() {
  while (tokens_.Peek().kind == Token::Kind::kLineEnd || tokens_.Peek().Is(";")) tokens_.Take();
  code_.set_line(tokens_.line());
  return !tokens_.AtStatementEnd();
}

std::uint32_t StatementParser::OpenBlock() {
  const std::uint32_t line = tokens_.line();
  tokens_.SkipLineEnds();
  tokens_.Expect("{");
  return line;
}

void StatementParser::FinishBlock(std::uint32_t line) {
  const Tokens::Nesting nesting(tokens_);
  while (AtAnotherStatement()) ParseStatement();
  if (!tokens_.Accept("}")) tokens_.Fail(line, "this block has no closing '}'");
  code_.set_line(line);
}

void StatementParser::ParseBlock() { FinishBlock(OpenBlock()); }

void StatementParser::ParseStatement() {
  const Token& first = tokens_.Peek();
  const Token& second = tokens_.Peek(1);
  const bool updates = (second.kind == Token::Kind::kSymbol && tokens_.Peek(2).Is("=")) ||
                       (expressions_.AtIncrement(1) && tokens_.AtStatementEnd(3));
  if (ParseJavaVariables() || ParseSystemCall()) {
    // Nothing is left to read.
  } else if (second.Is("=") || second.Is(".") || second.Is("[") || updates ||
             (second.Is("(") && names_.IsMethod(first.text))) {
    ParseAssignmentOrCall();
  } else if (first.Is("new") || expressions_.AtIncrement()) {
    code_.Release(expressions_.Parse());
  } else if (first.Is("thread") && second.is_name()) {
    return ParseThread();
  } else if (first.IsExactly("synchronized") && second.Is("(")) {
    return ParseSynchronized();
  } else if (first.IsExactly("throw")) {
    ParseThrow();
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
    if (first.IsExactly("for") || first.IsExactly("try") || first.IsExactly("switch")) {
      tokens_.Fail(fmt::format("a scenario has no '{}'; it has repeat, while and if", first.text));
    }
    if (first.is_name() && second.Is("(")) expressions_.Parse();
    tokens_.FailExpecting("a statement, such as 'x = new Node', 'gc minor' or 'probe x'");
  }
  if (!tokens_.AtStatementEnd()) tokens_.FailExpecting("the end of the statement");
}

void StatementParser::ParseAssignmentOrCall() {
  const Place place = expressions_.ParsePlace();
  if (place.kind == Place::Kind::kValue && tokens_.AtStatementEnd()) return code_.Release(place.holder);
  if (const std::optional former = expressions_.ParseUpdate(place)) return code_.Release(*former);
  tokens_.Expect("=");
  expressions_.Write(place, expressions_.Parse());
}

// `Point p = ..`, `long n = ..` and `byte[] a, b;`. A primitive type converts the first value, and means nothing after
// that.
bool StatementParser::ParseJavaVariables() {
  const std::size_t start = tokens_.Peek().IsExactly("final") ? 1 : 0;
  const std::optional after = tokens_.AfterType(start);
  if (!after || !tokens_.Peek(*after).is_name()) return false;
  const Token& first = tokens_.Peek(start);
  const Token& third = tokens_.Peek(*after + 1);
  const bool inferred = first.IsExactly("var");
  const bool surely_type =
      names_.PrimitiveNamed(first) || names_.FindClass(first.text) || first.IsExactly("String") || *after > start + 1;
  // Without a value, `Probe x;` looks the same.
  if (third.Is("=") ? !(surely_type || inferred || IsCapitalised(first.text))
                    : !(surely_type && (third.Is(";") || third.Is(","))))
    return false;
  tokens_.Seek(tokens_.position() + start + inferred);
  const Type type = inferred ? Type{} : names_.ExpectType();
  do {
    const std::string_view name = tokens_.ExpectName("a variable");
    const Operand value =
        tokens_.Accept("=") ? expressions_.ParseInitialValue(type) : code_.Constant(ZeroOf(type.storage));
    expressions_.Write({.kind = names_.FindNative(name) ? Place::Kind::kNative : Place::Kind::kVariable, .name = name},
                       type.is_reference() ? value : code_.Convert(type, value));
  } while (tokens_.Accept(","));
  return true;
}

// Only the exception's class is read, since the run ends there.
void StatementParser::ParseThrow() {
  tokens_.Take();
  tokens_.Expect("new");
  code_.Emit({.op = Op::kThrow, .index = names_.Intern(tokens_.ExpectName("an exception's class"))});
  tokens_.SkipBracketed("(", ")");
}

void StatementParser::ParseSynchronized() {
  tokens_.Take();
  tokens_.Expect("(");
  Instruction instruction = {.op = Op::kMonitor, .index = static_cast<std::uint32_t>(MonitorAction::kLock)};
  const Operand object = code_.Compute({.op = Op::kMove}, expressions_.ParseSubjectOf(instruction));
  tokens_.Expect(")");
  code_.Emit(instruction, object.Borrowed());
  const bool was_synchronized = std::exchange(in_synchronized_, true);
  ParseBlock();
  in_synchronized_ = was_synchronized;
  instruction.index = static_cast<std::uint32_t>(MonitorAction::kUnlock);
  code_.Emit(instruction, object);
}

// System.gc() and System.out.println(..).
bool StatementParser::ParseSystemCall() {
  const auto accept = [&](std::initializer_list<std::string_view> words) {
    std::size_t ahead = 0;
    if (!std::ranges::all_of(words, [&](auto word) { return tokens_.Peek(ahead++).text == word; })) return false;
    tokens_.Seek(tokens_.position() + ahead);
    return true;
  };
  if (accept({"System", ".", "gc", "(", ")"})) {
    code_.Emit({.op = Op::kCollect, .index = static_cast<std::uint32_t>(CollectionKind::kFull)});
  } else if (accept({"System", ".", "out", ".", "println"})) {
    code_.Emit({.op = Op::kPrint}, expressions_.ParseArguments());
  } else {
    return false;
  }
  return true;
}

void StatementParser::ParseThread() {
  if (!code_.is_top_level() || in_thread_)
    tokens_.Fail("a thread's block belongs outside methods, classes and other threads' blocks");
  tokens_.Take();
  const std::string_view name = tokens_.Take().text;
  std::vector<std::string>& threads = names_.program().threads;
  const auto index = static_cast<std::uint32_t>(std::ranges::find(threads, name) - threads.begin());
  if (index == 0) tokens_.Fail("'main' is the thread that runs the top level, and needs no block");
  if (index == kMaxThreads) tokens_.Fail(fmt::format("more than {} threads", kMaxThreads));
  if (index == threads.size()) threads.emplace_back(name);
  code_.Emit({.op = Op::kThread, .index = index});
  const std::size_t skip = code_.Jump(Op::kJump);
  in_thread_ = true;
  ParseBlock();
  in_thread_ = false;
  code_.Emit({.op = Op::kReturn});
  code_.Land(skip);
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
    if (in_synchronized_) tokens_.Fail("a return would leave the synchronized block locked; use lock and unlock");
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

// Java's `(C) statement` is told from a condition that only starts with a parenthesis by the name that follows it.
std::size_t StatementParser::ParseConditionAndBody() {
  const std::size_t start = tokens_.position();
  bool braceless = tokens_.Peek().Is("(");
  if (braceless) {
    tokens_.SkipBracketed("(", ")");
    tokens_.SkipLineEnds();
    braceless = tokens_.Peek().is_name();
    tokens_.Seek(start + braceless);
  }
  const std::size_t skip = code_.Jump(Op::kJumpUnless, expressions_.Parse());
  if (braceless) {
    tokens_.Expect(")");
    ParseBody();
  } else {
    ParseBlock();
  }
  return skip;
}

void StatementParser::ParseBody() {
  tokens_.SkipLineEnds();
  if (!tokens_.Peek().is_name()) return ParseBlock();
  const Tokens::Nesting nesting(tokens_);
  code_.set_line(tokens_.line());
  ParseStatement();
  tokens_.Accept(";");
}

void StatementParser::ParseWhile() {
  const std::uint32_t test = code_.Label();
  const std::size_t exit = ParseConditionAndBody();
  code_.Emit({.op = Op::kJump, .index = test});
  code_.Land(exit);
}

void StatementParser::ParseIf() {
  std::vector<std::size_t> exits;
  for (;;) {
    code_.set_line(tokens_.line());
    const std::size_t skip = ParseConditionAndBody();
    tokens_.SkipLineEnds();
    const bool has_else = !tokens_.Peek(1).Is("=") && tokens_.Accept("else");
    if (has_else) exits.push_back(code_.Jump(Op::kJump));
    code_.Land(skip);
    if (has_else && tokens_.Accept("if")) continue;
    if (has_else) ParseBody();
    break;
  }
  for (const std::size_t exit : exits) code_.Land(exit);
}

}  // namespace heaphammer::scenario
