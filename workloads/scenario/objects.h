#pragma once

#include <fmt/core.h>

#include <string>
#include <unordered_map>

#include "allocators/platform/assert.h"
#include "workloads/scenario/class_map.h"
#include "workloads/scenario/slots.h"

namespace heaphammer::scenario {

// What an instruction found when it last looked a field up.
struct FieldCache {
  const Fields* fields = nullptr;
  FieldPlace place;
};

// What the interpreters of one scenario's threads share.
struct SharedState {
  explicit SharedState(const Program& program) : classes(program), natives(program.natives.size()) {}

  ClassMap classes;
  std::vector<Value> natives;                                 // Their objects are in the store's native handles.
  std::unordered_map<std::int64_t, std::size_t> string_pool;  // From a text to the native handle of its String.
  std::uint64_t steps_left = UINT64_MAX;

  // Each top-level variable while the turn passes between threads: its value, and a native handle for its object.
  std::vector<std::pair<Value, std::size_t>> variables;
};

// Makes, reads and writes objects, with the checks that a JVM would make. Mistakes are Faults.
// Accesses are always inlined, since passing a Held through memory triples their cost.
template <class Store>
class Objects {
 public:
  using Ref = typename Store::Ref;
  using Held = scenario::Held<Store>;

  Objects(const Program& program, Store& store, Slots<Store>& slots, SharedState& shared)
      : program_(program),
        store_(store),
        slots_(slots),
        classes_(shared.classes),
        string_pool_(shared.string_pool),
        lasting_(program.classes.size()) {}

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

  // Whether `value` must become an object before it is stored in a field of that type.
  [[gnu::always_inline]] static bool NeedsObject(const Type& type, Value value) {
    return type.is_reference() && (value.is_number() || value.kind() == Value::Kind::kText);
  }

  // Text becomes a String, and a number its box, if the type allows. Any other value stays as it is, to be refused.
  // It allocates.
  [[gnu::noinline]] Held ToObject(const Type& type, Value value) {
    if (type.element || type.instance_of != kObjectClass) return {value};
    if (!value.is_number()) {
      const bool takes_text = program_.string_class && (type.box == kNone || type.is_type_variable);
      return takes_text ? Held::Of(StringOf(value)) : Held{value};
    }
    if (type.box == kNone || (type.is_type_variable && value != Value::Of(value.As<std::int32_t>()))) return {value};
    const Held box = Held::Of(store_.New(Load(type.box, {})));
    const FieldPlace& place = classes_.InstanceFields(type.box).places.front();
    Write(box, place.position, place.offset, place.declared->type, {value});
    return box;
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

  [[gnu::always_inline]] const FieldPlace& FieldToSet(const Instruction& access, FieldCache& cache, Held holder) {
    const FieldPlace& place = Find(access, cache, holder, FieldsOf(holder));
    if (place.declared->constant && access.op != Op::kInitField) {
      throw Fault(fmt::format("'{}' is a constant, and cannot be assigned to", program_.texts[access.index]));
    }
    return place;
  }

  [[gnu::always_inline]] void SetField(const FieldPlace& place, Held holder, Held value) {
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

  // That of the object's class without arguments, or none if the class has no constructors. It is on the heap.
  std::optional<MethodIndex> DefaultConstructorOf(Held object) {
    const ClassDeclaration& declared = program_.classes[FieldsOf(object)->owner];
    if (declared.constructors.empty()) return std::nullopt;
    const auto found = declared.constructors.find(0);
    if (found == declared.constructors.end())
      throw Fault(fmt::format("class {} has no constructor with 0 parameter(s)", declared.name));
    return found->second;
  }

  bool HoldsReferences(Held array) { return ElementTypeOf(array) == FieldType::kReference; }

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
  // As in Java, equal literals are one String, which is never collected. Its bytes are the text's as the file has them.
  Ref StringOf(Value text) {
    if (const auto known = string_pool_.find(text.bits()); known != string_pool_.end())
      return store_.Native(known->second);
    const std::size_t handle = string_pool_[text.bits()] = store_.AddNative();
    store_.SetNative(handle, store_.New(Load(*program_.string_class, {})));
    const std::string& characters = program_.texts[text.bits()];
    const Ref bytes = store_.NewArray(FieldType::kByte, characters.size());
    for (std::size_t index = 0; index < characters.size(); ++index) {
      store_.Set(bytes, store_.rules().array_base() + index, static_cast<std::int8_t>(characters[index]));
    }
    store_.SetReference(store_.Native(handle), classes_.InstanceFields(*program_.string_class).places.front().offset,
                        bytes);
    return store_.Native(handle);
  }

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
  ClassMap& classes_;
  std::unordered_map<std::int64_t, std::size_t>& string_pool_;
  std::vector<const ClassInfo*> lasting_;  // Those that have been loaded and will never be unloaded.
};

}  // namespace heaphammer::scenario
