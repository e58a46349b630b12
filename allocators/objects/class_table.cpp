#include "allocators/objects/class_table.h"

#include <algorithm>
#include <bit>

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

}  // namespace

ClassTable::ClassTable(const LayoutRules& rules)
    : rules_(rules),
      shapes_(kMaxClasses * sizeof(Shape), Pages::kSmall),
      infos_(kMaxClasses * sizeof(void*), Pages::kSmall) {
  for (std::size_t index = 0; index < kArrayClassNames.size(); ++index) {
    const auto type = static_cast<FieldType>(index);
    const ShapeKind kind = type == FieldType::kReference ? ShapeKind::kReferenceArray : ShapeKind::kPrimitiveArray;
    Add({.name = kArrayClassNames[index], .kind = kind, .element_type = type});
  }
}

const ClassInfo& ClassTable::Add(ClassInfo info) {
  const std::lock_guard lock(mutex_);
  if (classes_.size() + 1 == kMaxClasses) throw std::length_error("a heap holds fewer than 2^20 classes");
  info.id = static_cast<ClassId>(classes_.size() + 1);
  const ClassInfo& added = classes_.emplace_back(std::move(info));
  shapes_.As<Shape>()[added.id] = {added.reference_offsets, added.field_offsets.data(), added.instance_bytes,
                                   added.kind,
                                   static_cast<std::uint8_t>(std::countr_zero(rules_.Width(added.element_type)))};
  infos_.As<const ClassInfo*>()[added.id] = &added;
  return added;
}

const ClassInfo& ClassTable::Define(std::string name, const ClassInfo* super, std::span<const FieldInfo> own_fields) {
  if (super != nullptr && super->is_array()) throw std::invalid_argument(name + " cannot extend " + super->name);
  ClassInfo info = {.name = std::move(name), .super = super};
  if (super != nullptr) info.fields = super->fields;
  info.fields.insert(info.fields.end(), own_fields.begin(), own_fields.end());
  info.field_offsets.resize(info.fields.size());
  info.instance_bytes = LayOut(rules_, SpecsOf(info), info.field_offsets);
  for (std::size_t index = 0; index < info.fields.size(); ++index) {
    if (info.fields[index].type == FieldType::kReference) info.reference_offsets.push_back(info.field_offsets[index]);
  }
  std::ranges::sort(info.reference_offsets);
  return Add(std::move(info));
}

const ClassInfo& ClassTable::DefineDeclared(const Lineage& lineage, std::span<const FieldSpec> fields) {
  const ClassInfo*& defined = declared_[&lineage];
  if (defined != nullptr) return *defined;
  const ClassInfo* const super = lineage.super == nullptr ? nullptr : &DefineDeclared(*lineage.super, fields);
  std::vector<FieldInfo> own;
  for (const FieldSpec& field : fields) {
    if (field.depth == lineage.depth) own.push_back({std::string(field.name), field.type});
  }
  defined = &Define(std::string(lineage.name), super, own);
  return *defined;
}

ClassId ClassTable::ResolveFirst(std::atomic<std::uint32_t>& number, const Lineage& lineage,
                                 std::span<const FieldSpec> fields) {
  static std::mutex numbering;
  static std::uint32_t numbered = 0;
  if (const std::lock_guard lock(numbering); number.load(std::memory_order_relaxed) == 0) {
    if (numbered + 1 == kMaxTypes) throw std::length_error("a program declares fewer than 2^14 classes in C++");
    number.store(++numbered, std::memory_order_relaxed);
  }
  const std::lock_guard lock(mutex_);
  const ClassId id = DefineDeclared(lineage, fields).id;
  resolved_[number.load(std::memory_order_relaxed)].store(id, std::memory_order_release);
  return id;
}

}  // namespace heaphammer
