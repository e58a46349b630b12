#include "workloads/scenario/escape_analysis.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "workloads/scenario/points_to.h"

namespace heaphammer::scenario {
namespace {

SiteFacts InstanceSite(const Program& program, std::size_t at, const Instruction& in) {
  if (in.b != kNone || program.classes[in.index].loadable) {
    return {.instruction = at, .needs_heap = "its class is found through a loader"};
  }
  SiteFacts site = {at};
  for (const ClassIndex ancestor : program.AncestryOf(in.index)) {
    for (const FieldDeclaration& field : program.classes[ancestor].fields) {
      if (site.slots.size() == kMaxFrameObjectSlots) {
        return {.instruction = at, .needs_heap = fmt::format("it has more than {} fields", kMaxFrameObjectSlots)};
      }
      site.slots.push_back(field.type);
      site.fields.push_back(&field);
    }
  }
  return site;
}

SiteFacts ArraySite(std::size_t at, const Instruction& in, std::optional<std::int64_t> length) {
  if (!length) return {.instruction = at, .needs_heap = "its length is not written as a number"};
  if (static_cast<std::size_t>(*length) > kMaxFrameObjectSlots) {
    return {.instruction = at, .needs_heap = fmt::format("it has more than {} elements", kMaxFrameObjectSlots)};
  }
  return {at, std::vector<Type>(*length, {.storage = static_cast<FieldType>(in.index)})};
}

}  // namespace

std::vector<SiteFacts> FindSites(const Program& program, const Method& method) {
  const std::vector constants = FindConstantOperands(program, method);
  std::vector<SiteFacts> sites;
  for (std::size_t at = 0; at < method.code.size(); ++at) {
    const Instruction& in = method.code[at];
    if (in.op == Op::kNew) sites.push_back(InstanceSite(program, at, in));
    if (in.op == Op::kNewArray) sites.push_back(ArraySite(at, in, constants[at]));
    if (in.op == Op::kNewByName) sites.push_back({.instruction = at, .needs_heap = "its class is named at run time"});
  }
  return sites;
}

// Each method is first taken to let nothing escape. When it turns out to, its callers are analysed again.
std::vector<MethodFacts> AnalyseEscapes(const Program& program) {
  ProgramFacts known = {program, {}, std::vector<CallEffects>(program.methods.size())};
  for (const ClassDeclaration& declared : program.classes) {
    for (const auto* const group : {&declared.fields, &declared.statics}) {
      for (const FieldDeclaration& field : *group) {
        if (field.type.is_reference()) known.reference_fields.insert({field.name, field.qualified_name});
      }
    }
  }
  std::vector<std::set<MethodIndex>> callers(program.methods.size());
  std::set<MethodIndex> due;
  for (MethodIndex index = kTopLevel + 1; index < program.methods.size(); ++index) {
    due.insert(index);
    for (const Instruction& in : program.methods[index].code) {
      if (in.op == Op::kCall) callers[in.index].insert(index);
    }
  }

  std::vector<MethodFacts> facts(program.methods.size());
  while (!due.empty()) {
    for (const MethodIndex index : std::exchange(due, {})) {
      PointsTo analysis(known, program.methods[index]);
      facts[index] = std::move(analysis.facts());
      CallEffects& effects = known.effects[index];
      const CallEffects merged = {effects.escaping | analysis.effects().escaping,
                                  effects.returned | analysis.effects().returned};
      if (std::exchange(effects, merged) != merged) due.insert(callers[index].begin(), callers[index].end());
    }
  }
  return facts;
}

}  // namespace heaphammer::scenario
