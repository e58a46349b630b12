#include "workloads/scenario/declarations.h"

#include "workloads/scenario/statements.h"

namespace heaphammer::scenario {
namespace {

// Reads one class. Its static blocks and the values of its statics, in order, become its initialiser.
class ClassParser {
 public:
  // The tokens are at the class's name.
  ClassParser(Tokens& tokens, Names& names)
      : tokens_(tokens),
        names_(names),
        index_(names.ExpectClass()),
        declared_(names.program().classes[index_]),
        initializer_(tokens, names, declared_.name + ".<clinit>") {}

  void Parse() {
    if (tokens_.Accept("extends")) {
      if (const ClassIndex super = names_.ExpectClass(); super != kObjectClass) declared_.super = super;
    }
    initializer_.ParseBraced([this] { ParseMember(); });
    Method initializer = initializer_.code().Finish();
    if (initializer.code.size() == 1) return;
    std::vector<Method>& methods = names_.program().methods;
    declared_.initializer = static_cast<MethodIndex>(methods.size());
    methods.push_back(std::move(initializer));
  }

 private:
  enum class Storage { kInstance, kStatic, kConstant };

  void ParseMember() {
    if (tokens_.Peek().Is("static") && !tokens_.Peek(1).is_name()) {
      tokens_.Take();
      return initializer_.ParseBlock();
    }
    const Storage storage = ParseModifiers();
    const Type type = names_.WithDimensions(names_.ExpectBaseType());
    do {
      ParseField(storage, type);
    } while (tokens_.Accept(","));
    if (!tokens_.AtStatementEnd()) tokens_.FailExpecting("';'");
  }

  Storage ParseModifiers() {
    bool is_static = false;
    bool is_final = false;
    while (IsModifier(tokens_.Peek()) || tokens_.Peek().Is("static") || tokens_.Peek().Is("const")) {
      const Token& modifier = tokens_.Take();
      is_static |= modifier.Is("static") || modifier.Is("const");
      is_final |= modifier.Is("final") || modifier.Is("const");
    }
    if (!is_static) return Storage::kInstance;
    return is_final ? Storage::kConstant : Storage::kStatic;
  }

  void ParseField(Storage storage, const Type& type) {
    const TextIndex name = names_.Intern(tokens_.ExpectName("a field's name"));
    (storage == Storage::kInstance ? declared_.fields : declared_.statics)
        .push_back({name, names_.WithDimensions(type), tokens_.line(), storage == Storage::kConstant});
    if (!tokens_.Accept("=")) {
      if (storage == Storage::kConstant) tokens_.FailExpecting("'=' and the constant's value");
      return;
    }
    if (storage == Storage::kInstance)
      tokens_.Fail("only a static field or a constant has a first value; others start at 0");
    const Operand value = initializer_.expressions().Parse();
    const Operand holder = initializer_.code().Compute({.op = Op::kClassObject, .index = index_});
    initializer_.code().Emit({.op = Op::kInitField, .index = name, .subject = names_.Intern(declared_.name)}, holder,
                             {}, value);
  }

  Tokens& tokens_;
  Names& names_;
  const ClassIndex index_;
  ClassDeclaration& declared_;
  StatementParser initializer_;
};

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
  StatementParser top_level(tokens, names, "");
  while (top_level.AtAnotherStatement()) {
    const std::optional declaration = DeclarationAt(tokens);
    if (declaration == Declaration::kFlags) {
      for (tokens.Take(); tokens.Peek().kind == Token::Kind::kFlag; tokens.Take()) {
        names.program().flags.push_back({std::string(tokens.Peek().text), tokens.line()});
      }
    } else if (declaration == Declaration::kClass) {
      while (!tokens.Accept("class")) tokens.Take();
      ClassParser(tokens, names).Parse();
    } else if (declaration == Declaration::kMethod) {
      tokens.Take();
      ParseMethod(tokens, names);
    } else {
      if (declaration == Declaration::kNative) tokens.Take();
      top_level.ParseStatement();
    }
  }
  if (tokens.Peek().Is("}")) tokens.Fail("this '}' closes nothing");
  names.program().methods[kTopLevel] = top_level.code().Finish();
}

}  // namespace heaphammer::scenario
