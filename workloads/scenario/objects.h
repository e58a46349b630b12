#pragma once

#include <fmt/core.h>

#include <string>

#include "allocators/platform/assert.h"
#include "workloads/scenario/class_map.h"
#include "workloads/scenario/slots.h"

namespace heaphammer::scenario {

// What an instruction found when it last looked a field up.
struct FieldCache {
  const Fields* fields = nullptr;
  FieldPlace place;
};

// Makes, reads and writes objects, with the checks that a JVM would make. Mistakes are Faults.
// Accesses are inlined by force: a Held that goes through memory triples their cost.
template <class Store>
class Objects {
 public:
  using Ref = typename Store::Ref;
  using Held = scenario::Held<Store>;

  Objects(const Program& program, Store& store, Slots<Store>& slots)
      : program_(program), store_(store), slots_(slots), classes_(program), lasting_(program.classes.size()) {}

  // `loader` is null for that of the running code.
  const ClassInfo& Load(ClassIndex index, Ref loader) {
    if (const ClassInfo* const known = lasting_[index]) [[likely]] {
      return *known;
    }
    const ClassInfo& info = store_.Load(index, loader);
    classes_.NoteInstances(index, info);
    if (!program_.classes[index].loadable) lasting_[index] = &info;
    return info;
  }

  ClassIndex ClassNamed(Held name) {
    if (name.value.kind() != Value::Kind::kText) Refuse("a class's name in quotes", name);
    const std::string& text = program_.texts[name.value.bits()];
    const auto found = program_.class_indices.find(text);
    if (found == program_.class_indices.end()) throw Fault(fmt::format("class {} was not found", text));
    return found->second;
  }

  Ref ClassObject(ClassIndex index, Ref loader) {
    const Ref object = store_.ClassObject(Load(index, loader));
    classes_.NoteStatics(index, store_.ClassOf(object));
    return object;
  }

  Ref NewArray(FieldType element, Held length) {
    if (!length.value.is_integer() || length.value.bits() < 0 || length.value.bits() > UINT32_MAX) {
      Refuse(fmt::format("an array's length, from 0 to {}", UINT32_MAX), length);
    }
    return store_.NewArray(element, length.value.bits());
  }

  // It does not initialise the class.
  Value NewInFrame(ClassIndex index, Slot first) {
    Load(index, {});
    for (const FieldPlace& place : classes_.InstanceFields(index).places) {
      slots_.Set(first + place.position, {ZeroOf(place.declared->type.storage)});
    }
    return Value::FrameInstance(first, index);
  }

  Value NewArrayInFrame(FieldType element, std::size_t length, Slot first) {
    for (Slot slot = first; slot < first + length; ++slot) slots_.Set(slot, {ZeroOf(element)});
    return Value::FrameArray(first, element, length);
  }

  // What a field of that type would hold after `held` is stored in it.
  [[gnu::always_inline]] Held Convert(const Type& type, Held held) {
    CheckStore(type, held);
    if (type.is_reference()) return held;
    return {WithPrimitive(type.storage, [&]<class V>(V) { return Value::Of(held.value.template As<V>()); })};
  }

  [[gnu::always_inline]] Held GetField(const Instruction& access, FieldCache& cache, Held holder) {
    const Fields* const fields = FieldsOf(holder);
    if (fields == nullptr && ElementTypeOf(holder) && program_.texts[access.index] == kLengthField) {
      return {Value::Of(LengthOf(holder))};
    }
    const FieldPlace& place = Find(access, cache, holder, fields);
    if (holder.value.in_frame()) return slots_.Get(holder.value.first_slot() + place.position);
    return Read(holder.object, place.offset, place.declared->type.storage);
  }

  [[gnu::always_inline]] void SetField(const Instruction& access, FieldCache& cache, Held holder, Held value) {
    const FieldPlace& place = Find(access, cache, holder, FieldsOf(holder));
    if (place.declared->constant && access.op != Op::kInitField) {
      throw Fault(fmt::format("'{}' is a constant, and cannot be assigned to", program_.texts[access.index]));
    }
    Write(holder, place.position, place.offset, place.declared->type, value);
  }

  [[gnu::always_inline]] Held GetElement(const Instruction& access, Held array, Held index) {
    const FieldType type = CheckElement(access, array, index);
    if (array.value.in_frame()) return slots_.Get(array.value.first_slot() + index.value.bits());
    return Read(array.object, OffsetOfElement(type, index), type);
  }

  [[gnu::always_inline]] void SetElement(const Instruction& access, Held array, Held index, Held value) {
    const FieldType type = CheckElement(access, array, index);
    Write(array, index.value.bits(), OffsetOfElement(type, index), {.storage = type}, value);
  }

  // The object that `instruction` is about.
  Ref Subject(const Instruction& instruction, Held held) {
    if (!held.value.is_object()) RefuseSubject(instruction, held, "an object");
    return held.object;
  }

  std::string Describe(Held held) {
    if (held.value.is_object()) return store_.ClassOf(held.object).name;
    if (const std::optional element = ElementTypeOf(held)) return fmt::format("{}[]", NameOf(*element));
    return held.value.in_frame() ? program_.classes[held.value.frame_class()].name : Spell(program_, held.value);
  }

  [[noreturn]] void Refuse(std::string_view expected, Held found) {
    throw Fault(fmt::format("expected {}, but found {}", expected, DescribeForError(found)));
  }

  [[noreturn]] void RefuseSubject(const Instruction& instruction, Held found, std::string_view expected) {
    const std::string& subject = program_.texts[instruction.subject];
    if (found.value == Value()) throw Fault(fmt::format("null dereference: '{}' is null", subject));
    throw Fault(fmt::format("'{}' is {}, not {}", subject, DescribeForError(found), expected));
  }

 private:
  std::string DescribeForError(Held held) {
    if (held.value.kind() == Value::Kind::kText) return "text";
    return (held.value.is_any_object() ? "an object of class " : "") + Describe(held);
  }

  [[gnu::always_inline]] const Fields* FieldsOf(Held held) {
    if (held.value.kind() == Value::Kind::kFrameInstance) return &classes_.InstanceFields(held.value.frame_class());
    return held.value.is_object() ? classes_.FieldsOf(store_.ClassOf(held.object)) : nullptr;
  }

  [[gnu::always_inline]] std::optional<FieldType> ElementTypeOf(Held held) {
    if (held.value.kind() == Value::Kind::kFrameArray) return held.value.frame_element();
    if (!held.value.is_object()) return std::nullopt;
    const ClassInfo& info = store_.ClassOf(held.object);
    return info.is_array() ? std::optional(info.element_type) : std::nullopt;
  }

  std::uint32_t LengthOf(Held array) {
    return array.value.in_frame() ? array.value.frame_length() : store_.Length(array.object);
  }

  [[gnu::always_inline]] const FieldPlace& Find(const Instruction& access, FieldCache& cache, Held holder,
                                                const Fields* fields) {
    if (fields == nullptr || fields != cache.fields) [[unlikely]] {
      cache = {fields, Search(access, holder, fields)};
    }
    return cache.place;
  }

  [[gnu::noinline]] FieldPlace Search(const Instruction& access, Held holder, const Fields* fields) {
    if (fields != nullptr && fields->by_name.contains(access.index)) return fields->by_name.at(access.index);
    const std::string& name = program_.texts[access.index];
    if (!holder.value.is_any_object()) RefuseSubject(access, holder, "an object");
    if (name == kLengthField && ElementTypeOf(holder)) throw Fault("an array's length cannot be assigned to");
    if (fields != nullptr && fields->statics) {
      throw Fault(fmt::format("class {} declares no static field '{}'", program_.classes[fields->owner].name, name));
    }
    throw Fault(fmt::format("'{}' is {}, which has no field '{}'", program_.texts[access.subject],
                            DescribeForError(holder), name));
  }

  [[gnu::always_inline]] FieldType CheckElement(const Instruction& access, Held array, Held index) {
    const std::optional type = ElementTypeOf(array);
    if (!type) RefuseSubject(access, array, "an array");
    if (!index.value.is_integer()) Refuse("a whole number as the index", index);
    if (static_cast<std::uint64_t>(index.value.bits()) >= LengthOf(array)) RefuseIndex(access, array, index);
    return *type;
  }

  [[noreturn]] void RefuseIndex(const Instruction& access, Held array, Held index) {
    throw Fault(fmt::format("index {} is out of bounds: '{}' has length {}", index.value.bits(),
                            program_.texts[access.subject], LengthOf(array)));
  }

  std::size_t OffsetOfElement(FieldType type, Held index) const {
    const LayoutRules& rules = store_.rules();
    return rules.array_base() + static_cast<std::size_t>(index.value.bits()) * rules.Width(type);
  }

  [[gnu::always_inline]] void CheckStore(const Type& type, Held held) {
    const bool fits = type.is_reference() && held.value.is_any_object()
                          ? classes_.Accepts(type, FieldsOf(held), ElementTypeOf(held))
                          : (type.is_reference() ? held.value == Value() : held.value.is_number());
    if (!fits) RefuseStore(type, held);
  }

  [[noreturn]] void RefuseStore(const Type& type, Held held) {
    throw Fault(fmt::format("cannot store {} where the type is {}", DescribeForError(held),
                            type.spelling == kNone ? NameOf(type.storage) : program_.texts[type.spelling]));
  }

  [[gnu::always_inline]] Held Read(Ref holder, std::size_t offset, FieldType type) {
    if (type == FieldType::kReference) return Held::Of(store_.GetReference(holder, offset));
    return {WithPrimitive(type, [&]<class V>(V) { return Value::Of(store_.template Get<V>(holder, offset)); })};
  }

  [[gnu::always_inline]] void Write(Held holder, std::size_t position, std::size_t offset, const Type& type,
                                    Held held) {
    if (holder.value.in_frame()) return slots_.Set(holder.value.first_slot() + position, Convert(type, held));
    CheckStore(type, held);
    Assert(!held.value.in_frame(), "an object in a frame escaped to the heap");
    if (type.is_reference()) return store_.SetReference(holder.object, offset, held.object);
    WithPrimitive(type.storage, [&]<class V>(V) { store_.Set(holder.object, offset, held.value.template As<V>()); });
  }

  const Program& program_;
  Store& store_;
  Slots<Store>& slots_;
  ClassMap classes_;
  std::vector<const ClassInfo*> lasting_;  // Those that have been loaded and will never be unloaded.
};

}  // namespace heaphammer::scenario
