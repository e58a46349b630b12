#include "workloads/scenario/points_to.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace heaphammer::scenario {
namespace {

constexpr std::size_t kUnknownBit = 0;  // Any object that is certainly in the heap.
constexpr std::size_t kNoObjectBit = 1;
constexpr std::size_t ParameterBit(std::size_t parameter) { return 2 + 2 * parameter; }
constexpr std::size_t InsideBit(std::size_t parameter) { return ParameterBit(parameter) + 1; }
constexpr std::size_t SiteBit(std::size_t tracked) { return ParameterBit(kMaxParameters) + tracked; }
constexpr std::size_t kMaxTracked = Targets().size() - SiteBit(0);

constexpr Targets kUnknown = 1U << kUnknownBit;
constexpr Targets kNoObject = 1U << kNoObjectBit;
constexpr Targets kFromCaller = (std::uint64_t{1} << SiteBit(0)) - (std::uint64_t{1} << ParameterBit(0));

// These keep the time for a file in proportion to its length. HotSpot does not compile huge methods either.
constexpr std::size_t kMaxInstructions = 8000;
constexpr std::size_t kMaxCellsAtJoins = 50'000;
constexpr int kMaxPasses = 50;

std::string_view WhyOperandEscapes(Op op) {
  if (op == Op::kSetNative) return "it is stored in a native handle at line {}";
  if (op == Op::kNewReference) return "a soft, weak or phantom reference to it is made at line {}";
  return "line {} needs it to have a header";
}

}  // namespace

std::vector<std::optional<std::int64_t>> FindConstantOperands(const Program& program, const Method& method) {
  std::vector<std::optional<std::int64_t>> operands(method.code.size());
  std::vector<std::optional<std::int64_t>> temporaries(method.registers.size());
  for (std::size_t at = 0; at < method.code.size(); ++at) {
    const Instruction& in = method.code[at];
    if (in.op == Op::kNewArray) operands[at] = temporaries[in.a];
    if (in.op == Op::kGetElement || in.op == Op::kSetElement) operands[at] = temporaries[in.b];
    // Only the result of && or ||, which a jump tests, is written in more than one place.
    if (in.jumps() && in.a != kNone) temporaries[in.a].reset();
    if (in.to == kNone || method.registers[in.to] != kNone) continue;
    const bool whole = in.op == Op::kConstant && program.constants[in.index].is_integer();
    temporaries[in.to] = whole ? std::optional(program.constants[in.index].bits()) : std::nullopt;
  }
  return operands;
}

PointsTo::PointsTo(const ProgramFacts& known, const Method& method)
    : known_(known),
      method_(method),
      constants_(FindConstantOperands(known.program, method)),
      facts_{FindSites(known.program, method)},
      on_heap_(kUnknown) {
  for (std::size_t site = 0; site < facts_.sites.size(); ++site) {
    std::string& needs_heap = facts_.sites[site].needs_heap;
    if (needs_heap.empty() && tracked_.size() == kMaxTracked) needs_heap = "the method has too many sites to follow";
    if (!needs_heap.empty()) continue;
    tracked_at_[facts_.sites[site].instruction] = tracked_.size();
    tracked_.push_back(site);
  }
  for (const Instruction& in : method.code) {
    if (in.jumps()) joins_[in.index];
  }
  const std::size_t cells = method.registers.size() + tracked_.size();
  if (method.code.size() > kMaxInstructions || cells * joins_.size() > kMaxCellsAtJoins || !Converge()) {
    GiveUp();
    return;
  }
  RunPass(/*recording=*/true);
  effects_.escaping = on_heap_ & kFromCaller;
}

bool PointsTo::Converge() {
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    changed_ = false;
    RunPass(/*recording=*/false);
    if (!changed_ && FitFrame()) return true;
  }
  return false;
}

// False if that has sent a site to the heap.
bool PointsTo::FitFrame() {
  std::size_t slots = 0;
  ForEachTracked(~on_heap_, [&](std::size_t tracked) {
    const std::size_t wanted = facts_.sites[tracked_[tracked]].slots.size();
    if (slots + wanted > kMaxFrameSlots) return Escape(Targets().set(SiteBit(tracked)), "the frame is full");
    slots += wanted;
  });
  return !changed_;
}

void PointsTo::GiveUp() {
  for (SiteFacts& site : facts_.sites) {
    if (site.needs_heap.empty()) site.needs_heap = "the method is too large to analyse";
  }
  effects_ = {kFromCaller, kFromCaller};
}

void PointsTo::RunPass(bool recording) {
  recording_ = recording;
  state_.assign(method_.registers.size() + tracked_.size(), {});
  for (std::size_t where = 0; where < method_.registers.size(); ++where) {
    state_[where].targets.set(where < method_.parameters ? ParameterBit(where) : kNoObjectBit);
  }
  bool reachable = true;
  for (at_ = 0; at_ < method_.code.size(); ++at_) {
    if (const auto join = joins_.find(at_); join != joins_.end()) {
      if (reachable) Merge(join->second, state_);
      reachable = join->second.has_value();
      if (reachable) state_ = *join->second;
    }
    if (!reachable) continue;
    const Instruction& in = method_.code[at_];
    Step(in);
    if (in.jumps()) Merge(joins_[in.index], state_);
    reachable = in.op != Op::kJump && in.op != Op::kReturn;
  }
}

void PointsTo::Merge(std::optional<State>& into, const State& from) {
  if (!into) {
    into = from;
    changed_ = true;
  }
  for (std::size_t index = 0; index < from.size(); ++index) {
    Cell& cell = (*into)[index];
    const Cell merged = {cell.targets | from[index].targets, cell.stale | from[index].stale};
    changed_ |= merged.targets != cell.targets || merged.stale != cell.stale;
    cell = merged;
  }
}

void PointsTo::Step(const Instruction& in) {
  Targets result = kNoObject;
  switch (in.op) {
    case Op::kMove:
    case Op::kConstructed:
      result = Read(in.a);
      break;
    case Op::kGetField:
    case Op::kGetElement:
    case Op::kSetField:
    case Op::kInitField:
    case Op::kSetElement:
      result = Access(in);
      break;
    case Op::kCall:
      result = Call(in);
      break;
    case Op::kReturn:
      effects_.returned |= Read(in.a) & kFromCaller;
      Escape(Read(in.a) & ~kFromCaller, "it is returned at line {}");
      break;
    case Op::kPrint:
      for (const Register where : method_.lists[in.list]) NeedAddress(Read(where), "it is printed at line {}");
      break;
    case Op::kRepeat:
      // The counter is written only if the jump is taken.
      NeedAddress(Read(in.a), "line {} uses it whole");
      if (in.to != kNone) state_[in.to].targets |= kNoObject;
      return;
    case Op::kConstant:
    case Op::kClear:
    case Op::kConvert:  // Of a number: only PlaceObjects converts references, after this analysis.
    case Op::kCalculate:
    case Op::kEqual:
    case Op::kNot:
    case Op::kJump:
    case Op::kJumpIf:
    case Op::kJumpUnless:
    case Op::kProbe:
      NeedAddress(Read(in.a) | Read(in.b), "line {} uses it whole");
      break;
    default:
      Escape(Read(in.a) | Read(in.b) | Read(in.c), WhyOperandEscapes(in.op));
      result = tracked_at_.contains(at_) ? Make(tracked_at_.at(at_)) : kUnknown | kNoObject;
  }
  if (in.to == kNone) return;
  const Targets overwritten = std::exchange(state_[in.to], {result, {}}).targets;
  if (recording_) RecordDeaths(overwritten);
}

Targets PointsTo::Make(std::size_t tracked) {
  Contents(tracked) = {};
  for (Cell& cell : state_) {
    if (cell.targets[SiteBit(tracked)]) cell.stale.set(SiteBit(tracked));
  }
  return Targets().set(SiteBit(tracked));
}

Targets PointsTo::Access(const Instruction& in) {
  const Targets holders = Read(in.a);
  const bool of_element = in.op == Op::kGetElement || in.op == Op::kSetElement;
  NeedAddress(Read(in.b), "line {} uses it whole");
  if (const std::optional known = Resolve(in, holders); !known) {
    NeedAddress(holders, holders.count() > 1 ? "at line {} a variable may hold it or something else"
                                             : "line {} does not name one of its fields or elements outright");
  } else if (recording_) {
    facts_.accesses.emplace(at_, *known);
  }
  const bool of_reference = of_element || known_.reference_fields.contains(in.index);
  if (in.c == kNone) return of_reference ? ContentsOf(holders) : kNoObject;

  const Targets value = Read(in.c);
  NeedAddress(value, "it is stored in another object at line {}");
  if ((holders & kFromCaller).any()) Escape(value, "it is stored in an object of the caller's at line {}");
  if ((holders & on_heap_).any()) Escape(value, "it is stored in a static or an object in the heap at line {}");
  ForEachTracked(holders, [&](std::size_t tracked) { Contents(tracked).targets |= value; });
  return {};
}

std::optional<KnownAccess> PointsTo::Resolve(const Instruction& in, const Targets& holders) const {
  std::optional<std::size_t> site;
  if (holders.count() == 1) ForEachTracked(holders, [&](std::size_t tracked) { site = tracked_[tracked]; });
  if (!site) return std::nullopt;
  const SiteFacts& facts = facts_.sites[*site];
  const bool is_array = method_.code[facts.instruction].op == Op::kNewArray;
  if (in.op == Op::kGetElement || in.op == Op::kSetElement) {
    const auto index = static_cast<std::size_t>(constants_[at_].value_or(-1));
    return is_array && index < facts.slots.size() ? std::optional(KnownAccess{*site, index}) : std::nullopt;
  }
  if (is_array && in.op == Op::kGetField && known_.program.texts[in.index] == kLengthField) return {{*site, {}}};
  const auto nearest = std::find_if(facts.fields.rbegin(), facts.fields.rend(), [&](const FieldDeclaration* field) {
    return field->name == in.index || field->qualified_name == in.index;
  });
  if (nearest == facts.fields.rend() || ((*nearest)->constant && in.op == Op::kSetField)) return std::nullopt;
  return KnownAccess{*site, facts.fields.rend() - nearest - 1};
}

Targets PointsTo::Call(const Instruction& in) {
  const CallEffects& callee = known_.effects[in.index];
  const std::string& name = known_.program.methods[in.index].name;
  Targets result = kUnknown | kNoObject;
  const std::vector<Register>& arguments = method_.lists[in.list];
  for (std::size_t parameter = 0; parameter < arguments.size(); ++parameter) {
    const Targets given = Read(arguments[parameter]);
    Targets inside = ContentsOf(given);
    for (Targets before; before != inside; inside |= ContentsOf(inside)) before = inside;
    NeedAddress(given, "it is passed to " + name + " at line {}");
    if (callee.escaping[ParameterBit(parameter)]) Escape(given, "it escapes in " + name + ", called at line {}");
    if (callee.escaping[InsideBit(parameter)]) Escape(inside, "it may escape in " + name + ", called at line {}");
    if (callee.returned[ParameterBit(parameter)]) result |= given;
    if (callee.returned[InsideBit(parameter)]) result |= inside;
    // The callee may store into these objects, and all that it can store is in the heap.
    ForEachTracked(given | inside, [&](std::size_t tracked) { Contents(tracked).targets |= kUnknown; });
  }
  return result;
}

void PointsTo::RecordDeaths(const Targets& overwritten) {
  const auto with_contents = [this](Targets targets) {
    for (Targets seen; seen != targets;) {
      const Targets fresh = targets & ~seen;
      seen = targets;
      ForEachTracked(fresh, [&](std::size_t tracked) { targets |= Contents(tracked).targets; });
    }
    return targets;
  };
  if ((overwritten >> SiteBit(0)).none()) return;
  Targets held;
  for (std::size_t where = 0; where < method_.registers.size(); ++where) held |= state_[where].targets;
  ForEachTracked(with_contents(overwritten) & ~with_contents(held),
                 [&](std::size_t tracked) { facts_.deaths.emplace(at_, tracked_[tracked]); });
}

Targets PointsTo::Use(std::size_t cell) {
  Escape(state_[cell].stale, "one from an earlier round of the loop may be used at line {}");
  return state_[cell].targets;
}

Targets PointsTo::ContentsOf(const Targets& holders) {
  Targets contents = kNoObject;
  if ((holders & (on_heap_ | kFromCaller)).any()) contents |= kUnknown;
  for (std::size_t parameter = 0; parameter < method_.parameters; ++parameter) {
    if (holders[ParameterBit(parameter)] || holders[InsideBit(parameter)]) contents.set(InsideBit(parameter));
  }
  ForEachTracked(holders, [&](std::size_t tracked) { contents |= Use(method_.registers.size() + tracked); });
  return contents;
}

void PointsTo::Escape(const Targets& targets, std::string_view why) {
  Note(on_heap_, targets, &SiteFacts::needs_heap, why);
}

void PointsTo::NeedAddress(const Targets& targets, std::string_view why) {
  Note(addressed_, targets, &SiteFacts::needs_address, why);
}

void PointsTo::Note(Targets& noted, const Targets& targets, std::string SiteFacts::* reason, std::string_view why) {
  const Targets fresh = targets & ~noted & ~kNoObject;
  if (fresh.none()) return;
  ForEachTracked(fresh, [&](std::size_t tracked) {
    facts_.sites[tracked_[tracked]].*reason =
        fmt::format(fmt::runtime(why), method_.code[std::min(at_, method_.code.size() - 1)].line);
  });
  noted |= fresh;
  changed_ = true;
}

template <class Visit>
void PointsTo::ForEachTracked(const Targets& targets, Visit visit) const {
  for (std::size_t tracked = 0; tracked < tracked_.size(); ++tracked) {
    if (targets[SiteBit(tracked)]) visit(tracked);
  }
}

}  // namespace heaphammer::scenario
