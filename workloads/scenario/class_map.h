// From the classes that a store has loaded back to their declarations.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "allocators/objects/class_info.h"
#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

struct FieldPlace {
  const FieldDeclaration* declared = nullptr;
  std::uint32_t offset = 0;
  std::uint32_t position = 0;  // In order of declaration, inherited fields first.
};

// The fields of a class's instances, or of its class object. It is the same for every loader's copy of the class.
struct Fields {
  ClassIndex owner;
  bool statics;
  std::vector<FieldPlace> places{};
  std::unordered_map<TextIndex, FieldPlace> by_name{};  // A subclass's field hides one of the same name.
};

std::vector<FieldInfo> FieldInfosOf(const Program& program, const std::vector<FieldDeclaration>& fields);

class ClassMap {
 public:
  explicit ClassMap(const Program& program)
      : program_(program), instances_(program.classes.size()), statics_(program.classes.size()) {}

  // A loaded class must be noted before its first object is used, since ids are used again after unloading.
  void NoteInstances(ClassIndex index, const ClassInfo& info);
  void NoteStatics(ClassIndex index, const ClassInfo& of_class_object);

  // Null for arrays and the heap's own classes.
  const Fields* FieldsOf(const ClassInfo& info) const { return info.id < by_id_.size() ? by_id_[info.id] : nullptr; }

  // Requires that it has been noted.
  const Fields& InstanceFields(ClassIndex index) const { return *instances_[index]; }

  // Whether a field of reference type `type` may hold an object with these fields, or an array of `element`.
  bool Accepts(const Type& type, const Fields* fields, std::optional<FieldType> element) const {
    if (type.element) return type.element == element;
    if (type.instance_of == kObjectClass) return true;
    if (fields == nullptr || fields->statics) return false;
    std::optional<ClassIndex> ancestor = fields->owner;
    while (ancestor && ancestor != type.instance_of) ancestor = program_.classes[*ancestor].super;
    return ancestor.has_value();
  }

 private:
  void Note(const ClassInfo& info, const Fields& fields);

  const Program& program_;
  std::vector<std::unique_ptr<Fields>> instances_;
  std::vector<std::unique_ptr<Fields>> statics_;
  std::vector<const Fields*> by_id_;
};

}  // namespace heaphammer::scenario
