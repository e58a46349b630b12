#include "workloads/scenario/step_recorder.h"

#include <fmt/core.h>

#include <array>

#include "allocators/objects/mark_word_decoding.h"

namespace heaphammer::scenario {
namespace {

int FormOf(const Allocation& allocation) {
  constexpr int kSpaces = static_cast<int>(SpaceId::kSurvivor1) + 1;
  return static_cast<int>(allocation.source) * kSpaces + static_cast<int>(allocation.address.space);
}

bool MakesInstance(const Instruction& in) {
  return (in.op == Op::kNew || in.op == Op::kNewInFrame || in.op == Op::kNewScalars) && in.index != kNone;
}

}  // namespace

std::string_view NameOf(SpaceId space) {
  constexpr std::array kNames = {"old", "Eden", "S0", "S1"};
  return kNames[static_cast<std::size_t>(space)];
}

std::string Spell(HeapAddress address) { return fmt::format("{}+{}", NameOf(address.space), address.in_space); }

void StepRecorder::SetRunning(const StoreClient& machine, std::uint64_t serial) {
  machine_ = &machine;
  threads_[serial] = machine.thread();
}

std::string StepRecorder::Statement() const {
  constexpr std::array kMonitorWords = {"lock", "unlock", "wait", "notify", "notifyAll"};
  constexpr std::array kReferenceWords = {"", "soft", "weak", "phantom"};
  const Instruction& in = machine_->running();
  const auto with_subject = [&](const char* word) { return fmt::format("{} {}", word, program_.texts[in.subject]); };
  if (MakesInstance(in)) return "new " + program_.classes[in.index].name;
  switch (in.op) {
    case Op::kNewArray:
    case Op::kNewArrayInFrame:
      return fmt::format("new {}[]", NameOf(static_cast<FieldType>(in.index)));
    case Op::kNewScalars:
      return "new array";
    case Op::kNewByName:
      return "new, by name";
    case Op::kNewQueue:
      return "new queue";
    case Op::kNewLoader:
      return "new loader";
    case Op::kNewReference:
      return with_subject(kReferenceWords[in.index]);
    case Op::kClassObject:
      return "use of class " + program_.classes[in.index].name;
    case Op::kMonitor:
      return with_subject(kMonitorWords[in.index]);
    case Op::kHash:
      return with_subject("hash");
    case Op::kProbe:
      return with_subject("probe");
    default:
      return "text or a number is stored as an object";
  }
}

Step StepRecorder::NewStep(Step::Kind kind, std::string_view type) const {
  return {.kind = kind,
          .line = machine_->line(),
          .thread = program_.threads[machine_->thread()],
          .statement = Statement(),
          .site = &machine_->running(),
          .type = std::string(type)};
}

Step* StepRecorder::Begin(Step::Kind kind, int form, std::string_view type, const Allocation* allocation) {
  Key key = {&machine_->running(), machine_->thread(), kind, form, type};
  auto found = told_.find(key);
  const bool first = found == told_.end();
  if (first) {
    std::get<std::string_view>(key) = *types_.emplace(type).first;
    found = told_.emplace(key, NewStep(kind, type)).first;
  }
  Step& step = found->second;
  if (allocation != nullptr) step.allocation = *allocation;
  if (first) return &step;
  if (step.repeats++ == 0) repeated_.push_back(&step);
  if (allocation != nullptr) step.repeated_bytes += allocation->bytes;
  return nullptr;
}

void StepRecorder::Tell(const Step& step) {
  TellRepeats();
  observer_.OnStep(step);
}

void StepRecorder::TellRepeats() {
  for (Step* const step : repeated_) {
    step->object.reset();
    observer_.OnStep(*step);
    step->repeats = step->repeated_bytes = 0;
  }
  repeated_.clear();
}

// Classes.

void StepRecorder::OnClassStep(ClassStep step, const ClassInfo& info) {
  constexpr std::array kKinds = {Step::Kind::kLoaded, Step::Kind::kLinked, Step::Kind::kInitialized};
  const bool linked = step == ClassStep::kLinked;
  Step* const told = Begin(kKinds[static_cast<std::size_t>(step)], linked ? FormOf(allocation_) : 0, info.name,
                           linked ? &allocation_ : nullptr);
  if (told == nullptr) return;
  told->instance_bytes = info.instance_bytes;
  Tell(*told);
}

// Objects.

void StepRecorder::OnCreated(std::string_view type, const ImageReader& read) {
  Step* const told = Begin(Step::Kind::kCreated, FormOf(allocation_), type, &allocation_);
  if (told != nullptr) {
    told->object = read();
    Tell(*told);
  }
  ExpectConstructor(told);
}

void StepRecorder::OnCreatedOffHeap(Placement placement) {
  const Instruction& in = machine_->running();
  const std::string_view type = MakesInstance(in) ? std::string_view(program_.classes[in.index].name) : "array";
  Step* const told = Begin(Step::Kind::kCreated, 0, type, nullptr);
  if (told != nullptr) {
    told->placement = placement;
    Tell(*told);
  }
  ExpectConstructor(told);
}

// It pushes for exactly those instructions that the parser follows with a kConstructed.
void StepRecorder::ExpectConstructor(const Step* told) {
  const auto has_constructor = [&](ClassIndex index) {
    const ClassDeclaration& declared = program_.classes[index];
    return !declared.constructors.empty() || declared.origin != ClassDeclaration::Origin::kFile;
  };
  const Instruction& in = machine_->running();
  if (in.op != Op::kNewByName && !(MakesInstance(in) && has_constructor(in.index))) return;
  const bool tell = told != nullptr && has_constructor(program_.class_indices.at(told->type));
  constructing_[machine_->thread()].push_back(tell ? told : nullptr);
}

void StepRecorder::OnConstructed(const ImageReader& read) {
  std::vector<const Step*>& stack = constructing_[machine_->thread()];
  const Step* const created = stack.back();
  stack.pop_back();
  if (created == nullptr) return;
  Tell({.kind = Step::Kind::kConstructed,
        .line = created->line,
        .thread = created->thread,
        .statement = created->statement,
        .site = created->site,
        .type = created->type,
        .placement = created->placement,
        .object = read ? std::optional(read()) : std::nullopt});
}

void StepRecorder::OnProbed(std::string_view type, const ImageReader& read) {
  Step step = NewStep(Step::Kind::kProbed, type);
  step.object = read();
  Tell(step);
}

// Locks.

std::string StepRecorder::LockState(MarkWord mark) const {
  const std::string state(DecodeMarkWord(mark.bits(), MarkWordForm::kClassic64).state);
  return state == "biased" ? "biased to " + program_.threads[threads_.at(mark.thread())] : state;
}

void StepRecorder::OnLockChange(const LockChange& change) {
  constexpr int kStates = static_cast<int>(MarkWord::State::kForwarded) + 1;
  const int form = static_cast<int>(change.kind) * kStates + static_cast<int>(change.after.state());
  Step* const told = Begin(Step::Kind::kLock, form, "", nullptr);
  if (told == nullptr) return;
  told->lock = change.kind;
  told->lock_before = LockState(change.before);
  told->lock_after = LockState(change.after);
  Tell(*told);
}

// The run's other events.

void StepRecorder::OnCollections(std::uint32_t line, std::span<const Collection> collections) {
  TellRepeats();
  observer_.OnCollections(line, collections);
}

void StepRecorder::OnProbe(std::uint32_t line, std::string_view subject, const Probe& probe) {
  TellRepeats();
  observer_.OnProbe(line, subject, probe);
}

void StepRecorder::OnRemark(std::uint32_t line, Remark kind, const std::string& text) {
  TellRepeats();
  observer_.OnRemark(line, kind, text);
}

}  // namespace heaphammer::scenario
