#include "allocators/heap/diagnostics/hprof_classes.h"

#include <algorithm>
#include <array>

#include "allocators/objects/builtin_classes.h"

namespace heaphammer {
namespace {

template <class T>
bool HasFieldsOf(const ClassInfo& info) {
  const auto& wanted = T::kClass.fields;
  return info.fields.size() >= wanted.size() &&
         std::equal(wanted.begin(), wanted.end(), info.fields.begin(),
                    [](const FieldSpec& a, const FieldInfo& b) { return a.name == b.name && a.type == b.type; });
}

// A program's own class may have the same name.
template <class... BuiltIn>
bool IsOneOf(const ClassInfo& info) {
  return ((info.name == BuiltIn::kClass.name && HasFieldsOf<BuiltIn>(info)) || ...);
}

std::string JvmNameOf(const ClassInfo& info) {
  constexpr std::array kArrays = {"[Z", "[B", "[C", "[S", "[I", "[F", "[J", "[D", "[Ljava/lang/Object;"};
  if (info.is_array()) return kArrays[static_cast<std::size_t>(info.element_type)];
  if (IsOneOf<Reference, SoftReference, WeakReference, PhantomReference, ReferenceQueue>(info)) {
    return "java/lang/ref/" + info.name;
  }
  if (IsOneOf<Loader, ClassObject>(info)) return "java/lang/" + info.name;
  std::string name = info.name;
  std::ranges::replace(name, '.', '/');
  return name;
}

}  // namespace

HprofClasses::HprofClasses(const HeapView& view, const ObjectSet& objects) : view_(view), class_objects_(view) {
  static const std::array<FieldInfo, 2> kThreadFields = {{{"name", FieldType::kReference}, {"tid", FieldType::kLong}}};
  static const std::array<FieldInfo, 1> kReferenceFields = {{{"referent", FieldType::kReference}}};
  object_class_ = Provide("java/lang/Object", 0);
  thread_class_ = Provide("java/lang/Thread", object_class_, kThreadFields);

  const std::vector<const ClassInfo*> infos = view.classes().All();
  ids_.resize(infos.back()->id + 1);
  for (const ClassInfo* const info : infos) {
    const bool loaded = info->loader == nullptr || objects.Contains(view.LoaderOf(*info));
    if (loaded && !HasFieldsOf<ClassObject>(*info)) Add(*info);
  }
  objects.ForEach([&](WordIndex object) {
    if (!IsClassObject(object)) Add(view.ClassOf(object));
  });

  for (const std::string name : {"Class", "ClassLoader", "String"}) Provide("java/lang/" + name, object_class_);
  // VisualVM finds no path to a root unless it has all of these.
  const HprofStream::Id reference = Provide("java/lang/ref/Reference", object_class_, kReferenceFields);
  for (const std::string kind : {"Soft", "Weak", "Phantom", "Final"})
    Provide("java/lang/ref/" + kind + "Reference", reference);
}

HprofStream::Id HprofClasses::Add(const ClassInfo& info) {
  if (ids_[info.id] != 0) return ids_[info.id];
  const WordIndex class_object = view_.ClassObjectOf(info);
  if (class_object != 0) class_objects_.Insert(class_object);
  const HprofStream::Id super = info.super != nullptr ? Add(*info.super) : object_class_;
  all_.push_back({.id = class_object != 0 ? HprofIdOf(class_object) : NewId(),
                  .super = super,
                  .name = JvmNameOf(info),
                  .instance_bytes = info.instance_bytes,
                  .own_fields = std::span(info.fields).subspan(info.super != nullptr ? info.super->fields.size() : 0),
                  .loader = view_.LoaderOf(info),
                  .class_object = class_object});
  return ids_[info.id] = all_.back().id;
}

// Makes the class up, unless the heap has it.
HprofStream::Id HprofClasses::Provide(const std::string& name, HprofStream::Id super,
                                      std::span<const FieldInfo> fields) {
  if (const auto found = std::ranges::find(all_, name, &HprofClass::name); found != all_.end()) return found->id;
  // VisualVM learns the size of a reference from that of an Object, taken as a mark word and one reference.
  const auto bytes = static_cast<std::uint32_t>(kWordBytes + view_.model().rules().reference_bytes);
  all_.push_back({.id = NewId(), .super = super, .name = name, .instance_bytes = bytes, .own_fields = fields});
  return all_.back().id;
}

}  // namespace heaphammer
