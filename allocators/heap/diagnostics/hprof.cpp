#include "allocators/heap/diagnostics/hprof.h"

#include <array>
#include <map>
#include <stdexcept>
#include <unordered_map>

#include "allocators/heap/diagnostics/hprof_classes.h"
#include "allocators/objects/builtin_classes.h"

namespace heaphammer {
namespace {

class HprofWriter {
  using Id = HprofStream::Id;
  using enum HprofStream::Record;
  using enum HprofStream::SubRecord;

 public:
  HprofWriter(const HeapView& view, const ObjectSet& objects, std::FILE* file)
      : view_(view), model_(view.model()), objects_(objects), classes_(view, objects), out_(file) {}

  DumpSummary Write() {
    const std::vector<Root> roots = view_.Roots();
    for (const Root& root : roots) {
      if (root.kind == RootKind::kStack) threads_.try_emplace(root.thread, threads_.size() + 1);
    }
    WriteNames();
    WriteEmptyStack(0);
    for (const auto& [thread, serial] : threads_) WriteEmptyStack(serial);

    for (const HprofClass& type : classes_.all()) WriteClass(type);
    objects_.ForEach([&](WordIndex object) {
      if (!classes_.IsClassObject(object)) WriteObject(model_.AddressOf(object), view_.ClassOf(object));
    });
    WriteThreads();
    for (const Root& root : roots) WriteRoot(root);
    for (const HprofClass& type : classes_.all()) {
      if (type.loader == 0) out_.Write(kRootStickyClass, type.id);
    }
    return {out_.Finish(), truncated_arrays_};
  }

 private:
  // Stack trace n + 1 is that of thread n, and thread 0 is none.
  static constexpr std::uint32_t kNoStack = 1;
  static constexpr std::uint32_t kNoFrame = UINT32_MAX;
  static constexpr LayoutRules kDumpWidths = {.reference_bytes = sizeof(Id)};

  static std::uint8_t CodeOf(FieldType type) {
    constexpr std::array<std::uint8_t, 9> kCodes = {4, 8, 5, 9, 10, 6, 11, 7, 2};
    return kCodes[static_cast<std::size_t>(type)];
  }

  static std::size_t ValueBytes(std::span<const FieldInfo> fields) {
    std::size_t bytes = 0;
    for (const FieldInfo& field : fields) bytes += kDumpWidths.Width(field.type);
    return bytes;
  }

  // The last fields of its class object. They include the link that chains a loader's classes, if it has a loader.
  std::span<const FieldInfo> StaticsOf(const HprofClass& type) const {
    if (type.class_object == 0) return {};
    const std::size_t hidden = ClassObject::kClass.fields.size() - (type.loader != 0 ? 1 : 0);
    return std::span(view_.ClassOf(type.class_object).fields).subspan(hidden);
  }

  void WriteNames() {
    std::uint32_t serial = 0;
    for (const HprofClass& type : classes_.all()) {
      for (const std::span<const FieldInfo> fields : {type.own_fields, StaticsOf(type)}) {
        if (fields.size() > UINT16_MAX) throw std::length_error(type.name + " has more fields than HPROF allows");
        for (const FieldInfo& field : fields) Intern(field.name);
      }
      out_.Write(kLoadClass, ++serial, type.id, kNoStack, Intern(type.name));
    }
  }

  Id Intern(std::string_view name) {
    const auto [entry, is_new] = names_.try_emplace(name, names_.size() + 1);
    if (is_new) {
      out_.Begin(kString, sizeof(Id) + name.size());
      out_.Put(entry->second);
      out_.PutValues(name.data(), 1, name.size());
    }
    return entry->second;
  }

  void WriteEmptyStack(std::uint32_t thread) { out_.Write(kStackTrace, kNoStack + thread, thread, std::uint32_t{0}); }

  void WriteClass(const HprofClass& type) {
    constexpr std::size_t kFixedBytes = 7 * sizeof(Id) + 2 * sizeof(std::uint32_t) + 3 * sizeof(std::uint16_t);
    constexpr std::size_t kFieldBytes = sizeof(Id) + 1;
    const std::span<const FieldInfo> statics = StaticsOf(type);
    out_.Begin(kClass, kFixedBytes + (statics.size() + type.own_fields.size()) * kFieldBytes + ValueBytes(statics));
    // The zeros are the signers, the protection domain, two reserved ids and the size of the constant pool.
    out_.Put(type.id, kNoStack, type.super, HprofIdOf(type.loader), Id{0}, Id{0}, Id{0}, Id{0}, type.instance_bytes,
             std::uint16_t{0}, static_cast<std::uint16_t>(statics.size()));
    for (const FieldInfo& field : statics) {
      const ClassInfo& holder = view_.ClassOf(type.class_object);
      out_.Put(names_.at(field.name), CodeOf(field.type));
      PutField(model_.AddressOf(type.class_object), holder, static_cast<std::size_t>(&field - holder.fields.data()));
    }
    out_.Put(static_cast<std::uint16_t>(type.own_fields.size()));
    for (const FieldInfo& field : type.own_fields) out_.Put(names_.at(field.name), CodeOf(field.type));
  }

  void WriteObject(std::byte* object, const ClassInfo& info) {
    const Id id = HprofIdOf(model_.ReferenceTo(object));
    if (info.is_array()) return WriteArray(id, object, info);
    BeginInstance(id, classes_.IdOf(info), ValueBytes(info.fields));
    // A class's own fields come before those of its superclass.
    for (const ClassInfo* owner = &info; owner != nullptr; owner = owner->super) {
      const std::size_t inherited = owner->super != nullptr ? owner->super->fields.size() : 0;
      for (std::size_t index = inherited; index < owner->fields.size(); ++index) PutField(object, info, index);
    }
  }

  void BeginInstance(Id id, Id type, std::size_t value_bytes) {
    out_.Begin(kInstance, 2 * sizeof(Id) + 2 * sizeof(std::uint32_t) + value_bytes);
    out_.Put(id, kNoStack, type, static_cast<std::uint32_t>(value_bytes));
  }

  void PutField(std::byte* object, const ClassInfo& info, std::size_t index) {
    std::byte* const slot = object + info.field_offsets[index];
    const FieldType type = info.fields[index].type;
    if (type == FieldType::kReference) return out_.Put(HprofIdOf(model_.Load(slot)));
    out_.PutValues(slot, kDumpWidths.Width(type), 1);
  }

  void WriteArray(Id id, std::byte* array, const ClassInfo& info) {
    const std::size_t length = BeginArray(id, info, model_.LengthOf(array));
    std::byte* const first = array + model_.rules().array_base();
    const std::size_t width = model_.rules().Width(info.element_type);
    if (info.kind == ShapeKind::kPrimitiveArray) return out_.PutValues(first, width, length);
    model_.ForEachSlot({first, first + length * width},
                       [&](std::byte* slot) { out_.Put(HprofIdOf(model_.Load(slot))); });
  }

  // Returns how many elements are to follow.
  std::size_t BeginArray(Id id, const ClassInfo& info, std::size_t length) {
    const bool primitive = info.kind == ShapeKind::kPrimitiveArray;
    const std::size_t fixed_bytes = sizeof(Id) + 2 * sizeof(std::uint32_t) + (primitive ? 1 : sizeof(Id));
    const std::size_t width = kDumpWidths.Width(info.element_type);
    const std::size_t kept =
        std::min({length, (HprofStream::kMaxBodyBytes - fixed_bytes) / width, std::size_t{INT32_MAX}});
    if (kept < length) ++truncated_arrays_;
    out_.Begin(primitive ? kPrimitiveArray : kObjectArray, fixed_bytes + kept * width);
    out_.Put(id, kNoStack, static_cast<std::uint32_t>(kept));
    if (primitive) {
      out_.Put(CodeOf(info.element_type));
    } else {
      out_.Put(classes_.IdOf(info));
    }
    return kept;
  }

  // A stack root must belong to a thread object, so each mutator that has one is given a java.lang.Thread. It has no
  // name, which would add to the count of arrays.
  void WriteThreads() {
    for (const auto& [thread, serial] : threads_) {
      const Id id = classes_.NewId();
      BeginInstance(id, classes_.thread_class(), sizeof(Id) + sizeof thread);
      out_.Put(Id{0}, thread);
      out_.Write(kRootThreadObject, id, serial, kNoStack + serial);
    }
  }

  // The other kinds are the sticky classes and their static fields.
  void WriteRoot(const Root& root) {
    const Id object = HprofIdOf(root.object);
    if (root.kind == RootKind::kStack) out_.Write(kRootJavaFrame, object, threads_.at(root.thread), kNoFrame);
    if (root.kind == RootKind::kLock) out_.Write(kRootMonitorUsed, object);
    if (root.kind == RootKind::kNative) out_.Write(kRootJniGlobal, object, classes_.NewId());
  }

  const HeapView& view_;
  const GeneralModel& model_;
  const ObjectSet& objects_;
  HprofClasses classes_;
  HprofStream out_;
  std::unordered_map<std::string_view, Id> names_;
  std::map<std::uint64_t, std::uint32_t> threads_;  // From a mutator's serial to the dump's.
  std::uint64_t truncated_arrays_ = 0;
};

}  // namespace

DumpSummary WriteHprof(const HeapView& view, std::FILE* file) {
  ObjectSet objects(view);
  objects.InsertReachable(view, Strength::kPhantom);
  return HprofWriter(view, objects, file).Write();
}

}  // namespace heaphammer
