#include "workloads/scenario/timing_dependence.h"

#include <algorithm>
#include <vector>

namespace heaphammer::scenario {
namespace {

constexpr int kMaxTaintPasses = 100;

// A taint analysis: a value is tainted if it may depend on timing. A variable, a field's name and a native handle are
// each one location, and all array elements together are another. Intermediate results are followed in code order,
// since one register serves many statements.
class TaintAnalysis {
 public:
  explicit TaintAnalysis(Program& program)
      : program_(program),
        fields_(program.texts.size()),
        natives_(program.natives.size()),
        plain_names_(program.texts.size()) {
    for (const Method& method : program.methods) {
      methods_.push_back({std::vector<char>(method.registers.size()), std::vector<char>(method.code.size())});
    }
    for (TextIndex name = 0; name < plain_names_.size(); ++name) plain_names_[name] = name;
    for (const ClassDeclaration& declared : program.classes) {
      for (const FieldDeclaration& field : declared.fields) {
        if (field.qualified_name != kNone) plain_names_[field.qualified_name] = field.name;
      }
    }
  }

  void Run() {
    for (int pass = 0; changed_ && pass < kMaxTaintPasses; ++pass) {
      changed_ = false;
      for (MethodIndex index = 0; index < methods_.size(); ++index) Visit(index);
    }
    std::erase_if(program_.results, [&](Register where) { return changed_ || methods_[kTopLevel].registers[where]; });
    if (!changed_) return;
    for (Method& method : program_.methods) {
      for (const Instruction& in : method.code) {
        if (in.op == Op::kPrint) method.lists[in.list].clear();
      }
    }
  }

 private:
  // Flags are chars, so that Taint can take a reference to one.
  struct MethodTaint {
    std::vector<char> registers;
    std::vector<char> controlled;  // By instruction: whether, or how often, it runs is tainted.
    char called = 0;               // The same, for the whole method.
    char result = 0;
  };

  void Taint(char& flag, bool tainted) {
    changed_ |= tainted && flag == 0;
    if (tainted) flag = 1;
  }

  void Visit(MethodIndex index) {
    Method& method = program_.methods[index];
    MethodTaint& taint = methods_[index];
    const auto is_tainted = [&](Register where) { return where != kNone && taint.registers[where] != 0; };
    for (std::size_t at = 0; at < method.code.size(); ++at) {
      const Instruction& in = method.code[at];
      const bool controlled = taint.called != 0 || taint.controlled[at] != 0;
      bool tainted = controlled || is_tainted(in.a) || is_tainted(in.b) || is_tainted(in.c);
      switch (in.op) {
        case Op::kReferent:
        case Op::kPoll:
        case Op::kHash:
          tainted = true;
          break;
        case Op::kJumpIf:
        case Op::kJumpUnless:
        case Op::kRepeat:
          if (tainted && taint.controlled[at] == 0) MarkControlled(method, taint, at);
          break;
        case Op::kCall:
          tainted = Call(in.index, method.lists[in.list], taint, controlled);
          break;
        case Op::kCallByName:
          for (MethodIndex callee = 0; callee < methods_.size(); ++callee) {
            if (program_.methods[callee].is_constructor)
              Call(callee, method.lists[in.list], taint, controlled || is_tainted(method.lists[in.list][0]));
          }
          break;
        case Op::kReturn:
          Taint(taint.result, tainted);
          break;
        case Op::kNew:
        case Op::kClassObject:
          for (const ClassIndex ancestor : program_.AncestryOf(in.index)) MayInitialize(ancestor, tainted);
          break;
        case Op::kNewByName:
          for (ClassIndex named = 0; tainted && named < program_.classes.size(); ++named) MayInitialize(named, tainted);
          break;
        case Op::kPrint:
          std::erase_if(method.lists[in.list], [&](Register where) { return controlled || is_tainted(where); });
          break;
        default:
          if (char* const location = LocationOf(in)) {
            if (in.c != kNone) Taint(*location, tainted);
            tainted |= *location != 0;
          }
      }
      if (in.to == kNone) continue;
      if (method.registers[in.to] == kNone) {
        taint.registers[in.to] = static_cast<char>(tainted);
      } else {
        Taint(taint.registers[in.to], tainted);
      }
    }
  }

  char* LocationOf(const Instruction& in) {
    if (in.op == Op::kGetField || in.op == Op::kSetField || in.op == Op::kInitField)
      return &fields_[plain_names_[in.index]];
    if (in.op == Op::kGetElement || in.op == Op::kSetElement) return &elements_;
    return in.op == Op::kGetNative || in.op == Op::kSetNative ? &natives_[in.index] : nullptr;
  }

  // Returns whether the result is tainted.
  bool Call(MethodIndex index, const std::vector<Register>& arguments, const MethodTaint& caller, bool controlled) {
    MethodTaint& callee = methods_[index];
    Taint(callee.called, controlled);
    for (std::size_t parameter = 0; parameter < arguments.size(); ++parameter) {
      Taint(callee.registers[parameter], caller.registers[arguments[parameter]] != 0);
    }
    return controlled || callee.result != 0;
  }

  void MayInitialize(ClassIndex index, bool tainted) {
    if (const std::optional initializer = program_.classes[index].initializer)
      Taint(methods_[*initializer].called, tainted);
  }

  // Marks what the branch at `at` decides: the smallest run of instructions around it that no jump or return leaves.
  void MarkControlled(const Method& method, MethodTaint& taint, std::size_t at) {
    std::size_t begin = at;
    std::size_t end = at + 1;
    for (std::size_t low = at, high = at; begin < low || high < end;) {
      const std::size_t next = high < end ? high++ : --low;
      const Instruction& in = method.code[next];
      Taint(taint.controlled[next], true);
      if (in.op == Op::kReturn) end = method.code.size();
      if (!in.jumps()) continue;
      begin = std::min<std::size_t>(begin, in.index);
      end = std::max<std::size_t>(end, in.index);
    }
  }

  Program& program_;
  std::vector<MethodTaint> methods_;
  std::vector<char> fields_;  // By name.
  std::vector<char> natives_;
  char elements_ = 0;
  std::vector<TextIndex> plain_names_;  // Of fields, by their plain or qualified names.
  bool changed_ = true;
};

}  // namespace

void DropTimingDependentResults(Program& program) { TaintAnalysis(program).Run(); }

}  // namespace heaphammer::scenario
