#include "workloads/scenario/checker.h"

#include <fmt/core.h>

#include <unordered_set>

#include "workloads/scenario/error.h"
#include "workloads/scenario/limits.h"
#include "workloads/scenario/names.h"

namespace heaphammer::scenario {
namespace {

// Returns how many fields an instance has.
std::size_t CheckAncestry(const Program& program, const ClassDeclaration& declared) {
  std::size_t fields = declared.fields.size();
  std::size_t depth = 0;
  for (std::optional super = declared.super; super; super = program.classes[*super].super) {
    if (&program.classes[*super] == &declared) {
      throw ScenarioError(program.file, declared.line, fmt::format("class {} extends itself", declared.name));
    }
    if (++depth > kMaxClassNesting) {
      throw ScenarioError(
          program.file, declared.line,
          fmt::format("the superclasses of {} form a cycle, or number more than {}", declared.name, kMaxClassNesting));
    }
    fields += program.classes[*super].fields.size();
  }
  return fields;
}

}  // namespace

void CheckClasses(const Program& program) {
  std::size_t fields = 0;
  for (const ClassDeclaration& declared : program.classes) {
    fields += CheckAncestry(program, declared);
    if (fields > kMaxFields) {
      throw ScenarioError(program.file, declared.line,
                          fmt::format("the classes have more than {} fields, inherited ones included", kMaxFields));
    }
    if (declared.super && program.classes[*declared.super].loadable && !declared.loadable) {
      throw ScenarioError(program.file, declared.line,
                          fmt::format("class {} extends a loadable class, so it must be loadable", declared.name));
    }
    std::unordered_set<TextIndex> own;
    for (const auto* const group : {&declared.fields, &declared.statics}) {
      for (const FieldDeclaration& field : *group) {
        if (own.insert(field.name).second) continue;
        throw ScenarioError(
            program.file, field.line,
            fmt::format("class {} has two fields named '{}'", declared.name, program.texts[field.name]));
      }
    }
  }
}

// Variables have no declared class, so the interpreter still has to ask whether a given object has the field.
void CheckInstructions(const Program& program) {
  std::unordered_set<std::string_view> fields = {kLengthField};
  for (const ClassDeclaration& declared : program.classes) {
    for (const FieldDeclaration& field : declared.fields) {
      fields.insert(program.texts[field.name]);
      if (field.qualified_name != kNone) fields.insert(program.texts[field.qualified_name]);
    }
    for (const FieldDeclaration& field : declared.statics) fields.insert(program.texts[field.name]);
  }
  for (const Method& method : program.methods) {
    for (const Instruction& instruction : method.code) {
      if (instruction.op == Op::kCall) {
        const Method& callee = program.methods[instruction.index];
        const std::size_t given = method.lists[instruction.list].size();
        if (given == callee.parameters || callee.is_constructor) continue;
        throw ScenarioError(
            program.file, instruction.line,
            fmt::format("{} has {} parameter(s), but is given {}", callee.name, callee.parameters, given));
      }
      if (instruction.op != Op::kGetField && instruction.op != Op::kSetField) continue;
      const std::string& name = program.texts[instruction.index];
      if (fields.contains(name)) continue;
      const std::string hint = HintAtCase(name, {fields.begin(), fields.end()}, ": no class declares it");
      throw ScenarioError(program.file, instruction.line, fmt::format("unknown field '{}'{}", name, hint));
    }
  }
}

}  // namespace heaphammer::scenario
