#include "workloads/scenario/placement.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "workloads/scenario/escape_analysis.h"
#include "workloads/scenario/inlining.h"

namespace heaphammer::scenario {
namespace {

Site Decide(const Program& program, const Method& method, const SiteFacts& facts, const EscapeOptions& options) {
  const Instruction& in = method.code[facts.instruction];
  Site site = {in.line, method.name, "(by name)", Placement::kHeap, facts.needs_heap};
  if (in.op == Op::kNew) site.type = program.classes[in.index].name;
  if (in.op == Op::kNewArray) site.type = std::string(NameOf(static_cast<FieldType>(in.index))) + "[]";
  if (!options.analysis) site.reason = "escape analysis is off";
  if (!site.reason.empty()) return site;
  const std::string obstacle = options.eliminate_allocations ? facts.needs_address : "EliminateAllocations is off";
  site.placement = obstacle.empty() ? Placement::kScalars : Placement::kFrame;
  site.reason =
      obstacle.empty() ? "it does not escape, and only its fields are used" : "it does not escape, but " + obstacle;
  return site;
}

// Gives each site that is off the heap a run of registers, one for each field or element.
class MethodRewriter {
 public:
  MethodRewriter(Program& program, Method& method, const MethodFacts& facts, std::span<const Site> sites)
      : program_(program), method_(method), facts_(facts), sites_(sites), first_(sites.size()) {}

  void Rewrite() {
    std::map<std::size_t, std::size_t> moved_site_at;
    for (std::size_t site = 0; site < sites_.size(); ++site) {
      if (sites_[site].placement == Placement::kHeap) continue;
      moved_site_at[facts_.sites[site].instruction] = site;
      first_[site] = static_cast<Register>(method_.registers.size());
      // Even an empty object takes one, which is its identity.
      method_.registers.resize(first_[site] + std::max<std::size_t>(facts_.sites[site].slots.size(), 1), kNone);
    }
    const std::vector<Instruction> code = std::exchange(method_.code, {});
    std::vector<std::uint32_t> starts;
    for (std::size_t at = 0; at < code.size(); ++at) {
      starts.push_back(static_cast<std::uint32_t>(method_.code.size()));
      line_ = code[at].line;
      const auto access = facts_.accesses.find(at);
      if (moved_site_at.contains(at)) {
        EmitCreation(code[at], moved_site_at.at(at));
      } else if (access != facts_.accesses.end() && sites_[access->second.site].placement == Placement::kScalars) {
        EmitAccess(code[at], access->second);
      } else {
        Emit(code[at]);
      }
      for (auto [death, end] = facts_.deaths.equal_range(at); death != end; ++death) EmitDeath(death->second);
    }
    for (Instruction& in : method_.code) {
      if (in.jumps()) in.index = starts[in.index];
    }
  }

 private:
  void Emit(Instruction in) {
    in.line = line_;
    method_.code.push_back(in);
  }

  void EmitConstant(Register to, Value value) {
    Emit({.op = Op::kConstant, .to = to, .index = static_cast<std::uint32_t>(program_.constants.size())});
    program_.constants.push_back(value);
  }

  void EmitCreation(const Instruction& in, std::size_t site) {
    const auto initializes = [&](ClassIndex index) { return program_.classes[index].initializer.has_value(); };
    if (in.op == Op::kNew && std::ranges::any_of(program_.AncestryOf(in.index), initializes)) {
      Emit({.op = Op::kClassObject, .to = in.to, .index = in.index});
    }
    if (sites_[site].placement == Placement::kFrame) {
      const Op op = in.op == Op::kNew ? Op::kNewInFrame : Op::kNewArrayInFrame;
      return Emit({.op = op, .to = in.to, .a = in.a, .index = in.index, .list = first_[site]});
    }
    Register slot = first_[site];
    for (const Type& type : facts_.sites[site].slots) EmitConstant(slot++, ZeroOf(type.storage));
    Emit({.op = Op::kNewScalars, .to = in.to, .index = in.op == Op::kNew ? in.index : kNone});
  }

  void EmitAccess(const Instruction& in, const KnownAccess& access) {
    const std::vector<Type>& slots = facts_.sites[access.site].slots;
    if (!access.slot) return EmitConstant(in.to, Value::Of(slots.size()));
    const auto slot = static_cast<Register>(first_[access.site] + *access.slot);
    if (in.c == kNone) return Emit({.op = Op::kMove, .to = in.to, .a = slot});
    Emit({.op = Op::kConvert, .to = slot, .a = in.c, .index = static_cast<std::uint32_t>(program_.types.size())});
    program_.types.push_back(slots[*access.slot]);
  }

  // A dead object's fields must not stay roots until its method returns.
  void EmitDeath(std::size_t site) {
    if (sites_[site].placement == Placement::kHeap) return;
    Register slot = first_[site];
    for (const Type& type : facts_.sites[site].slots) {
      if (type.is_reference()) Emit({.op = Op::kClear, .to = slot});
      ++slot;
    }
  }

  Program& program_;
  Method& method_;
  const MethodFacts& facts_;
  const std::span<const Site> sites_;
  std::vector<Register> first_;  // By site.
  std::uint32_t line_ = 0;
};

}  // namespace

std::string_view NameOf(Placement placement) {
  constexpr std::array kNames = {"heap", "frame", "scalars"};
  return kNames[static_cast<std::size_t>(placement)];
}

std::vector<Site> PlaceObjects(Program& program, const EscapeOptions& options) {
  if (options.analysis) InlineConstructors(program);
  const std::vector facts = AnalyseEscapes(program);
  std::vector<Site> sites;
  for (MethodIndex index = kTopLevel + 1; index < program.methods.size(); ++index) {
    Method& method = program.methods[index];
    for (const SiteFacts& site : facts[index].sites) sites.push_back(Decide(program, method, site, options));
    MethodRewriter(program, method, facts[index], std::span(sites).last(facts[index].sites.size())).Rewrite();
  }
  return sites;
}

}  // namespace heaphammer::scenario
