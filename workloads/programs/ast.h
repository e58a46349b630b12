#pragma once

#include <vector>

#include "workloads/programs/program.h"

namespace heaphammer::programs {

struct Expression {
  // The first three are atoms, and the rest operators.
  enum Kind : std::uint8_t { kConstant, kVariable, kCall, kAdd, kSubtract, kMultiply, kXor };

  static constexpr Field<std::uint8_t, "kind"> kKind{};
  static constexpr Class kClass{"Expression", kKind};
};

struct Atom : Expression {
  static constexpr Field<std::uint32_t, "value"> kValue{};  // Or the index of the variable or function.
  static constexpr auto kClass = Extend<Expression>("Atom", kValue);
};

struct Binary : Expression {
  static constexpr Field<Expression, "left"> kLeft{};
  static constexpr Field<Expression, "right"> kRight{};
  static constexpr auto kClass = Extend<Expression>("Binary", kLeft, kRight);
};

struct Function {
  static constexpr Field<Expression, "body"> kBody{};
  static constexpr Field<Array<std::uint32_t>, "code"> kCode{};  // One instruction for each node of the body.
  static constexpr Field<std::uint32_t, "result"> kResult{};     // What a call that is not inlined gives.
  static constexpr Class kClass{"Function", kBody, kCode, kResult};
};

// An incremental compiler, after SPECjvm's javac. It parses a function, inlines small callees, folds constants, emits
// stack code and runs it. Each pass builds a new tree from the last, and only the final one joins the module.
template <Memory M>
class Ast {
 public:
  static WorkloadInfo Info() {
    return {"ast",
            "compile one function of a module through passes that each rebuild its syntax tree",
            "short-lived trees, of which a third last",
            200'000,
            {{"functions", "functions in the module", 4096, 1, kValueMask},
             {"height", "greatest height of a parsed tree", 8, 1, kMostHeight}}};
  }

  Ast(M& memory, const Job& job, Random random)
      : m_(memory),
        random_(random),
        functions_(SizeIn(job, "functions")),
        height_(SizeIn(job, "height")),
        emitted_((kMostInlinedNodes + 1) << height_) {
    for (std::uint32_t index = 0; index < functions_; ++index) Compile(index);
  }

  std::uint64_t Step() {
    const std::uint64_t result = Compile(random_.Below(functions_));
    return result + Execute(m_.Get(m_.Get(module_, random_.Below(functions_)), Function::kCode));
  }

  void Finish() {
    for (std::uint32_t index = 0; M::kFrees && index < functions_; ++index) DropFunction(m_.Get(module_, index));
    m_.Drop(module_);
  }

 private:
  using enum Expression::Kind;
  using Tree = RefIn<M, Expression>;

  static constexpr std::uint32_t kValueMask = (1 << 24) - 1;  // An instruction is a value above a kind's 8 bits.
  static constexpr std::uint32_t kMostHeight = 16;
  static constexpr std::uint32_t kMostInlinedNodes = 12;

  static std::uint32_t Apply(std::uint8_t kind, std::uint32_t a, std::uint32_t b) {
    return (kind == kAdd ? a + b : kind == kSubtract ? a - b : kind == kMultiply ? a * b : a ^ b) & kValueMask;
  }

  std::uint8_t KindOf(Tree tree) { return m_.Get(tree, Expression::kKind); }
  RefIn<M, Atom> AsAtom(Tree tree) { return m_.template Cast<Atom>(tree); }
  RefIn<M, Binary> AsBinary(Tree tree) { return m_.template Cast<Binary>(tree); }
  std::uint32_t ValueIn(Tree atom) { return m_.Get(AsAtom(atom), Atom::kValue); }

  Tree NewAtom(std::uint8_t kind, std::uint32_t value) {
    const auto atom = m_.template New<Atom>();
    m_.Set(atom, Atom::kKind, kind);
    m_.Set(atom, Atom::kValue, value);
    return atom;
  }

  Tree NewBinary(std::uint8_t kind, const RootIn<M, Expression>& left, const RootIn<M, Expression>& right) {
    const auto binary = m_.template New<Binary>();
    m_.Set(binary, Binary::kKind, kind);
    m_.Set(binary, Binary::kLeft, left.get());
    m_.Set(binary, Binary::kRight, right.get());
    return binary;
  }

  // Returns the function's result.
  std::uint32_t Compile(std::uint32_t index) {
    const auto body = m_.Root(Fold(Inline(Parse(1 + random_.Below(height_)))));
    const auto code = m_.Root(NewCopy<std::uint32_t>(m_, {emitted_.data(), Emit(body.get(), emitted_.data())}));
    const std::uint32_t result = Execute(code.get());
    const auto function = m_.template New<Function>();
    m_.Set(function, Function::kBody, body.get());
    m_.Set(function, Function::kCode, code.get());
    m_.Set(function, Function::kResult, result);
    DropFunction(m_.Get(module_, index));
    m_.Set(module_, index, function);
    return result;
  }

  // The generator stands for the source text.
  Tree Parse(std::uint32_t height) {
    const std::uint64_t token = random_.Next();
    const auto choice = static_cast<std::uint32_t>(token >> 8 & 7);
    if (height > 0 && (token & 7) != 0) {
      const auto left = m_.Root(Parse(height - 1));
      const auto right = m_.Root(Parse(height - 1));
      return NewBinary(kAdd + choice % 4, left, right);
    }
    if (choice == 7) return NewAtom(kCall, random_.Below(functions_));
    return NewAtom(choice < 4 ? kConstant : kVariable, token >> 32 & 15);
  }

  // This pass and the next consume their input.
  Tree Inline(Tree tree) {
    const std::uint8_t kind = KindOf(tree);
    if (kind < kCall) return tree;
    if (kind == kCall) {
      const auto callee = m_.Get(module_, ValueIn(tree));
      if (!callee || m_.Length(m_.Get(callee, Function::kCode)) > kMostInlinedNodes) return tree;
      DropTree(tree);
      return Copy(m_.Get(callee, Function::kBody));
    }
    const auto binary = m_.Root(AsBinary(tree));
    const auto left = m_.Root(Inline(m_.Get(binary, Binary::kLeft)));
    const auto right = m_.Root(Inline(m_.Get(binary, Binary::kRight)));
    m_.Drop(binary);
    return NewBinary(kind, left, right);
  }

  Tree Fold(Tree tree) {
    const std::uint8_t kind = KindOf(tree);
    if (kind <= kCall) return tree;
    const auto binary = m_.Root(AsBinary(tree));
    const auto left = m_.Root(Fold(m_.Get(binary, Binary::kLeft)));
    const auto right = m_.Root(Fold(m_.Get(binary, Binary::kRight)));
    m_.Drop(binary);
    if (KindOf(left.get()) != kConstant || KindOf(right.get()) != kConstant) return NewBinary(kind, left, right);
    const std::uint32_t value = Apply(kind, ValueIn(left.get()), ValueIn(right.get()));
    DropTree(left.get());
    DropTree(right.get());
    return NewAtom(kConstant, value);
  }

  Tree Copy(Tree tree) {
    const std::uint8_t kind = KindOf(tree);
    if (kind <= kCall) return NewAtom(kind, ValueIn(tree));
    const auto binary = m_.Root(AsBinary(tree));
    const auto left = m_.Root(Copy(m_.Get(binary, Binary::kLeft)));
    const auto right = m_.Root(Copy(m_.Get(binary, Binary::kRight)));
    return NewBinary(kind, left, right);
  }

  // Returns the end of what it wrote.
  std::uint32_t* Emit(Tree tree, std::uint32_t* out) {
    const std::uint8_t kind = KindOf(tree);
    if (kind <= kCall) {
      *out = ValueIn(tree) << 8 | kind;
    } else {
      const auto binary = AsBinary(tree);
      out = Emit(m_.Get(binary, Binary::kRight), Emit(m_.Get(binary, Binary::kLeft), out));
      *out = kind;
    }
    return out + 1;
  }

  // A variable's value is its index, squared.
  std::uint32_t Execute(RefIn<M, Array<std::uint32_t>> code) {
    std::size_t top = 0;
    for (const std::uint32_t instruction : m_.Elements(code)) {
      const auto kind = static_cast<std::uint8_t>(instruction);
      const std::uint32_t value = instruction >> 8;
      if (kind > kCall) {
        --top;
        stack_[top - 1] = Apply(kind, stack_[top - 1], stack_[top]);
      } else if (kind == kCall) {
        const auto callee = m_.Get(module_, value);
        stack_[top++] = callee ? m_.Get(callee, Function::kResult) : 0;
      } else {
        stack_[top++] = kind == kConstant ? value : value * value;
      }
    }
    return stack_[0];
  }

  void DropTree(Tree tree) {
    if constexpr (M::kFrees) {
      if (KindOf(tree) <= kCall) return m_.Drop(AsAtom(tree));
      const auto binary = AsBinary(tree);
      DropTree(m_.Get(binary, Binary::kLeft));
      DropTree(m_.Get(binary, Binary::kRight));
      m_.Drop(binary);
    }
  }

  void DropFunction(RefIn<M, Function> function) {
    if (!M::kFrees || !function) return;
    DropTree(m_.Get(function, Function::kBody));
    m_.Drop(m_.Get(function, Function::kCode));
    m_.Drop(function);
  }

  M& m_;
  Random random_;
  const std::uint32_t functions_;
  const std::uint32_t height_;
  std::vector<std::uint32_t> emitted_;  // Long enough for a full tree with a callee in place of every atom.
  std::array<std::uint32_t, kMostHeight + kMostInlinedNodes> stack_{};
  RootIn<M, Array<Function>> module_ = m_.Root(m_.template NewArray<Function>(functions_));
};

}  // namespace heaphammer::programs
