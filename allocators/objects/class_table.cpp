#include "allocators/objects/class_table.h"

#include <algorithm>
#include <array>
#include <bit>

#include "allocators/objects/builtin_classes.h"

namespace heaphammer {
namespace {

constexpr std::array kArrayClassNames = {"boolean[]", "byte[]", "char[]",   "short[]", "int[]",
                                         "float[]",   "long[]", "double[]", "Object[]"};

std::vector<FieldSpec> SpecsOf(const ClassInfo& info) {
  std::vector<const ClassInfo*> ancestry;
  for (const ClassInfo* ancestor = &info; ancestor != nullptr; ancestor = ancestor->super) ancestry.push_back(ancestor);
  std::reverse(ancestry.begin(), ancestry.end());
  std::vector<FieldSpec> specs;
  std::uint32_t depth = 0;
  for (const FieldInfo& field : info.fields) {
    while (specs.size() == ancestry[depth]->fields.size()) ++depth;
    specs.push_back({field.name, field.type, depth});
  }
  return specs;
}

Strength StrengthOf(const Lineage& lineage, Strength inherited) {
  if (&lineage == &SoftReference::kClass) return Strength::kSoft;
  if (&lineage == &WeakReference::kClass) return Strength::kWeak;
  return &lineage == &PhantomReference::kClass ? Strength::kPhantom : inherited;
}

}  // namespace

// The process's declared classes, in order of id, and its tables. Lock this before any table.
struct ClassTable::Declarations {
  struct Declared {
    ClassId id;
    std::string name;
    ClassId super;
    std::vector<FieldInfo> own_fields;
    Strength strength;
  };

  // Never destroyed, since a heap may be among the program's statics.
  static Declarations& Get() {
    static auto* const kOnly = new Declarations;
    return *kOnly;
  }

  static void DefineIn(ClassTable& table, const Declared& declared) {
    const ClassInfo* const super = declared.super == 0 ? nullptr : &table.Get(declared.super);
    std::unique_ptr<ClassInfo> info = table.Derive(declared.name, super, declared.own_fields);
    info->strength = declared.strength;
    table.Add(std::move(info), declared.id);
  }

  ClassId Declare(const Lineage& lineage, std::span<const FieldSpec> fields) {
    const ClassId super = lineage.super == nullptr ? 0 : Declare(*lineage.super, fields);
    const Strength inherited = super == 0 ? Strength::kStrong : classes[super - kFirstDeclaredId].strength;
    Declared declared = {static_cast<ClassId>(kFirstDeclaredId + classes.size()),
                         std::string(lineage.name),
                         super,
                         {},
                         StrengthOf(lineage, inherited)};
    for (const FieldSpec& field : fields) {
      if (field.depth == lineage.depth)
        declared.own_fields.push_back({std::string(field.name), field.type, field.constant});
    }
    // A library that is loaded in place of another may have a different class at the same address.
    if (const auto found = ids.find(&lineage); found != ids.end()) {
      const Declared& known = classes[found->second - kFirstDeclaredId];
      if (known.name == declared.name && known.super == super && known.own_fields == declared.own_fields)
        return known.id;
    }
    if (classes.size() + 1 == kMaxTypes) throw std::length_error("a program declares fewer than 4096 classes in C++");
    for (ClassTable* const table : tables) DefineIn(*table, declared);
    return ids[&lineage] = classes.emplace_back(std::move(declared)).id;
  }

  std::mutex mutex;
  std::vector<Declared> classes;
  std::map<const Lineage*, ClassId> ids;
  ClassId array_id_end = kFirstTypedArrayId;
  std::vector<ClassTable*> tables;
};

ClassTable::ClassTable(const LayoutRules& rules)
    : rules_(rules), shapes_(kIdEnd * sizeof(Shape), Pages::kSmall), infos_(kIdEnd * sizeof(void*), Pages::kSmall) {
  for (std::size_t index = 0; index < kArrayClassNames.size(); ++index) {
    auto info = std::make_unique<ClassInfo>();
    info->name = kArrayClassNames[index];
    info->element_type = static_cast<FieldType>(index);
    info->kind = info->element_type == FieldType::kReference ? ShapeKind::kReferenceArray : ShapeKind::kPrimitiveArray;
    Add(std::move(info), ArrayId(static_cast<FieldType>(index)));
  }
  AddArrayIds(kObjectArrayId);

  Declarations& declarations = Declarations::Get();
  const std::lock_guard lock(declarations.mutex);
  for (const Declarations::Declared& declared : declarations.classes) Declarations::DefineIn(*this, declared);
  for (ClassId id = kFirstTypedArrayId; id < declarations.array_id_end; id += 2) AddArrayIds(id);
  declarations.tables.push_back(this);
}

ClassTable::~ClassTable() {
  Declarations& declarations = Declarations::Get();
  const std::lock_guard lock(declarations.mutex);
  std::erase(declarations.tables, this);
}

const ClassInfo& ClassTable::Add(std::unique_ptr<ClassInfo> info, ClassId id) {
  const std::lock_guard lock(mutex_);
  info->id = id;
  const ClassInfo& added = *(classes_[id] = std::move(info));
  shapes_.As<Shape>()[id] = {
      .reference_offsets = added.reference_offsets,
      .field_offsets = added.field_offsets.data(),
      .instance_bytes = added.instance_bytes,
      .kind = added.kind,
      .element_shift = static_cast<std::uint8_t>(std::countr_zero(rules_.Width(added.element_type))),
      .strength = added.strength,
      .special =
          added.kind == ShapeKind::kReferenceArray || added.strength != Strength::kStrong || added.loader != nullptr};
  infos_.As<const ClassInfo*>()[id] = &added;
  return added;
}

void ClassTable::AddArrayIds(ClassId even_id) {
  for (const ClassId id : {even_id, even_id | kBarrierBit}) {
    shapes_.As<Shape>()[id] = shapes()[kObjectArrayId];
    infos_.As<const ClassInfo*>()[id] = &Get(kObjectArrayId);
  }
}

void ClassTable::Remove(const ClassInfo& info) {
  const std::lock_guard lock(mutex_);
  const ClassId id = info.id;
  free_ids_.push_back(id);
  infos_.As<const ClassInfo*>()[id] = nullptr;
  classes_.erase(id);
}

std::vector<const ClassInfo*> ClassTable::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<const ClassInfo*> all;
  all.reserve(classes_.size());
  for (const auto& [id, info] : classes_) all.push_back(info.get());
  return all;
}

std::unique_ptr<ClassInfo> ClassTable::Derive(std::string name, const ClassInfo* super,
                                              std::span<const FieldInfo> own_fields) const {
  if (super != nullptr && super->is_array()) throw std::invalid_argument(name + " cannot extend " + super->name);
  auto info = std::make_unique<ClassInfo>();
  info->name = std::move(name);
  info->super = super;
  if (super != nullptr) {
    info->fields = super->fields;
    info->strength = super->strength;
  }
  info->fields.insert(info->fields.end(), own_fields.begin(), own_fields.end());
  info->field_offsets.resize(info->fields.size());
  info->instance_bytes = LayOut(rules_, SpecsOf(*info), info->field_offsets);
  for (std::size_t index = 0; index < info->fields.size(); ++index) {
    if (info->fields[index].type == FieldType::kReference)
      info->reference_offsets.push_back(info->field_offsets[index]);
  }
  std::ranges::sort(info->reference_offsets);
  return info;
}

const ClassInfo& ClassTable::Define(std::string name, const ClassInfo* super, std::span<const FieldInfo> own_fields,
                                    const WordIndex* loader) {
  if (super != nullptr && super->loader != nullptr && loader == nullptr) {
    throw std::invalid_argument(name + " would outlive its superclass " + super->name + ", which can be unloaded");
  }
  std::unique_ptr<ClassInfo> info = Derive(std::move(name), super, own_fields);
  info->loader = loader;
  const std::lock_guard lock(mutex_);
  if (free_ids_.empty()) {
    if (next_id_ == kMaxClasses) throw std::length_error("a heap holds fewer than 2^20 classes");
    free_ids_.push_back(next_id_++);
  }
  const ClassInfo& added = Add(std::move(info), free_ids_.back());
  free_ids_.pop_back();
  return added;
}

ClassId ClassTable::ResolveFirst(DeclaredId& id, const Lineage& lineage, std::span<const FieldSpec> fields) {
  Declarations& declarations = Declarations::Get();
  const std::lock_guard lock(declarations.mutex);
  const ClassId declared = declarations.Declare(lineage, fields);
  std::atomic_ref(id).store(DeclaredId{declared}, std::memory_order_release);
  return declared;
}

ClassId ClassTable::ResolveFirstArray(DeclaredId& id) {
  Declarations& declarations = Declarations::Get();
  const std::lock_guard lock(declarations.mutex);
  if (id != DeclaredId{}) return static_cast<ClassId>(id);  // Another thread was first.
  const ClassId declared = declarations.array_id_end;
  if (declared == kIdEnd) throw std::length_error("a program uses at most 4096 types of array");
  declarations.array_id_end += 2;
  for (ClassTable* const table : declarations.tables) table->AddArrayIds(declared);
  std::atomic_ref(id).store(DeclaredId{declared}, std::memory_order_release);
  return declared;
}

}  // namespace heaphammer
