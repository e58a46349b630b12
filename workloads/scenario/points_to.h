// The escape analysis of one method: what each register, and each object that it makes, may point to at each step.
//
// A site has room for one object in the frame, and no object in the heap may point into a frame. So a site needs the
// heap if its object outlives the method, may be stored in an object in the heap, or is used after the site has run
// again.
#pragma once

#include <bitset>
#include <unordered_set>

#include "workloads/scenario/escape_analysis.h"
#include "workloads/scenario/limits.h"

namespace heaphammer::scenario {

// Some objects. Two bits stand for a parameter: the object itself, and all that it leads to.
using Targets = std::bitset<128>;

// What a method does with what it is given.
struct CallEffects {
  Targets escaping;
  Targets returned;

  bool operator==(const CallEffects&) const = default;
};

struct ProgramFacts {
  const Program& program;
  std::unordered_set<TextIndex> reference_fields;  // The names that some class gives to one.
  std::vector<CallEffects> effects;                // By method, as far as they are known.
};

class PointsTo {
 public:
  PointsTo(const ProgramFacts& known, const Method& method);

  MethodFacts& facts() { return facts_; }
  const CallEffects& effects() const { return effects_; }

 private:
  struct Cell {
    Targets targets;
    Targets stale;  // Sites that have run again since they made the object here.
  };
  using State = std::vector<Cell>;  // The registers, and then the contents of each tracked site's object.

  bool Converge();
  bool FitFrame();
  void GiveUp();
  void RunPass(bool recording);
  void Merge(std::optional<State>& into, const State& from);

  void Step(const Instruction& in);
  Targets Make(std::size_t tracked);
  Targets Access(const Instruction& in);
  Targets Call(const Instruction& in);
  void RecordDeaths(const Targets& overwritten);

  Targets Use(std::size_t cell);
  Targets Read(Register where) { return where == kNone ? Targets() : Use(where); }
  Targets ContentsOf(const Targets& holders);
  Cell& Contents(std::size_t tracked) { return state_[method_.registers.size() + tracked]; }
  std::optional<KnownAccess> Resolve(const Instruction& in, const Targets& holders) const;

  // `why` has a {} for the line.
  void Escape(const Targets& targets, std::string_view why);
  void NeedAddress(const Targets& targets, std::string_view why);
  void Note(Targets& noted, const Targets& targets, std::string SiteFacts::* reason, std::string_view why);

  template <class Visit>
  void ForEachTracked(const Targets& targets, Visit visit) const;

  const ProgramFacts& known_;
  const Method& method_;
  const std::vector<std::optional<std::int64_t>> constants_;
  MethodFacts facts_;
  CallEffects effects_;
  std::vector<std::size_t> tracked_;                   // The sites that might stay out of the heap.
  std::map<std::size_t, std::size_t> tracked_at_;      // Their numbers in that list, by instruction.
  std::map<std::size_t, std::optional<State>> joins_;  // At the targets of jumps.
  Targets on_heap_;
  Targets addressed_;

  // Of the current pass.
  State state_;
  std::size_t at_ = 0;
  bool recording_ = false;
  bool changed_ = false;
};

// By instruction: the length of a new array or the index of an element, where the file gives it as a number.
std::vector<std::optional<std::int64_t>> FindConstantOperands(const Program& program, const Method& method);

}  // namespace heaphammer::scenario
