#include "workloads/scenario/class_code.h"

#include <fmt/core.h>

#include <algorithm>

#include "workloads/scenario/statements.h"

namespace heaphammer::scenario {
namespace {

MethodIndex AddMethod(Program& program, Method method) {
  program.methods.push_back(std::move(method));
  return static_cast<MethodIndex>(program.methods.size() - 1);
}

void InitializeField(StatementParser& body, std::string_view name, Operand value) {
  const Place place = *body.expressions().FindField(name);
  body.code().Emit({.op = Op::kInitField, .index = place.field, .subject = place.subject}, place.holder, {}, value);
}

// Runs the fields' first values and the blocks in the order in which they are written.
Method CompileInitializers(Tokens& tokens, Names& names, ClassScope scope,
                           const std::vector<ClassOutline::Initializer>& initializers) {
  const std::string name = names.program().classes[scope.index].name + (scope.has_this ? ".<init>" : ".<clinit>");
  StatementParser body(tokens, names, name, scope);
  if (scope.has_this) body.code().AddParameter("this");
  for (const auto& [position, field] : initializers) {
    tokens.Seek(position);
    body.code().set_line(tokens.line());
    if (!field) {
      body.ParseBlock();
      continue;
    }
    if (body.expressions().AtOpaqueJava()) {
      const std::string& field_name = names.program().texts[field->name];
      names.program().notes.push_back(
          {tokens.line(), fmt::format("'{}' stays {}: its value needs Java that a scenario cannot run", field_name,
                                      field->type.is_reference() ? "null" : "0")});
      continue;
    }
    const Operand value = body.expressions().ParseInitialValue(field->type);
    if (tokens.Peek().kind == Token::Kind::kLineEnd && tokens.Peek(1).kind == Token::Kind::kSymbol &&
        std::string_view("{};,<").find(tokens.Peek(1).text) == std::string_view::npos) {
      tokens.Fail("the value goes on in the next line; join the lines, or put it in parentheses");
    }
    if (!tokens.AtStatementEnd() && !tokens.Peek().Is(",")) tokens.FailExpecting("';'");
    InitializeField(body, std::string(names.program().texts[field->name]), value);
  }
  Method method = body.code().Finish();
  method.is_constructor = scope.has_this;
  return method;
}

// The order is Java's: this(..), or else the superclass's constructor and then the initialisers; and then the body.
Method CompileConstructor(Tokens& tokens, Names& names, ClassIndex index, const ClassOutline::Constructor& constructor,
                          std::optional<MethodIndex> initializers) {
  StatementParser body(tokens, names, names.program().methods[constructor.method].name, ClassScope{index, true});
  MethodBuilder& code = body.code();
  if (constructor.position) tokens.Seek(*constructor.position);
  code.set_line(constructor.line);
  code.AddParameter("this");
  for (const ClassOutline::Parameter& parameter : constructor.parameters) code.AddParameter(parameter.name);
  for (const auto& [name, type] : constructor.parameters) {
    if (!type.is_reference()) code.Assign(code.WriteVariable(name), code.Convert(type, {code.ReadVariable(name)}));
  }

  const Operand self = {code.ReadVariable("this"), /*may_be_object=*/true};
  bool delegates = false;
  std::vector<Operand> arguments;
  if (constructor.position) {
    body.OpenBlock();
    const bool starts_with_call = body.AtAnotherStatement() && tokens.Peek(1).Is("(");
    if (starts_with_call && (tokens.Peek().IsExactly("this") || tokens.Peek().IsExactly("super"))) {
      delegates = tokens.Take().IsExactly("this");
      arguments = body.expressions().ParseArguments();
    }
  }
  const ClassIndex next = delegates ? index : names.program().classes[index].super.value_or(kObjectClass);
  body.expressions().CallConstructor(next, self, arguments);
  if (initializers && !delegates)
    code.Release(code.Compute({.op = Op::kCall, .index = *initializers}, std::vector{self}));
  if (constructor.position) body.FinishBlock(constructor.line);
  if (constructor.stores_parameters) {
    for (const ClassOutline::Parameter& parameter : constructor.parameters) {
      InitializeField(body, parameter.name, {code.ReadVariable(parameter.name), /*may_be_object=*/true});
    }
  }
  Method method = code.Finish();
  method.is_constructor = true;
  return method;
}

}  // namespace

void DeclareConstructors(Program& program, ClassOutlines& outlines) {
  const auto has_work = [&](ClassIndex index) {
    return !outlines[index].constructors.empty() || !outlines[index].instance_initializers.empty();
  };
  for (ClassIndex index = 0; index < outlines.size(); ++index) {
    ClassDeclaration& declared = program.classes[index];
    std::vector<ClassOutline::Constructor>& constructors = outlines[index].constructors;
    if (constructors.empty() && std::ranges::any_of(program.AncestryOf(index), has_work)) {
      constructors.push_back({declared.line});
    }
    for (ClassOutline::Constructor& constructor : constructors) {
      constructor.method = AddMethod(program, {.name = declared.name + ".<init>", .is_constructor = true});
      declared.constructors.emplace(constructor.parameters.size(), constructor.method);
    }
  }
}

void CompileClassCode(Tokens& tokens, Names& names, const ClassOutlines& outlines) {
  Program& program = names.program();
  for (ClassIndex index = 0; index < outlines.size(); ++index) {
    const ClassOutline& outline = outlines[index];
    const auto compile = [&](bool has_this, const std::vector<ClassOutline::Initializer>& initializers) {
      return initializers.empty() ? std::nullopt
                                  : std::optional(AddMethod(
                                        program, CompileInitializers(tokens, names, {index, has_this}, initializers)));
    };
    program.classes[index].initializer = compile(/*has_this=*/false, outline.static_initializers);
    const std::optional initializers = compile(/*has_this=*/true, outline.instance_initializers);
    for (const ClassOutline::Constructor& constructor : outline.constructors) {
      program.methods[constructor.method] = CompileConstructor(tokens, names, index, constructor, initializers);
    }
  }
}

}  // namespace heaphammer::scenario
