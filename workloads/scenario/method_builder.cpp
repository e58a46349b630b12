#include "workloads/scenario/method_builder.h"

#include <fmt/core.h>

#include "workloads/scenario/limits.h"

namespace heaphammer::scenario {
namespace {

bool NeverGivesObject(Op op) {
  return op == Op::kConstant || op == Op::kCalculate || op == Op::kEqual || op == Op::kNot || op == Op::kHash;
}

}  // namespace

MethodBuilder::Variable& MethodBuilder::Declare(std::string_view name) {
  const auto next = static_cast<Register>(method_.registers.size());
  const auto [entry, is_new] = variables_.try_emplace(name, Variable{next, line_});
  if (is_new) method_.registers.push_back(names_.Intern(name));
  return entry->second;
}

Register MethodBuilder::ReadVariable(std::string_view name) { return Declare(name).where; }

Register MethodBuilder::WriteVariable(std::string_view name) {
  Variable& variable = Declare(name);
  variable.assigned = true;
  return variable.where;
}

void MethodBuilder::AddParameter(std::string_view name) {
  if (HasVariable(name)) tokens_.Fail(fmt::format("two parameters are named '{}'", name));
  if (names_.FindNative(name)) tokens_.Fail(fmt::format("the parameter '{}' has the name of a native handle", name));
  if (++method_.parameters > kMaxParameters) tokens_.Fail(fmt::format("more than {} parameters", kMaxParameters));
  WriteVariable(name);
}

Register MethodBuilder::TakeTemporary() {
  if (idle_temporaries_.empty()) {
    method_.registers.push_back(kNone);
    return static_cast<Register>(method_.registers.size() - 1);
  }
  const Register where = idle_temporaries_.back();
  idle_temporaries_.pop_back();
  return where;
}

void MethodBuilder::Release(Operand operand) {
  if (operand.borrowed || !IsTemporary(operand.where)) return;
  if (operand.may_be_object) method_.code.push_back({.op = Op::kClear, .to = operand.where, .line = line_});
  idle_temporaries_.push_back(operand.where);
}

void MethodBuilder::Emit(Instruction instruction, Operand a, Operand b, Operand c) {
  if (a.where != kNone) instruction.a = a.where;
  if (b.where != kNone) instruction.b = b.where;
  if (c.where != kNone) instruction.c = c.where;
  instruction.line = line_;
  method_.code.push_back(instruction);
  // Where these succeed, their operands were numbers.
  const bool numeric = instruction.op == Op::kCalculate || instruction.op == Op::kNot || instruction.jumps();
  for (const Operand& operand : {a, b, c})
    Release({operand.where, operand.may_be_object && !numeric, operand.borrowed});
}

void MethodBuilder::Emit(Instruction instruction, const std::vector<Operand>& list) {
  instruction.list = static_cast<std::uint32_t>(method_.lists.size());
  std::vector<Register>& registers = method_.lists.emplace_back();
  for (const Operand& operand : list) registers.push_back(operand.where);
  Emit(instruction);
  for (const Operand& operand : list) Release(operand);
}

Operand MethodBuilder::Compute(Instruction instruction, const std::vector<Operand>& list) {
  instruction.to = TakeTemporary();
  latest_result_ = method_.code.size();
  Emit(instruction, list);
  return {instruction.to, /*may_be_object=*/true};
}

Operand MethodBuilder::Compute(Instruction instruction, Operand a, Operand b) {
  instruction.to = TakeTemporary();
  latest_result_ = method_.code.size();
  Emit(instruction, a, b);
  return {instruction.to, !NeverGivesObject(instruction.op)};
}

void MethodBuilder::Assign(Register to, Operand value) {
  // As a rule, the instruction that made the value can put it in place itself.
  if (!value.borrowed && IsTemporary(value.where) && latest_result_ >= latest_label_ &&
      method_.code[latest_result_].to == value.where) {
    method_.code[latest_result_].to = to;
    Release({value.where});
  } else {
    Emit({.op = Op::kMove, .to = to}, value);
  }
}

Operand MethodBuilder::Constant(Value value) {
  std::vector<Value>& constants = names_.program().constants;
  constants.push_back(value);
  return Compute({.op = Op::kConstant, .index = static_cast<std::uint32_t>(constants.size() - 1)});
}

Operand MethodBuilder::Convert(const Type& type, Operand value) {
  std::vector<Type>& types = names_.program().types;
  types.push_back(type);
  return Compute({.op = Op::kConvert, .index = static_cast<std::uint32_t>(types.size() - 1)}, value);
}

std::size_t MethodBuilder::Jump(Op op, Operand condition) {
  Emit({.op = op}, condition);
  return method_.code.size() - 1;
}

std::uint32_t MethodBuilder::Label() {
  latest_label_ = method_.code.size();
  return static_cast<std::uint32_t>(latest_label_);
}

Method MethodBuilder::Finish() {
  Emit({.op = Op::kReturn});
  std::vector<std::string_view> known;
  const decltype(variables_)::value_type* unknown = nullptr;
  for (const auto& entry : variables_) {
    if (entry.second.assigned) {
      known.push_back(entry.first);
    } else if (unknown == nullptr || entry.second.where < unknown->second.where) {
      unknown = &entry;
    }
  }
  if (unknown == nullptr) return std::move(method_);
  const char* const why = is_top_level() ? ": nothing is assigned to it"
                                         : ": a method sees only its own variables, statics and native handles";
  tokens_.Fail(unknown->second.first_line,
               fmt::format("unknown name '{}'{}", unknown->first, HintAtCase(unknown->first, known, why)));
}

}  // namespace heaphammer::scenario
