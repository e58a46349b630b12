#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "workloads/scenario/names.h"

namespace heaphammer::scenario {

// Where an expression has left its value.
struct Operand {
  // The same value, for an instruction that must not use it up.
  Operand Borrowed() const { return {where, may_be_object, /*borrowed=*/true}; }

  Register where = kNone;
  bool may_be_object = false;
  bool borrowed = false;
};

// Writes one method's instructions and hands out its registers.
//
// Every register is a root, so one that held an intermediate result is cleared as soon as that has been used: between
// statements, only variables keep objects alive.
class MethodBuilder {
 public:
  MethodBuilder(Names& names, Tokens& tokens, std::string name)
      : names_(names), tokens_(tokens), method_{.name = std::move(name)} {}

  // The line of the instructions that follow.
  std::uint32_t line() const { return line_; }
  void set_line(std::uint32_t line) { line_ = line; }

  bool is_top_level() const { return method_.name.empty(); }

  void AddParameter(std::string_view name);
  bool HasVariable(std::string_view name) const { return variables_.contains(name); }
  Register ReadVariable(std::string_view name);
  Register WriteVariable(std::string_view name);
  Register TakeTemporary();

  // Each of these uses its operands up. `list` takes the place of a, b and c.
  void Emit(Instruction instruction, Operand a = {}, Operand b = {}, Operand c = {});
  void Emit(Instruction instruction, const std::vector<Operand>& list);
  Operand Compute(Instruction instruction, Operand a = {}, Operand b = {});
  Operand Compute(Instruction instruction, const std::vector<Operand>& list);
  void Assign(Register to, Operand value);
  void Release(Operand operand);

  Operand Constant(Value value);
  Operand Convert(const Type& type, Operand value);

  // Returns the jump, for Land.
  std::size_t Jump(Op op, Operand condition = {});

  // The next instruction, as the target of a jump.
  std::uint32_t Label();
  void Land(std::size_t jump) { method_.code[jump].index = Label(); }

  // Fails if the method reads a variable that it never assigns.
  Method Finish();

 private:
  struct Variable {
    Register where;
    std::uint32_t first_line;
    bool assigned = false;
  };

  Variable& Declare(std::string_view name);
  bool IsTemporary(Register where) const { return where != kNone && method_.registers[where] == kNone; }

  Names& names_;
  Tokens& tokens_;
  Method method_;
  std::unordered_map<std::string_view, Variable> variables_;
  std::vector<Register> idle_temporaries_;
  std::uint32_t line_ = 0;
  std::size_t latest_label_ = 0;
  std::size_t latest_result_ = 0;  // The instruction that the latest Compute wrote.
};

}  // namespace heaphammer::scenario
