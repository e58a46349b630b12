#include "allocators/heap/diagnostics/verifier.h"

#include <sstream>

#include "allocators/objects/object_model.h"

namespace heaphammer {
namespace {

class Verifier {
 public:
  Verifier(Generations& generations, const ClassTable& classes)
      : generations_(generations), classes_(classes), model_(generations.base(), classes, generations.handles()) {
    for (std::size_t index = 0; index < states_.size(); ++index) {
      states_[index].resize(generations.spaces()[index].extent().size() / kWordBytes);
    }
  }

  std::optional<std::string> Run(const RootSet& roots) {
    generations_.old().pool().ForEachHole([&](Range hole) {
      if (!Occupy(0, hole, State::kHole)) Report(0, model_.ReferenceTo(hole.begin), "is a hole that overlaps another");
    });
    for (const Roots* const kind : roots.scavenged()) {
      for (const std::span<WordIndex> span : *kind) {
        for (const WordIndex root : span) Reach(0, root);
      }
    }
    while (!pending_.empty() && !problem_) {
      const WordIndex object = pending_.back();
      pending_.pop_back();
      Scan(object);
    }
    return problem_;
  }

 private:
  enum class State : std::uint8_t { kUnseen, kStart, kInside, kHole };

  void Report(WordIndex holder, WordIndex target, const char* what) {
    if (problem_) return;
    std::ostringstream text;
    text << std::hex << std::showbase << "offset " << target * kWordBytes << ' ' << what << " (reached from ";
    if (holder == 0) {
      text << "a root)";
    } else {
      text << "the " << classes_.Get(model_.ClassOf(model_.AddressOf(holder))).name << " at " << holder * kWordBytes
           << ')';
    }
    problem_ = text.str();
  }

  State* StatesAt(std::size_t space, const std::byte* address) {
    return states_[space].data() + (address - generations_.spaces()[space].extent().begin) / kWordBytes;
  }

  bool Occupy(std::size_t space, Range range, State state) {
    if (range.end > generations_.spaces()[space].extent().end) return false;
    const std::span states(StatesAt(space, range.begin), range.size() / kWordBytes);
    if (std::ranges::any_of(states, [](State seen) { return seen != State::kUnseen; })) return false;
    std::ranges::fill(states, state);
    return true;
  }

  void Reach(WordIndex holder, WordIndex reference) {
    if (reference == 0) return;
    const WordIndex target = model_.Instance(reference);
    std::byte* const object = model_.AddressOf(target);
    const auto& spaces = generations_.spaces();
    const auto found =
        std::ranges::find_if(spaces, [&](const Space& space) { return space.extent().Contains(object); });
    if (found == spaces.end()) return Report(holder, target, "is in no used part of the heap");
    const auto space = static_cast<std::size_t>(found - spaces.begin());
    State& state = *StatesAt(space, object);
    if (state == State::kStart) return;
    if (state == State::kHole) return Report(holder, target, "is in a hole");
    if (state == State::kInside) return Report(holder, target, "is inside another object");
    if (target * kWordBytes % model_.rules().alignment_bytes != 0) return Report(holder, target, "is misaligned");

    const MarkWord mark(GeneralModel::MarkOf(object).load(std::memory_order_relaxed));
    const bool at_rest = mark.state() == MarkWord::State::kUnlocked || mark.state() == MarkWord::State::kBiased;
    if (!at_rest || mark.self_forwarded()) return Report(holder, target, "has a bad mark word");
    if (!classes_.Has(model_.ClassOf(object))) return Report(holder, target, "has no class");
    if (model_.has_handles() && model_.handle(reference).class_id != classes_.Get(model_.ClassOf(object)).id) {
      return Report(holder, target, "is not of its handle's class");
    }
    const Range range = {object, object + model_.SizeOf(object, model_.ShapeOf(object))};
    if (!Occupy(space, range, State::kInside))
      return Report(holder, target, "overlaps an object, a hole or its space's end");
    state = State::kStart;
    pending_.push_back(target);
  }

  void Scan(WordIndex holder) {
    std::byte* const object = model_.AddressOf(holder);
    const WordIndex young_start = generations_.young_start();
    if (model_.ShapeOf(object).kind == ShapeKind::kReferenceArray) {
      const Range elements = model_.ElementsOf(object);
      const bool needs_barrier = GeneralModel::NeedsBarrier(object);
      if (holder >= young_start && needs_barrier)
        Report(holder, holder, "is young, but takes the barrier as an old array does");
      if (holder < young_start && !needs_barrier && !elements.empty() && !generations_.cards().AllDirty(elements))
        Report(holder, holder, "has a clean card, but skips the barrier");
    }
    model_.ForEachSlot(object, model_.ShapeOf(object), [&](std::byte* slot) {
      const WordIndex target = model_.Load(slot);
      if (holder < young_start && target >= young_start) {
        if (!generations_.cards().IsDirty(model_.OffsetOf(slot)))
          Report(holder, target, "is young, but its holder's card is clean");
        if (!generations_.starts().bits().Test(holder))
          Report(holder, target, "is young, but its holder's start is not recorded");
      }
      Reach(holder, model_.LoadReference(slot));
    });
  }

  Generations& generations_;
  const ClassTable& classes_;
  const GeneralModel model_;
  std::array<std::vector<State>, Generations::kSpaces> states_;  // By space and word.
  std::vector<WordIndex> pending_;
  std::optional<std::string> problem_;
};

}  // namespace

std::optional<std::string> FindCorruption(Generations& generations, const ClassTable& classes, const RootSet& roots) {
  return Verifier(generations, classes).Run(roots);
}

}  // namespace heaphammer
