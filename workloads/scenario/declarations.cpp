#include "workloads/scenario/declarations.h"

#include "workloads/scenario/class_reader.h"
#include "workloads/scenario/literals.h"
#include "workloads/scenario/statements.h"

namespace heaphammer::scenario {
namespace {

void ParseMethod(Tokens& tokens, Names& names) {
  Method& method = names.program().methods[names.ExpectMethod()];
  StatementParser body(tokens, names, method.name);
  tokens.Expect("(");
  if (!tokens.Accept(")")) {
    do {
      body.code().AddParameter(tokens.ExpectName("a parameter's name"));
    } while (tokens.Accept(","));
    if (tokens.Peek().is_name()) tokens.Fail("a parameter has a name and no type");
    tokens.Expect(")");
  }
  body.ParseBlock();
  method = body.code().Finish();
}

}  // namespace

void ParseFile(Tokens& tokens, Names& names) {
  tokens.Seek(0);
  StatementParser top_level(tokens, names, "");
  while (top_level.AtAnotherStatement()) {
    const std::optional declaration = DeclarationAt(tokens);
    if (declaration == Declaration::kFlags) {
      for (tokens.Take(); tokens.Peek().kind == Token::Kind::kFlag; tokens.Take()) {
        names.program().flags.push_back({std::string(tokens.Peek().text), tokens.line()});
      }
    } else if (declaration == Declaration::kClass || declaration == Declaration::kOtherType) {
      SkipToEndOfBraces(tokens);
    } else if (declaration == Declaration::kImport) {
      while (!tokens.AtStatementEnd()) tokens.Take();
    } else if (declaration == Declaration::kMethod) {
      tokens.Take();
      ParseMethod(tokens, names);
    } else {
      if (declaration == Declaration::kNative) tokens.Take();
      top_level.ParseStatement();
    }
  }
  if (tokens.Peek().Is("}")) tokens.Fail("this '}' closes nothing");
  Program& program = names.program();
  const Method& method = program.methods[kTopLevel] = top_level.code().Finish();
  for (Register where = 0; where < method.registers.size(); ++where) {
    if (method.registers[where] != kNone) program.results.push_back(where);
  }
}

std::vector<WrittenArray> FindWrittenArrays(Tokens& tokens, const Names& names) {
  std::vector<WrittenArray> arrays;
  for (tokens.Seek(0); tokens.Peek().kind != Token::Kind::kFileEnd;) {
    if (!tokens.Take().Is("new") || !tokens.Peek().is_name() || !tokens.Peek(1).Is("[") ||
        tokens.Peek(2).kind != Token::Kind::kNumber || !tokens.Peek(3).Is("]") || tokens.Peek(4).Is("[")) {
      continue;
    }
    const Token& type = tokens.Take();
    const std::optional primitive = names.PrimitiveNamed(type);
    tokens.Take();
    const Value length = ParseNumber(tokens);
    if (!length.is_integer() || length.bits() < 0 || length.bits() > UINT32_MAX) continue;
    arrays.push_back({std::string(primitive ? NameOf(*primitive) : type.text),
                      primitive.value_or(FieldType::kReference), static_cast<std::uint32_t>(length.bits())});
  }
  return arrays;
}

}  // namespace heaphammer::scenario
