#include "workloads/scenario/class_reader.h"

#include <fmt/core.h>

#include <algorithm>

namespace heaphammer::scenario {
namespace {

class ClassReader {
 public:
  // The tokens are at the class's name.
  ClassReader(Tokens& tokens, Names& names, ClassOutlines& outlines)
      : tokens_(tokens), names_(names), outlines_(outlines), index_(names.ExpectClass()) {}

  void Read() {
    const Tokens::Nesting nesting(tokens_);
    ReadHeading();
    const std::uint32_t line = declared().line;
    tokens_.Expect("{");
    while (!tokens_.Accept("}")) {
      if (tokens_.Peek().kind == Token::Kind::kFileEnd) tokens_.Fail(line, "this block has no closing '}'");
      if (tokens_.AtStatementEnd()) {
        tokens_.Take();
      } else {
        ReadMember();
      }
    }
  }

 private:
  struct Modifiers {
    bool is_static = false;
    bool is_final = false;
    bool is_const = false;
  };

  // Not kept as a reference: reading a type may add a class to the program.
  ClassDeclaration& declared() { return names_.program().classes[index_]; }
  ClassOutline& outline() { return outlines_[index_]; }

  void ReadHeading() {
    if (tokens_.Peek().Is("(")) ReadRecordComponents();
    tokens_.SkipLineEnds();
    if (tokens_.Accept("extends")) {
      if (const ClassIndex super = names_.ExpectClass(); super != kObjectClass) declared().super = super;
    }
    tokens_.SkipLineEnds();
    if (tokens_.Accept("implements")) SkipTypeList();
  }

  // They are both the record's fields and the parameters of its first constructor.
  void ReadRecordComponents() {
    is_record_ = true;
    const std::uint32_t line = tokens_.line();
    std::vector parameters = ReadParameters();
    for (const auto& [name, type] : parameters) {
      if (type.spelling == kNone) tokens_.Fail(line, fmt::format("the component '{}' needs a type", name));
      declared().fields.push_back({names_.Intern(name), type, line});
    }
    outline().constructors.push_back({.line = line, .parameters = std::move(parameters), .stores_parameters = true});
  }

  void SkipTypeList() {
    do {
      tokens_.SkipLineEnds();
      const std::optional after = tokens_.AfterType();
      if (!after) tokens_.FailExpecting("a type");
      tokens_.Seek(tokens_.position() + *after);
    } while (tokens_.Accept(","));
    tokens_.SkipLineEnds();
  }

  void ReadMember() {
    if (DeclarationAt(tokens_) == Declaration::kOtherType) return SkipToEndOfBraces(tokens_);
    const bool nested_class = AtNestedClass(tokens_);
    const Modifiers modifiers = ReadModifiers();
    if (nested_class) {
      if (!modifiers.is_static && !tokens_.Peek().IsExactly("record"))
        tokens_.Fail("an inner class also holds its outer object; declare it static, with a field for that");
      tokens_.Take();
      return ClassReader(tokens_, names_, outlines_).Read();
    }
    if (tokens_.Peek().Is("{")) {
      InitializersOf(modifiers).push_back({tokens_.position()});
      return tokens_.SkipBracketed("{", "}");
    }
    if (tokens_.Peek().Is("<")) tokens_.SkipBracketed("<", ">");
    if (tokens_.Peek().IsExactly(declared().name) && tokens_.Peek(1).Is("(")) return ReadConstructor();
    if (is_record_ && tokens_.Peek().IsExactly(declared().name) && tokens_.Peek(1).Is("{")) {
      tokens_.Take();
      outline().constructors.front().position = tokens_.position();
      return tokens_.SkipBracketed("{", "}");
    }
    if (const std::optional after = tokens_.AfterType();
        after && tokens_.Peek(*after).is_name() && tokens_.Peek(*after + 1).Is("(")) {
      if (tokens_.Peek().IsExactly("method")) tokens_.Fail("'method' belongs at the top level, outside any class");
      tokens_.Seek(tokens_.position() + *after);
      return SkipMethod();
    }
    const Type type = names_.ExpectType();
    do {
      tokens_.SkipLineEnds();
      ReadField(modifiers, type);
    } while (tokens_.Accept(","));
    if (!tokens_.AtStatementEnd()) tokens_.FailExpecting("';'");
  }

  Modifiers ReadModifiers() {
    Modifiers modifiers;
    while (IsModifier(tokens_.Peek()) || tokens_.Peek().Is("static") || tokens_.Peek().Is("const") ||
           tokens_.Peek().IsExactly("native")) {
      const Token& word = tokens_.Take();
      modifiers.is_const |= word.Is("const");
      modifiers.is_static |= word.Is("static") || word.Is("const");
      modifiers.is_final |= word.Is("final") || word.Is("const");
      tokens_.SkipLineEnds();
    }
    return modifiers;
  }

  std::vector<ClassOutline::Initializer>& InitializersOf(Modifiers modifiers) {
    return modifiers.is_static ? outline().static_initializers : outline().instance_initializers;
  }

  void ReadField(Modifiers modifiers, const Type& type) {
    const TextIndex name = names_.Intern(tokens_.ExpectName("a field's name"));
    FieldDeclaration field = {name, names_.WithDimensions(type), tokens_.line()};
    if (tokens_.Accept("=")) {
      field.constant = modifiers.is_static && modifiers.is_final;
      tokens_.SkipLineEnds();
      InitializersOf(modifiers).push_back({tokens_.position(), field});
      SkipValue();
    } else if (modifiers.is_const) {
      tokens_.FailExpecting("'=' and the constant's value");
    }
    (modifiers.is_static ? declared().statics : declared().fields).push_back(field);
  }

  // A value may go on in the next line if that starts with a symbol, or if this line ends with an operator.
  void SkipValue() {
    if (tokens_.AtStatementEnd()) tokens_.FailExpecting("a value");
    bool unfinished = false;
    for (std::string_view previous;;) {
      const Token& token = tokens_.Peek();
      const Token& next = tokens_.Peek(1);
      const bool continued =
          token.kind == Token::Kind::kLineEnd &&
          (unfinished || (next.kind == Token::Kind::kSymbol && !next.Is("{") && !next.Is("}") && !next.Is("<")));
      if (token.Is(",") || (tokens_.AtStatementEnd() && !continued)) return;
      unfinished = false;
      if (token.Is("(") || token.Is("{") || token.Is("[")) {
        tokens_.SkipBracketed(token.text, token.Is("(") ? ")" : token.Is("{") ? "}" : "]");
      } else if (tokens_.Take().Is("new")) {
        tokens_.Seek(tokens_.position() + tokens_.AfterType().value_or(0));
      } else {
        unfinished = token.kind == Token::Kind::kSymbol && !token.Is(previous);  // `n++` is finished.
      }
      previous = token.text;
    }
  }

  std::vector<ClassOutline::Parameter> ReadParameters() {
    std::vector<ClassOutline::Parameter> parameters;
    tokens_.Expect("(");
    if (!tokens_.Peek().Is(")")) {
      do {
        tokens_.Accept("final");
        // A parameter may go without a type, as a method's do.
        Type type = tokens_.Peek(1).Is(",") || tokens_.Peek(1).Is(")") ? Type{} : names_.ExpectType();
        const std::string_view name = tokens_.ExpectName("a parameter's name");
        if (tokens_.Peek().Is("[") && type.spelling != kNone) type = names_.WithDimensions(type);
        parameters.push_back({name, type});
      } while (tokens_.Accept(","));
    }
    tokens_.Expect(")");
    return parameters;
  }

  void ReadConstructor() {
    ClassOutline::Constructor constructor = {tokens_.Take().line, ReadParameters()};
    SkipThrows();
    constructor.position = tokens_.position();
    tokens_.SkipBracketed("{", "}");
    std::vector<ClassOutline::Constructor>& constructors = outline().constructors;
    const auto name_of = &ClassOutline::Parameter::name;
    if (is_record_ &&
        std::ranges::equal(constructor.parameters, constructors.front().parameters, {}, name_of, name_of)) {
      constructors.front() = std::move(constructor);
    } else {
      constructors.push_back(std::move(constructor));
    }
  }

  void SkipThrows() {
    tokens_.SkipLineEnds();
    if (tokens_.Accept("throws")) SkipTypeList();
  }

  void SkipMethod() {
    if (const Token& name = tokens_.Take(); name.IsExactly("main")) {
      names_.program().notes.push_back(
          {name.line, "Java methods are skipped, main too; put its statements after the class"});
    }
    tokens_.SkipBracketed("(", ")");
    SkipThrows();
    if (!tokens_.Accept(";")) tokens_.SkipBracketed("{", "}");
  }

  Tokens& tokens_;
  Names& names_;
  ClassOutlines& outlines_;
  const ClassIndex index_;
  bool is_record_ = false;
};

}  // namespace

ClassOutlines ReadClasses(Tokens& tokens, Names& names) {
  ClassOutlines outlines(names.program().classes.size());
  for (const std::size_t position : names.class_positions()) {
    tokens.Seek(position);
    ClassReader(tokens, names, outlines).Read();
  }
  return outlines;
}

void SkipToEndOfBraces(Tokens& tokens) {
  while (!tokens.Peek().Is("{") && tokens.Peek().kind != Token::Kind::kFileEnd) tokens.Take();
  tokens.SkipBracketed("{", "}");
}

}  // namespace heaphammer::scenario
