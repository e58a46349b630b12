#include "workloads/scenario/inlining.h"

#include <algorithm>
#include <utility>

namespace heaphammer::scenario {
namespace {

// In instructions. The last bounds the program's growth, whatever its size.
constexpr std::size_t kLargestInlined = 200;
constexpr std::size_t kLargestCaller = 4000;
constexpr std::size_t kInliningBudget = 1'000'000;
constexpr int kInliningDepth = 6;

class Inliner {
 public:
  // `originals` are the methods as they were before any inlining.
  Inliner(const std::vector<Method>& originals, Method& caller, std::size_t& budget)
      : originals_(originals), caller_(caller), budget_(budget) {}

  void Run(const Method& original) {
    caller_.code.clear();
    caller_.lists.clear();
    Append(original, 0, /*call=*/nullptr, 0);
  }

 private:
  bool ShouldInline(const Instruction& in, int depth) const {
    if (in.op != Op::kCall || depth == kInliningDepth || caller_.code.size() > kLargestCaller) return false;
    const Method& callee = originals_[in.index];
    return callee.is_constructor && callee.code.size() <= std::min(kLargestInlined, budget_);
  }

  // Appends the code of `method`, whose registers start at `base`. If it is inlined at `call`, a return jumps to its
  // end.
  void Append(const Method& method, Register base, const Instruction* call, int depth) {
    std::vector<std::uint32_t> starts;
    std::vector<std::size_t> jumps;
    for (Instruction in : method.code) {
      starts.push_back(static_cast<std::uint32_t>(caller_.code.size()));
      for (Register* const where : {&in.to, &in.a, &in.b, &in.c}) *where += *where == kNone ? 0 : base;
      std::vector<Register> list = in.list == kNone ? std::vector<Register>() : method.lists[in.list];
      for (Register& where : list) where += base;
      if (ShouldInline(in, depth)) {
        Inline(in, list, depth + 1);
        continue;
      }
      if (in.list != kNone) {
        in.list = static_cast<std::uint32_t>(caller_.lists.size());
        caller_.lists.push_back(std::move(list));
      }
      if (call != nullptr && in.op == Op::kReturn) {
        if (starts.size() == method.code.size()) break;
        in = {.op = Op::kJump, .index = static_cast<std::uint32_t>(method.code.size() - 1), .line = in.line};
      }
      if (in.jumps()) jumps.push_back(caller_.code.size());
      caller_.code.push_back(in);
    }
    for (const std::size_t jump : jumps) caller_.code[jump].index = starts[caller_.code[jump].index];
  }

  // The callee's registers are cleared at its end, as a return clears a frame: they start null, and are roots.
  void Inline(const Instruction& call, const std::vector<Register>& arguments, int depth) {
    const Method& callee = originals_[call.index];
    budget_ -= callee.code.size();
    const auto base = static_cast<Register>(caller_.registers.size());
    caller_.registers.insert(caller_.registers.end(), callee.registers.begin(), callee.registers.end());
    for (Register index = 0; index < arguments.size(); ++index) {
      caller_.code.push_back({.op = Op::kMove, .to = base + index, .a = arguments[index], .line = call.line});
    }
    Append(callee, base, &call, depth);
    for (Register index = 0; index < callee.registers.size(); ++index) {
      caller_.code.push_back({.op = Op::kClear, .to = base + index, .line = call.line});
    }
  }

  const std::vector<Method>& originals_;
  Method& caller_;
  std::size_t& budget_;
};

}  // namespace

void InlineConstructors(Program& program) {
  if (std::ranges::none_of(program.methods, &Method::is_constructor)) return;
  const std::vector<Method> originals = program.methods;
  std::size_t budget = kInliningBudget;
  for (MethodIndex index = kTopLevel + 1; index < originals.size(); ++index) {
    if (!originals[index].is_constructor) Inliner(originals, program.methods[index], budget).Run(originals[index]);
  }
}

}  // namespace heaphammer::scenario
