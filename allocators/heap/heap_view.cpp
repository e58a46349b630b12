#include "allocators/heap/heap_view.h"

#include "allocators/heap/threads/mutator_thread.h"

namespace heaphammer {

std::vector<Root> HeapView::Roots() const {
  std::vector<Root> roots;
  const auto add = [&](RootKind kind, const WordIndex& slot, std::uint64_t thread) {
    if (slot != 0) roots.push_back({kind, model_.Instance(slot), &slot, thread});
  };
  for (const MutatorThread* const mutator : stop_.threads()) {
    for (const WordIndex& slot : mutator->locals.slots()) add(RootKind::kStack, slot, mutator->serial());
    for (const LockRecord& record : mutator->locks.records()) add(RootKind::kLock, record.object, mutator->serial());
  }
  for (const std::span<WordIndex> block : stop_.globals()) {
    for (const WordIndex& slot : block) add(RootKind::kNative, slot, 0);
  }
  for (const auto& [id, entry] : registry_.entries(stop_)) {
    if (entry.info->loader == nullptr) AppendClassRoots(*entry.info, roots);
  }
  return roots;
}

void HeapView::AppendClassRoots(const ClassInfo& info, std::vector<Root>& roots) const {
  const WordIndex object = ClassObjectOf(info);
  if (object == 0) return;
  const ClassInfo& statics = ClassOf(object);
  for (std::size_t index = 0; index < statics.fields.size(); ++index) {
    const FieldInfo& field = statics.fields[index];
    if (field.type != FieldType::kReference) continue;
    if (const WordIndex target = model_.Load(model_.AddressOf(object) + statics.field_offsets[index])) {
      roots.push_back({.kind = field.constant ? RootKind::kConstant : RootKind::kStatic,
                       .object = target,
                       .name = info.name + "." + field.name});
    }
  }
  roots.push_back({.kind = RootKind::kClass, .object = object, .name = info.name});
}

WordIndex HeapView::ClassObjectOf(const ClassInfo& info) const {
  const auto entry = registry_.entries(stop_).find(info.id);
  return entry == registry_.entries(stop_).end() ? 0 : model_.Instance(*entry->second.class_object);
}

}  // namespace heaphammer
