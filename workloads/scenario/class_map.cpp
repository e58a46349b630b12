#include "workloads/scenario/class_map.h"

namespace heaphammer::scenario {
namespace {

// `offsets` goes with fields.places.
void AddPlaces(Fields& fields, const std::vector<FieldDeclaration>& declared, std::span<const std::uint32_t> offsets) {
  for (const FieldDeclaration& field : declared) {
    const auto position = static_cast<std::uint32_t>(fields.places.size());
    fields.by_name[field.name] = fields.places.emplace_back(FieldPlace{&field, offsets[position], position});
    if (field.qualified_name != kNone) fields.by_name[field.qualified_name] = fields.places.back();
  }
}

}  // namespace

std::vector<FieldInfo> FieldInfosOf(const Program& program, const std::vector<FieldDeclaration>& fields) {
  std::vector<FieldInfo> infos;
  infos.reserve(fields.size());
  for (const FieldDeclaration& field : fields) {
    infos.push_back({program.texts[field.name], field.type.storage, field.constant});
  }
  return infos;
}

void ClassMap::NoteInstances(ClassIndex index, const ClassInfo& info) {
  std::unique_ptr<Fields>& fields = instances_[index];
  if (!fields) {
    fields = std::make_unique<Fields>(Fields{index, /*statics=*/false});
    for (const ClassIndex ancestor : program_.AncestryOf(index)) {
      AddPlaces(*fields, program_.classes[ancestor].fields, info.field_offsets);
    }
  }
  Note(info, *fields);
}

void ClassMap::NoteStatics(ClassIndex index, const ClassInfo& of_class_object) {
  std::unique_ptr<Fields>& fields = statics_[index];
  if (!fields) {
    const std::vector<FieldDeclaration>& declared = program_.classes[index].statics;
    fields = std::make_unique<Fields>(Fields{index, /*statics=*/true});
    AddPlaces(*fields, declared, std::span(of_class_object.field_offsets).last(declared.size()));
  }
  Note(of_class_object, *fields);
}

void ClassMap::Note(const ClassInfo& info, const Fields& fields) {
  if (info.id >= by_id_.size()) by_id_.resize(info.id + 1);
  by_id_[info.id] = &fields;
}

}  // namespace heaphammer::scenario
