#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "allocators/heap/classes.h"
#include "allocators/heap/diagnostics/histogram.h"
#include "allocators/heap/references.h"
#include "workloads/scenario/class_map.h"
#include "workloads/scenario/error.h"
#include "workloads/scenario/inspection.h"
#include "workloads/scenario/observer.h"
#include "workloads/scenario/step_recorder.h"
#include "workloads/scenario/store.h"

namespace heaphammer::scenario {

// Where the program's classes are loaded. A workload's threads each run a copy of the program on one heap, so each
// needs a loader of its own to have its own statics.
enum class Statics { kInBootLoader, kPerThread };

// The generational heap, as the interpreter uses it. M is Mutator or GeneralMutator.
template <class M>
class HeapStore {
 public:
  using Ref = heaphammer::Ref<Object>;
  static constexpr bool kTraces = true;

  // `steps` may be null.
  HeapStore(const Program& program, M& mutator, Statics statics, StepRecorder* steps = nullptr)
      : program_(program),
        mutator_(mutator),
        main_(*this),
        steps_(steps),
        home_(mutator),
        running_loader_(mutator),
        threads_{this} {
    if (statics == Statics::kPerThread && program.HasClassState()) {
      running_loader_ = home_ = heaphammer::NewLoader(mutator, home_, SourceOf(/*loadable=*/false));
    } else {
      SetBootSource(mutator, SourceOf(/*loadable=*/false));
    }
    for (std::size_t index = 0; index < program.natives.size(); ++index) AddNative();
  }

  // For another of a scenario's threads. It shares the classes and native handles of `main`, which must outlive it.
  HeapStore(HeapStore& main, M& mutator)
      : program_(main.program_),
        mutator_(mutator),
        main_(main),
        steps_(main.steps_),
        home_(mutator),
        running_loader_(mutator) {
    main.threads_.push_back(this);
  }

  HeapStore(const HeapStore&) = delete;
  HeapStore& operator=(const HeapStore&) = delete;
  ~HeapStore() {
    ResizeRoots(0);
    std::erase(main_.threads_, this);
  }

  void set_client(StoreClient& client) { client_ = &client; }
  StepRecorder* steps() const { return steps_; }

  // Says that this store's thread runs from now on.
  void TakeTurn() {
    main_.running_ = this;
    if (steps_ != nullptr) steps_->SetRunning(*client_, mutator_.serial());
  }

  const LayoutRules& rules() const { return mutator_.heap().classes().rules(); }
  void Poll() { mutator_.Poll(); }
  void Collect(CollectionKind kind) { mutator_.Collect(kind); }

  // Roots: one for each slot of the interpreter's, and one for each native handle.

  void ResizeRoots(std::size_t slots) {
    while (roots_.size() * kRootsPerBlock >= slots + kRootsPerBlock) roots_.pop_back();
    while (roots_.size() * kRootsPerBlock < slots)
      roots_.push_back(std::make_unique<LocalArray>(mutator_, kRootsPerBlock));
  }
  Ref Root(std::size_t slot) const { return roots_[slot / kRootsPerBlock]->get(slot % kRootsPerBlock); }
  void SetRoot(std::size_t slot, Ref object) { roots_[slot / kRootsPerBlock]->Set(slot % kRootsPerBlock, object); }
  Ref Native(std::size_t index) { return mutator_.Get(main_.natives_[index]); }
  void SetNative(std::size_t index, Ref object) { mutator_.Set(main_.natives_[index], object); }

  // Makes a handle beyond those that the program declares, and returns its index.
  std::size_t AddNative() {
    main_.natives_.emplace_back(mutator_.heap());
    return main_.natives_.size() - 1;
  }

  // Classes. New and ClassObject initialise them.

  // `loader` is null for that of the running code.
  const ClassInfo& Load(ClassIndex index, Ref loader) {
    const std::string& name = program_.classes[index].name;
    try {
      return LoadClass(mutator_, loader ? mutator_.template Cast<Loader>(loader) : running_loader_.get(), name);
    } catch (const ClassError&) {
      throw Fault(fmt::format("class {0} is loadable, so it needs a loader: 'l = new loader', 'new {0} in l'", name));
    }
  }
  Ref ClassObject(const ClassInfo& info) { return ClassObjectOf(mutator_, info); }
  Ref NewLoader() { return Created(heaphammer::NewLoader(mutator_, home_, SourceOf(/*loadable=*/true))); }
  Ref LoaderOfInstance(Ref object) { return LoaderOf(mutator_, ClassOf(object)); }

  // Objects.

  Ref New(const ClassInfo& info) { return Created(mutator_.New(info)); }
  Ref NewArray(FieldType element, std::size_t length) { return Created(mutator_.NewArray(element, length)); }
  const ClassInfo& ClassOf(Ref object) { return mutator_.ClassOf(object); }
  std::uint32_t Length(Ref array) { return Get<std::uint32_t>(array, rules().header_bytes); }

  template <class V>
  V Get(Ref object, std::size_t offset) {
    return mutator_.Get(object, At<V>{offset});
  }
  template <class V>
  void Set(Ref object, std::size_t offset, V value) {
    mutator_.Set(object, At<V>{offset}, value);
  }
  Ref GetReference(Ref object, std::size_t offset) { return mutator_.Get(object, At<Object>{offset}); }
  void SetReference(Ref object, std::size_t offset, Ref value) { mutator_.Set(object, At<Object>{offset}, value); }

  bool Is(Ref object, BuiltinKind kind) {
    if (kind == BuiltinKind::kReference) return ClassOf(object).strength != Strength::kStrong;
    if (kind == BuiltinKind::kQueue) return static_cast<bool>(mutator_.template Cast<ReferenceQueue>(object));
    return static_cast<bool>(mutator_.template Cast<Loader>(object));
  }

  // Soft, weak and phantom references.

  Ref NewReference(Strength strength, Ref referent_now, Ref queue_now) {
    const Local<Object> referent(mutator_, referent_now);
    Local<ReferenceQueue> queue(mutator_, mutator_.template Cast<ReferenceQueue>(queue_now));
    if (strength == Strength::kSoft) return Created(mutator_.template New<SoftReference>(referent, queue));
    if (strength == Strength::kWeak) return Created(mutator_.template New<WeakReference>(referent, queue));
    // A phantom reference shows that its referent has died only by being enqueued, so it always gets a queue.
    if (!queue) queue = mutator_.template Cast<ReferenceQueue>(NewQueue());
    return Created(mutator_.template New<PhantomReference>(referent, queue));
  }
  Ref Referent(Ref reference) { return heaphammer::Referent(mutator_, mutator_.template Cast<Reference>(reference)); }
  Ref NewQueue() { return Created(mutator_.template New<ReferenceQueue>()); }
  Ref Dequeue(Ref queue) { return heaphammer::Dequeue(mutator_, mutator_.template Cast<ReferenceQueue>(queue)); }

  // Headers.

  std::uint32_t Hash(Ref object) { return mutator_.IdentityHash(object); }
  std::size_t held_locks() const { return held_locks_; }

  // False if the action needs a lock that this thread does not hold.
  bool UseMonitor(MonitorAction action, Ref object, std::int64_t wait_ms) {
    if (action == MonitorAction::kLock) {
      mutator_.Lock(object);
      ++held_locks_;
      return true;
    }
    try {
      if (action == MonitorAction::kUnlock) mutator_.Unlock(object);
      if (action == MonitorAction::kWait) mutator_.Wait(object, std::chrono::milliseconds(wait_ms));
      if (action == MonitorAction::kNotify) mutator_.Notify(object);
      if (action == MonitorAction::kNotifyAll) mutator_.NotifyAll(object);
    } catch (const std::logic_error&) {
      return false;
    }
    held_locks_ -= action == MonitorAction::kUnlock;
    return true;
  }

  // What the statements of these names tell.

  Probe ProbeOf(Ref object) {
    using enum Probe::State;
    if (const auto reference = mutator_.template Cast<Reference>(object)) {
      if (ClassOf(object).strength != Strength::kPhantom) return {IsCleared(mutator_, reference) ? kCleared : kLive};
      return {mutator_.Get(reference, Reference::kQueue) ? kPending : kEnqueued};
    }
    if (!mutator_.IsYoung(object)) return {kOld};
    return {kYoung, UnlockedMarkOf(mutator_.MarkOf(object)).age()};
  }

  std::string Header(Ref object) {
    const MarkWord mark = mutator_.MarkOf(object);
    std::string_view thread;
    for (const HeapStore* const store : main_.threads_) {
      const bool biased_to_it = mark.state() == MarkWord::State::kBiased && mark.thread() == store->mutator_.serial();
      if (biased_to_it && program_.threads.size() > 1) thread = program_.threads[store->client_->thread()];
    }
    return DescribeHeader(mark, thread);
  }

  std::string Histogram() { return FormatHistogram(ClassHistogram(mutator_.heap())); }

  std::string Why(std::size_t slot) {
    return ExplainRetention(mutator_.heap(), RootId(slot), [this](const void* root) { return NameOfRoot(root); });
  }

  // For steps. It does not stop the world, which would retire every thread's TLAB.
  ObjectImage ImageOf(Ref object) {
    const ClassInfo& info = ClassOf(object);
    ObjectImage image = {mutator_.PathOf(object), mutator_.SizeOf(object),
                         info.is_array() ? rules().array_base() : rules().header_bytes, Header(object)};
    for (std::size_t index = 0; index < info.fields.size(); ++index) {
      const std::size_t offset = info.field_offsets[index];
      image.fields.push_back({offset, info.fields[index].name, SpellField(object, offset, info.fields[index].type)});
    }
    std::ranges::sort(image.fields, {}, &FieldValue::offset);
    const std::size_t count = info.is_array() ? Length(object) : image.fields.size();
    image.omitted_fields = Excess(count, kMostFieldsShown);
    if (!info.is_array()) {
      image.fields.resize(count - image.omitted_fields);
      return image;
    }
    image.fields.push_back({rules().header_bytes, "length", std::to_string(count)});
    for (std::size_t index = 0; index < count - image.omitted_fields; ++index) {
      const std::size_t offset = image.header_bytes + index * rules().Width(info.element_type);
      image.fields.push_back({offset, fmt::format("[{}]", index), SpellField(object, offset, info.element_type)});
    }
    return image;
  }

 private:
  static constexpr std::size_t kRootsPerBlock = 256;
  static constexpr std::size_t kMostFieldsShown = 8;

  // A key for Mutator::Get and Set. Unlike a FoundField's, its offset is wide enough for any element of an array.
  template <class V>
  struct At {
    using Value = V;
    std::size_t offset;
  };

  Ref Created(Ref object) {
    if (steps_ != nullptr) [[unlikely]] {
      steps_->OnCreated(ClassOf(object).name, [this, &object] { return ImageOf(object); });
    }
    return object;
  }

  std::string SpellField(Ref object, std::size_t offset, FieldType type) {
    if (type != FieldType::kReference) {
      return Spell(program_, WithPrimitive(type, [&]<class V>(V) { return Value::Of(Get<V>(object, offset)); }));
    }
    const Ref target = GetReference(object, offset);
    return target ? ClassOf(target).name + " at " + Spell(mutator_.PathOf(target).object) : "null";
  }

  std::string NameOfRoot(const void* root) const {
    for (const HeapStore* const store : main_.threads_) {
      for (std::size_t slot = 0; slot < store->roots_.size() * kRootsPerBlock; ++slot) {
        if (store->RootId(slot) == root) return store->client_->NameOfRoot(slot);
      }
    }
    const auto native = std::ranges::find(main_.natives_, root, &Global<Object>::id);
    if (native == main_.natives_.end()) return "";
    const auto index = static_cast<std::size_t>(native - main_.natives_.begin());
    return index < program_.natives.size() ? "the native handle " + program_.natives[index] : "the string pool";
  }

  const void* RootId(std::size_t slot) const { return roots_[slot / kRootsPerBlock]->id(slot % kRootsPerBlock); }

  // A workload's threads share the boot loader, whose source may so outlive this store. They do that only if no class
  // has an initialiser, which is all that uses `main`.
  ClassSource SourceOf(bool loadable) {
    return [main = &main_, &program = program_, loadable](std::string_view name) -> std::optional<ClassDefinition> {
      const ClassIndex index = program.class_indices.find(name)->second;
      const ClassDeclaration& declared = program.classes[index];
      if (declared.loadable != loadable) return std::nullopt;
      ClassDefinition definition = {declared.super ? program.classes[*declared.super].name : "",
                                    FieldInfosOf(program, declared.fields), FieldInfosOf(program, declared.statics)};
      if (declared.initializer) {
        definition.initializer = [main, index](MutatorCore&, const ClassInfo& info) {
          main->running_->Initialize(index, info);
        };
      }
      return definition;
    };
  }

  void Initialize(ClassIndex index, const ClassInfo& info) {
    const Local<Loader> interrupted(mutator_, running_loader_);
    running_loader_ = LoaderOf(mutator_, info);
    client_->RunInitializer(index);
    running_loader_ = interrupted;
  }

  const Program& program_;
  M& mutator_;
  HeapStore& main_;
  StepRecorder* const steps_;
  StoreClient* client_ = nullptr;
  Local<Loader> home_;  // Of the classes that are not loadable; null for the boot loader.
  Local<Loader> running_loader_;
  std::vector<std::unique_ptr<LocalArray>> roots_;
  std::size_t held_locks_ = 0;

  // Only main's are used.
  std::vector<Global<Object>> natives_;
  std::vector<HeapStore*> threads_;
  HeapStore* running_ = this;
};

}  // namespace heaphammer::scenario
