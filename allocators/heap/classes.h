// Classes at run time: loaders, loading by name, class objects and static fields.
//
// A C++ class declares its static fields in a nested class, whose one instance is its class object:
//
//   struct Counter {
//     static constexpr Class kClass{"Counter"};
//     struct Statics : ClassObject {
//       static constexpr Field<std::int32_t, "made"> kMade{};
//       static constexpr Constant<Node, "EMPTY"> kEmpty{};
//       static constexpr auto kClass = Extend<ClassObject>("Counter.class", kMade, kEmpty);
//       static void Initialize(auto& m, const Local<Statics>& self) { m.Init(self, kEmpty, m.template New<Node>()); }
//     };
//   };
//
// The first New or StaticsOf links and initialises a class, superclass first, exactly once however many threads race.
// A ClassInfo of a Loader's is good for as long as the loader, its class object or an instance is reachable.
#pragma once

#include "allocators/heap/mutator.h"

namespace heaphammer {

// Says where the boot loader finds the classes that have not been declared.
template <class M>
void SetBootSource(M& mutator, ClassSource source) {
  ClassLife(mutator).registry().SetBootSource(std::move(source));
}

// A null `parent` stands for the boot loader. A safepoint.
template <class M>
Ref<Loader> NewLoader(M& mutator, const Local<Loader>& parent, ClassSource source) {
  return ClassLife(mutator).NewLoader(parent, std::move(source));
}

// Lets a C++ class be loaded by its name.
template <class T, class M>
const ClassInfo& Declare(M& mutator) {
  return ClassLife(mutator).template Declare<T>();
}

// Loads a class, but does not initialise it. A null `loader` stands for the boot loader. Throws ClassError.
template <class M>
const ClassInfo& LoadClass(M& mutator, Ref<Loader> loader, std::string_view name) {
  const ClassLife life(mutator);
  return life.registry().Load(life.IdOf(loader), name);
}

// Creation as reflection does it. A safepoint.
template <class M>
Ref<Object> NewByName(M& mutator, Ref<Loader> loader, std::string_view name) {
  return mutator.New(LoadClass(mutator, loader, name));
}

// Null for the boot loader.
template <class M>
Ref<Loader> LoaderOf(M& mutator, const ClassInfo& info) {
  return ClassLife(mutator).LoaderOf(info);
}

// Initialises the class first, so it is a safepoint. mutator.ClassOf of the result finds the static fields.
template <class M>
Ref<ClassObject> ClassObjectOf(M& mutator, const ClassInfo& info) {
  mutator.Poll();
  return ClassLife(mutator).ClassObjectOf(info);
}

// The class that a class object stands for.
template <class M>
const ClassInfo& RepresentedClass(M& mutator, Ref<ClassObject> object) {
  return mutator.heap().classes().Get(static_cast<ClassId>(mutator.Get(object, ClassObject::kId)));
}

// The class object of a C++ class that has Statics of its own. A safepoint.
template <class T, class M>
Ref<typename T::Statics> StaticsOf(M& mutator) {
  const ClassInfo& info = ClassLife(mutator).template InfoOf<T>();
  if (!info.state.initialized.load(std::memory_order_acquire)) Declare<T>(mutator);
  return mutator.template Cast<typename T::Statics>(ClassObjectOf(mutator, info));
}

}  // namespace heaphammer
