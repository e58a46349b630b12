#include "workloads/scenario/counted_store.h"

#include <fmt/core.h>

#include "allocators/heap/diagnostics/histogram.h"
#include "workloads/scenario/class_map.h"
#include "workloads/scenario/error.h"

namespace heaphammer::scenario {

const Instruction* FindUncountable(const Program& program) {
  return program.Find({Op::kNewQueue, Op::kPoll, Op::kNewLoader, Op::kHash, Op::kMonitor, Op::kHeader, Op::kThread});
}

CountedStore::CountedStore(const Program& program, Backend::Client& memory, std::size_t heap_bytes)
    : program_(program),
      memory_(memory),
      heap_bytes_(heap_bytes),
      classes_(LayoutRules{.reference_bytes = sizeof(Ref)}),
      infos_(program.classes.size()),
      natives_(program.natives.size()) {
  if (const Instruction* const found = FindUncountable(program)) {
    throw ScenarioError(
        program.file, found->line,
        "queues, loaders, locks, threads, hashes and headers need the generational heap: use --reclaim gc");
  }
  reference_classes_ = {{Strength::kSoft, &classes_.Define("SoftReference", nullptr, {})},
                        {Strength::kWeak, &classes_.Define("WeakReference", nullptr, {})},
                        {Strength::kPhantom, &classes_.Define("PhantomReference", nullptr, {})}};
}

// Classes.

const ClassInfo& CountedStore::Load(ClassIndex index, Ref /*loader*/) {
  if (infos_[index] != nullptr) return *infos_[index];
  const ClassDeclaration& declared = program_.classes[index];
  if (declared.loadable) throw Fault(fmt::format("class {} is loadable, and loaders need --reclaim gc", declared.name));
  const ClassInfo* const super = declared.super ? &Load(*declared.super, nullptr) : nullptr;
  const ClassInfo& info = classes_.Define(declared.name, super, FieldInfosOf(program_, declared.fields));
  loaded_.resize(info.id + 1);
  loaded_[info.id] = {index, &classes_.Define(info.name + ".class", nullptr, FieldInfosOf(program_, declared.statics))};
  return *(infos_[index] = &info);
}

CountedStore::Ref CountedStore::ClassObject(const ClassInfo& info) {
  const LoadedClass loaded = loaded_[info.id];
  if (loaded.class_object != nullptr) return loaded.class_object;
  Replace(loaded_[info.id].class_object, Create(*loaded.statics, loaded.statics->instance_bytes));
  if (info.super != nullptr) ClassObject(*info.super);
  if (program_.classes[loaded.index].initializer) client_->RunInitializer(loaded.index);
  return loaded_[info.id].class_object;
}

// Creation.

CountedStore::Ref CountedStore::New(const ClassInfo& info) {
  ClassObject(info);
  return Create(info, info.instance_bytes);
}

CountedStore::Ref CountedStore::NewArray(FieldType element, std::size_t length) {
  const ClassInfo& info = classes_.ArrayOf(element);
  const Ref array = Create(info, SizeOf(info, length));
  Set(array, rules().header_bytes, static_cast<std::uint32_t>(length));
  return array;
}

std::size_t CountedStore::SizeOf(const ClassInfo& info, std::size_t length) const {
  return rules().Align(rules().array_base() + length * rules().Width(info.element_type));
}

CountedStore::Ref CountedStore::Create(const ClassInfo& info, std::size_t bytes) {
  void* block = memory_.Allocate(bytes);
  if (block == nullptr) {
    ClearSoftReferences();
    block = memory_.Allocate(bytes);
    if (block == nullptr) throw OutOfMemoryError(bytes, heap_bytes_);
  }
  const auto object = static_cast<Ref>(std::memset(block, 0, bytes));
  Set(object, sizeof(std::uint64_t), info.id);
  if (info.id >= census_.size()) census_.resize(info.id + 1);
  ++census_[info.id].objects;
  census_[info.id].bytes += bytes;
  return object;
}

// Counting.

void CountedStore::Replace(Ref& holder, Ref object) {
  Counter::Increment(object);
  Release(std::exchange(holder, object));
}

void CountedStore::Release(Ref object) {
  counter_.Release(object, [this](void* dead) { Destroy(static_cast<Ref>(dead)); });
}

void CountedStore::Destroy(Ref object) {
  const ClassInfo& info = ClassOf(object);
  const auto let_go = [&](std::size_t offset) { counter_.Owe(GetReference(object, offset)); };
  const std::size_t length = info.is_array() ? Length(object) : 0;
  for (const std::uint32_t offset : info.reference_offsets) let_go(offset);
  if (info.kind == ShapeKind::kReferenceArray) {
    for (std::size_t index = 0; index < length; ++index) let_go(rules().array_base() + index * sizeof(Ref));
  }
  if (Get<bool>(object, kLinkedOffset)) Unlink(object);
  const std::size_t bytes = info.is_array() ? SizeOf(info, length) : info.instance_bytes;
  --census_[info.id].objects;
  census_[info.id].bytes -= bytes;
  ++released_.objects;
  released_.bytes += bytes;
  memory_.Release(object, bytes);
}

void CountedStore::DropRoots() {
  for (Ref& root : roots_) Replace(root, nullptr);
  for (Ref& root : natives_) Replace(root, nullptr);
  for (LoadedClass& loaded : loaded_) Replace(loaded.class_object, nullptr);
}

// Soft, weak and phantom references.

bool CountedStore::Is(Ref object, BuiltinKind kind) const {
  return kind == BuiltinKind::kReference && links_.contains(object);
}

CountedStore::Ref CountedStore::NewReference(Strength strength, Ref referent, Ref /*queue*/) {
  const ClassInfo& info = *reference_classes_.at(strength);
  const Ref reference = Create(info, info.instance_bytes);
  links_[reference] = {strength, referent};
  Set(reference, kLinkedOffset, true);
  if (referent == nullptr) return reference;
  referrers_[referent].insert(reference);
  Set(referent, kLinkedOffset, true);
  if (strength == Strength::kSoft) Counter::Increment(referent);
  return reference;
}

CountedStore::Ref CountedStore::Referent(Ref reference) const {
  const Link& link = links_.at(reference);
  return link.strength == Strength::kPhantom ? nullptr : link.referent;
}

void CountedStore::Unlink(Ref object) {
  if (const auto referrers = referrers_.extract(object)) {
    for (const Ref reference : referrers.mapped()) links_[reference] = {links_[reference].strength, nullptr, true};
  }
  const auto link = links_.extract(object);
  if (!link || link.mapped().referent == nullptr) return;
  referrers_[link.mapped().referent].erase(object);
  if (link.mapped().strength == Strength::kSoft && soft_links_count_) counter_.Owe(link.mapped().referent);
}

// Takes every soft reference's count off its referent. Referents that nothing else holds are released, which clears
// their references; the others get the count back.
void CountedStore::ClearSoftReferences() {
  const auto soft_referents = [this] {
    std::vector<Ref> referents;
    for (const auto& [reference, link] : links_) {
      if (link.strength == Strength::kSoft) referents.push_back(link.referent);
    }
    return referents;
  };
  soft_links_count_ = false;
  for (const Ref referent : soft_referents()) Release(referent);
  soft_links_count_ = true;
  for (const Ref referent : soft_referents()) Counter::Increment(referent);
}

// What statements tell.

Probe CountedStore::ProbeOf(Ref object) const {
  using enum Probe::State;
  const auto found = links_.find(object);
  if (found == links_.end()) return {kLive};
  const Link& link = found->second;
  if (link.strength == Strength::kPhantom) return {link.cleared ? kEnqueued : kPending};
  return {link.referent == nullptr ? kCleared : kLive};
}

CountedStore::Tally CountedStore::live() const {
  Tally sum;
  for (const Tally& tally : census_) sum = {sum.objects + tally.objects, sum.bytes + tally.bytes};
  return sum;
}

std::string CountedStore::Histogram() const {
  std::vector<HistogramRow> rows;
  for (ClassId id = 0; id < census_.size(); ++id) {
    if (census_[id].objects != 0) rows.push_back({classes_.Get(id).name, census_[id].objects, census_[id].bytes});
  }
  return FormatHistogram(rows);
}

std::string CountedStore::Why(std::size_t slot) const {
  const auto link = links_.find(roots_[slot]);
  const Ref object = link == links_.end() ? roots_[slot] : link->second.referent;
  if (object == nullptr) return "the reference is cleared";
  return fmt::format("{} has a count of {}; counting does not know who holds it", ClassOf(object).name,
                     Counter::CountOf(object).load(std::memory_order_relaxed));
}

}  // namespace heaphammer::scenario
