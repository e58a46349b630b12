// The interpreter. It is written once for two kinds of Store: HeapStore, and CountedStore.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "workloads/scenario/objects.h"
#include "workloads/scenario/observer.h"
#include "workloads/scenario/step_recorder.h"
#include "workloads/scenario/store.h"

namespace heaphammer::scenario {

// One thread's run of a program. After an exception, it is only fit to be looked at and destroyed.
template <class Store>
class Machine final : public StoreClient {
 public:
  // Without an observer, the statements that only tell something do nothing.
  Machine(const Program& program, Store& store, Observer* observer)
      : Machine(program, store, observer, std::make_shared<SharedState>(program), /*thread=*/0) {}

  // For another of the scenario's threads.
  Machine(const Machine& main, Store& store, std::uint32_t thread)
      : Machine(main.program_, store, main.observer_, main.shared_, thread) {
    threads_ = main.threads_;
  }

  // A program with `thread` blocks needs this.
  void set_threads(ThreadControl& threads) { threads_ = &threads; }

  // Runs the top level from fresh variables, and leaves them as they end. Statics keep their values from run to run.
  // Returns the sum of the numbers that it printed or left in Program::results. Throws ScenarioError and
  // OutOfMemoryError.
  std::uint64_t Run() {
    slots_.Clear(0, slots_.size());
    for (std::uint32_t index = 0; index < shared_->natives.size(); ++index) SetNative(index, {});
    checksum_ = 0;
    RunBlock(program_.methods[kTopLevel].code.data());
    for (const Register where : program_.results) AddToChecksum(slots_.value(where));
    return checksum_;
  }

  // Runs the top level's code from `first` to a return.
  void RunBlock(const Instruction* first) {
    try {
      Execute(kTopLevel, 0, first);
    } catch (const Fault& fault) {
      throw ScenarioError(program_.file, line(), fault.what());
    } catch (const std::length_error& limit_of_the_heap) {
      throw ScenarioError(program_.file, line(), limit_of_the_heap.what());
    }
  }

  // All threads see the same top-level variables, which are in the frame of the thread that has the turn. These two
  // move them out of this thread's frame and into it.
  void GiveUpVariables() {
    ForEachVariable([&](Slot slot, Value& value, std::size_t native) {
      value = slots_.value(slot);
      store_.SetNative(native, slots_.Get(slot).object);
      slots_.Set(slot, {});
    });
  }
  void TakeVariables() {
    if (slots_.size() == 0) slots_.Grow(program_.methods[kTopLevel].registers.size());
    ForEachVariable([&](Slot slot, Value& value, std::size_t native) {
      slots_.Set(slot, {value, store_.Native(native)});
      store_.SetNative(native, {});
    });
  }

  // A step is a call or a round of a loop, on any thread. The run fails when none is left.
  std::uint64_t steps_left() const { return shared_->steps_left; }
  void LimitSteps(std::uint64_t steps) { shared_->steps_left = steps; }

  bool initializing() const { return initializers_ > 0; }

  std::uint32_t line() const override { return running_ == nullptr ? 1 : running_->line; }
  const Instruction& running() const override { return *running_; }
  std::uint32_t thread() const override { return thread_; }

  void RunInitializer(ClassIndex index) override {
    if (++initializers_ > kMaxClassNesting)
      throw Fault(fmt::format("initialisers nested more than {} deep", kMaxClassNesting));
    const Instruction* const interrupted = running_;
    const Slot base = frames_.back().end;
    const Slot end = slots_.size();
    // The store pushed Locals of its own before this call. Locals end in reverse order, so any roots that the
    // initialiser adds must be gone before it returns.
    const ScopeExit shrink([&] { slots_.Shrink(end, base); });
    const MethodIndex initializer = *program_.classes[index].initializer;
    Execute(initializer, base, program_.methods[initializer].code.data());
    running_ = interrupted;
    --initializers_;
  }

  std::string NameOfRoot(Slot slot) const override {
    const Frame& frame = *std::ranges::upper_bound(frames_, slot, {}, &Frame::end);
    const Method& method = program_.methods[frame.method];
    const TextIndex name = method.registers[slot - frame.base];
    return (name == kNone ? "a value in use" : "the variable " + program_.texts[name]) +
           (frame.method == kTopLevel ? "" : " of " + method.name);
  }

 private:
  using Ref = typename Store::Ref;
  using Held = scenario::Held<Store>;

  struct Frame {
    MethodIndex method;
    Slot base;
    Slot end;
    const Instruction* call;  // Null if no instruction called it.
  };

  Machine(const Program& program, Store& store, Observer* observer, std::shared_ptr<SharedState> shared,
          std::uint32_t thread)
      : program_(program),
        store_(store),
        observer_(observer),
        thread_(thread),
        shared_(std::move(shared)),
        slots_(store),
        objects_(program, store, slots_, *shared_) {
    for (const Method& method : program.methods) caches_.emplace_back(method.code.size());
    store.set_client(*this);
    if constexpr (Store::kTraces) steps_ = store.steps();
  }

  template <class Visit>
  void ForEachVariable(Visit visit) {
    const std::vector<TextIndex>& names = program_.methods[kTopLevel].registers;
    while (shared_->variables.size() < names.size()) shared_->variables.emplace_back(Value(), store_.AddNative());
    for (Slot slot = 0; slot < names.size(); ++slot) {
      if (names[slot] != kNone) visit(slot, shared_->variables[slot].first, shared_->variables[slot].second);
    }
  }

  void Push(MethodIndex method, Slot base, const Instruction* call) {
    if (frames_.size() > kMaxCallDepth) throw Fault(fmt::format("calls nested more than {} deep", kMaxCallDepth));
    const Slot end = base + program_.methods[method].registers.size();
    if (end > slots_.size()) slots_.Grow(end);
    frames_.push_back({method, base, end, call});
  }

  // Calls and backward jumps are the safepoints of code that does not allocate.
  void Step() {
    if (--shared_->steps_left == 0) throw Fault("the limit on steps was reached");
    store_.Poll();
  }

  void Execute(MethodIndex entry, Slot entry_base, const Instruction* next) {
    Push(entry, entry_base, nullptr);
    while (next != nullptr) {
      const Instruction& leaving = RunFrame(next);
      next = leaving.op == Op::kReturn ? Return(leaving) : Call(leaving);
    }
  }

  const Instruction* Call(const Instruction& call) {
    Step();
    const Frame caller = frames_.back();
    const std::vector<Register>& arguments = program_.methods[caller.method].lists[call.list];
    const std::optional callee =
        call.op == Op::kCall ? call.index : objects_.DefaultConstructorOf(slots_.Get(caller.base + arguments.front()));
    if (!callee) return &call + 1;
    Push(*callee, caller.end, &call);
    Slot parameter = caller.end;
    for (const Register argument : arguments) slots_.Set(parameter++, slots_.Get(caller.base + argument));
    return program_.methods[*callee].code.data();
  }

  const Instruction* Return(const Instruction& instruction) {
    const Frame frame = frames_.back();
    frames_.pop_back();
    if (frame.call == nullptr) return nullptr;
    slots_.Set(frames_.back().base + frame.call->to, Optional(frame.base, instruction.a));
    slots_.Clear(frame.base, frame.end);
    return frame.call + 1;
  }

  // Runs the newest frame up to a call or a return, and gives that back.
  const Instruction& RunFrame(const Instruction* next) {
    const Slot base = frames_.back().base;
    const Instruction* const code = program_.methods[frames_.back().method].code.data();
    FieldCache* const caches = caches_[frames_.back().method].data();
    const auto get = [&](Register where) { return slots_.Get(base + where); };
    while (true) {
      const Instruction& in = *(running_ = next++);
      const Slot to = base + in.to;
      switch (in.op) {
        case Op::kConstant:
          slots_.Set(to, {program_.constants[in.index]});
          break;
        case Op::kMove:
          slots_.Set(to, get(in.a));
          break;
        case Op::kClear:
          slots_.Set(to, {});
          break;
        case Op::kCalculate:
          slots_.Set(to, {Calculate(static_cast<Operator>(in.index), base + in.a, base + in.b)});
          break;
        case Op::kEqual:
          slots_.Set(to, {Value::Of(Equal(get(in.a), get(in.b)))});
          break;
        case Op::kNot:
          slots_.Set(to, {Value::Of(!IsTrue(base + in.a))});
          break;
        case Op::kJump:
          Step();
          next = code + in.index;
          break;
        case Op::kJumpIf:
        case Op::kJumpUnless:
          if (IsTrue(base + in.a) == (in.op == Op::kJumpIf)) next = code + in.index;
          break;
        case Op::kRepeat:
          if (StartRound(in, base)) next = code + in.index;
          break;
        case Op::kCall:
        case Op::kCallByName:
        case Op::kReturn:
          return in;
        case Op::kNew:
          slots_.Set(to, Held::Of(store_.New(objects_.Load(in.index, LoaderOf(in, base)))));
          break;
        case Op::kNewArray:
          slots_.Set(to, Held::Of(objects_.NewArray(static_cast<FieldType>(in.index), get(in.a))));
          break;
        case Op::kNewInFrame:
          slots_.Set(to, {objects_.NewInFrame(in.index, base + in.list)});
          if (steps_ != nullptr) steps_->OnCreatedOffHeap(Placement::kFrame);
          break;
        case Op::kNewArrayInFrame:
          slots_.Set(
              to, {objects_.NewArrayInFrame(static_cast<FieldType>(in.index), get(in.a).value.bits(), base + in.list)});
          if (steps_ != nullptr) steps_->OnCreatedOffHeap(Placement::kFrame);
          break;
        case Op::kNewScalars:
          slots_.Set(to, {});
          if (steps_ != nullptr) steps_->OnCreatedOffHeap(Placement::kScalars);
          break;
        case Op::kConstructed:
          if (steps_ != nullptr) TellConstructed(get(in.a));
          slots_.Set(to, get(in.a));
          break;
        case Op::kConvert:
          slots_.Set(to, objects_.Convert(program_.types[in.index], ToStore(program_.types[in.index], get(in.a))));
          break;
        case Op::kGetField:
          slots_.Set(to, objects_.GetField(in, caches[&in - code], get(in.a)));
          break;
        case Op::kSetField:
        case Op::kInitField: {
          const FieldPlace& place = objects_.FieldToSet(in, caches[&in - code], get(in.a));
          const Held value = ToStore(place.declared->type, get(in.c));
          objects_.SetField(place, get(in.a), value);
          break;
        }
        case Op::kGetElement:
          slots_.Set(to, objects_.GetElement(in, get(in.a), get(in.b)));
          break;
        case Op::kSetElement: {
          Held value = get(in.c);
          if (value.value.kind() == Value::Kind::kText && objects_.HoldsReferences(get(in.a)))
            value = ToStore({}, value);
          objects_.SetElement(in, get(in.a), get(in.b), value);
          break;
        }
        default:
          if (const Held result = RunRare(in, base); in.to != kNone) slots_.Set(to, result);
      }
    }
  }

  // It may allocate, so the holder must be read after it.
  [[gnu::always_inline]] Held ToStore(const Type& type, Held held) {
    return objects_.NeedsObject(type, held.value) ? objects_.ToObject(type, held.value) : held;
  }

  [[gnu::noinline]] void TellConstructed(Held object) {
    if constexpr (Store::kTraces) {
      steps_->OnConstructed(object.object ? [this, &object] { return store_.ImageOf(object.object); }
                                          : StepRecorder::ImageReader());
    }
  }

  [[gnu::noinline]] Held RunRare(const Instruction& in, Slot base) {
    const Held a = Optional(base, in.a);
    switch (in.op) {
      case Op::kNewByName:
        return Held::Of(store_.New(objects_.Load(objects_.ClassNamed(a), LoaderOf(in, base))));
      case Op::kClassObject:
        return Held::Of(objects_.ClassObject(in.index, LoaderOf(in, base)));
      case Op::kNewReference: {
        if (a.value != Value()) objects_.Subject(in, a);
        const Ref queue = Builtin(base, in.b, BuiltinKind::kQueue, "a queue after 'in'");
        return Held::Of(store_.NewReference(static_cast<Strength>(in.index), a.object, queue));
      }
      case Op::kReferent:
        if (!store_.Is(objects_.Subject(in, a), BuiltinKind::kReference)) objects_.RefuseSubject(in, a, "a reference");
        return Held::Of(store_.Referent(a.object));
      case Op::kGetNative:
        return {shared_->natives[in.index], store_.Native(in.index)};
      case Op::kSetNative:
        SetNative(in.index, slots_.Get(base + in.c));
        return {};
      case Op::kCollect:
        store_.Collect(static_cast<CollectionKind>(in.index));
        return {};
      case Op::kThrow:
        throw Fault(fmt::format("{} is thrown, and a scenario catches nothing", program_.texts[in.index]));
      case Op::kPrint:
        Print(in, base);
        return {};
      case Op::kProbe:
      case Op::kWhy:
      case Op::kHistogram:
        Tell(in, base, a);
        return {};
      default:
        if constexpr (Store::kTraces) return RunOnHeap(in, base, a);
        return {};
    }
  }

  // The instructions that FindUncountable looks for.
  Held RunOnHeap(const Instruction& in, Slot base, Held a) {
    if (in.op == Op::kNewQueue) return Held::Of(store_.NewQueue());
    if (in.op == Op::kNewLoader) return Held::Of(store_.NewLoader());
    if (in.op == Op::kThread) {
      threads_->RunBlock(in.index, &in + 2);
      return {};
    }
    const Ref subject = objects_.Subject(in, a);
    if (in.op == Op::kLoaderOf) return Held::Of(store_.LoaderOfInstance(subject));
    if (in.op == Op::kHash) return {Value::Of(store_.Hash(subject))};
    if (in.op == Op::kPoll) return Held::Of(store_.Dequeue(Builtin(base, in.a, BuiltinKind::kQueue, "a queue")));
    if (in.op == Op::kHeader) {
      Say(in, Remark::kHeader, [&] { return store_.Header(subject); });
      return {};
    }
    const Held wait_ms = in.b == kNone ? Held{Value::Of(0)} : slots_.Get(base + in.b);
    if (!wait_ms.value.is_integer() || wait_ms.value.bits() < 0 || wait_ms.value.bits() > kMaxWaitMs) {
      objects_.Refuse(fmt::format("milliseconds, from 0 to {}", kMaxWaitMs), wait_ms);
    }
    if (!store_.UseMonitor(static_cast<MonitorAction>(in.index), subject, wait_ms.value.bits())) {
      throw Fault(fmt::format("'{}' is not locked{}", program_.texts[in.subject],
                              program_.threads.size() > 1 ? " by thread " + program_.threads[thread_] : ""));
    }
    if (threads_ != nullptr) threads_->OfferTurn();
    return {};
  }

  void Tell(const Instruction& in, Slot base, Held subject) {
    if (in.op == Op::kHistogram) return Say(in, Remark::kHistogram, [&] { return store_.Histogram(); });
    Probe probe = {subject.value.in_frame() ? Probe::State::kFrame : Probe::State::kNull};
    if (subject.value != Value() && !subject.value.in_frame()) objects_.Subject(in, subject);
    if (in.op == Op::kWhy) {
      Say(in, Remark::kWhy, [&] { return subject.object ? store_.Why(base + in.a) : "it is null"; });
    } else if (observer_ != nullptr) {
      if (subject.object) probe = store_.ProbeOf(subject.object);
      observer_->OnProbe(in.line, program_.texts[in.subject], probe);
      if constexpr (Store::kTraces) {
        if (steps_ == nullptr || !subject.object) return;
        steps_->OnProbed(store_.ClassOf(subject.object).name, [&] { return store_.ImageOf(subject.object); });
      }
    }
  }

  template <class Text>
  void Say(const Instruction& in, Remark kind, Text text) {
    if (observer_ == nullptr) return;
    observer_->OnRemark(in.line, kind, in.subject == kNone ? text() : program_.texts[in.subject] + ": " + text());
  }

  void Print(const Instruction& in, Slot base) {
    const std::vector<Register>& list = program_.methods[frames_.back().method].lists[in.list];
    for (const Register where : list) AddToChecksum(slots_.value(base + where));
    Say(in, Remark::kPrint, [&] {
      std::string text;
      for (const Register where : list) text += objects_.Describe(slots_.Get(base + where)) + ' ';
      if (!text.empty()) text.pop_back();
      return text;
    });
  }

  void AddToChecksum(Value value) {
    if (value.is_number()) checksum_ += value.As<std::int64_t>();
  }

  void SetNative(std::uint32_t index, Held held) {
    shared_->natives[index] = held.value;
    store_.SetNative(index, held.object);
  }

  Held Optional(Slot base, Register where) const { return where == kNone ? Held{} : slots_.Get(base + where); }

  // Null if the instruction has no such operand.
  Ref Builtin(Slot base, Register where, BuiltinKind kind, std::string_view expected) {
    const Held held = Optional(base, where);
    if (where != kNone && !(held.object && store_.Is(held.object, kind))) objects_.Refuse(expected, held);
    return held.object;
  }

  [[gnu::always_inline]] Ref LoaderOf(const Instruction& in, Slot base) {
    return in.b == kNone ? Ref{} : Builtin(base, in.b, BuiltinKind::kLoader, "a loader after 'in'");
  }

  Value Number(Slot slot) {
    if (!slots_.value(slot).is_number()) objects_.Refuse("a number", slots_.Get(slot));
    return slots_.value(slot);
  }

  [[gnu::always_inline]] Value Calculate(Operator op, Slot a, Slot b) {
    if (slots_.value(a).is_integer() && slots_.value(b).is_integer()) [[likely]] {
      return Value::Of(CalculateIntegers(op, slots_.value(a).bits(), slots_.value(b).bits()));
    }
    const double left = Number(a).real();
    return CalculateReals(op, left, Number(b).real());
  }

  static bool Equal(Held a, Held b) {
    const bool reals = a.value.is_number() && b.value.is_number() && !(a.value.is_integer() && b.value.is_integer());
    return reals ? a.value.real() == b.value.real() : a.value == b.value && a.object == b.object;
  }

  [[gnu::always_inline]] bool IsTrue(Slot slot) {
    if (!slots_.value(slot).is_integer()) objects_.Refuse("a condition, such as 'x != null'", slots_.Get(slot));
    return slots_.value(slot).bits() != 0;
  }

  [[gnu::always_inline]] bool StartRound(const Instruction& in, Slot base) {
    const Value rounds = slots_.value(base + in.a);
    const Value done = slots_.value(base + in.b);
    if (!rounds.is_integer() || rounds.bits() < 0) objects_.Refuse("a count of rounds", slots_.Get(base + in.a));
    if (done == rounds) return false;
    slots_.Set(base + in.b, {Value::Of(done.bits() + 1)});
    if (in.to != kNone) slots_.Set(base + in.to, {done});
    Step();
    return true;
  }

  const Program& program_;
  Store& store_;
  Observer* const observer_;
  StepRecorder* steps_ = nullptr;
  ThreadControl* threads_ = nullptr;
  const std::uint32_t thread_;
  const std::shared_ptr<SharedState> shared_;
  Slots<Store> slots_;
  Objects<Store> objects_;
  std::vector<std::vector<FieldCache>> caches_;  // By method and instruction.
  std::vector<Frame> frames_;
  const Instruction* running_ = nullptr;
  std::size_t initializers_ = 0;
  std::uint64_t checksum_ = 0;
};

}  // namespace heaphammer::scenario
