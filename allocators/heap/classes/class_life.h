#pragma once

#include "allocators/heap/classes/class_registry.h"
#include "allocators/heap/roots.h"
#include "allocators/objects/builtin_classes.h"

namespace heaphammer {

// Links and initialises classes, and makes loaders: the steps that allocate, and so need a mutator. ClassRegistry has
// the rest. Programs use it through BasicMutator and heap/classes.h.
template <class M>
class ClassLife {
 public:
  explicit ClassLife(M& mutator) : mutator_(mutator) {}

  ClassRegistry& registry() const { return mutator_.heap().registry(); }

  // Null for the boot loader. A class stays loaded while this is rooted.
  Ref<Loader> LoaderOf(const ClassInfo& info) const {
    return mutator_.template MakeRef<Loader>(info.loader == nullptr ? 0 : *info.loader);
  }

  Ref<Loader> NewLoader(const Local<Loader>& parent, ClassSource source) const {
    const Ref<Loader> loader = mutator_.template New<Loader>();
    mutator_.Set(loader, Loader::kParent, parent);
    mutator_.Set(loader, Loader::kId, registry().AddLoader(mutator_.WordOf(loader), IdOf(parent), std::move(source)));
    return loader;
  }

  ClassRegistry::LoaderId IdOf(Ref<Loader> loader) const {
    return loader ? mutator_.Get(loader, Loader::kId) : ClassRegistry::kBootLoader;
  }

  // Makes a C++ class and its superclasses known by name, with their statics and initialisers.
  template <class T>
  const ClassInfo& Declare() const {
    using Super = typename decltype(T::kClass)::Super;
    if constexpr (!std::is_void_v<Super>) Declare<Super>();
    const ClassInfo& info = InfoOf<T>();
    if constexpr (kHasOwnStatics<T>) {
      registry().Adopt(info, InfoOf<typename T::Statics>(), &RunInitialize<T>);
    } else {
      registry().Adopt(info, InfoOf<ClassObject>(), nullptr);
    }
    return info;
  }

  // Links and initialises it, superclass first, unless that is done or this thread is doing it.
  void Initialize(const ClassInfo& info) const {
    if (info.state.initialized.load(std::memory_order_acquire)) return;
    const Local<Loader> loader(mutator_, LoaderOf(info));
    if (ClassRegistry::Entry* const entry = registry().Find(info)) return Initialize(*entry, loader);
    // The class has no statics or initialiser. It counts as initialised only once its superclass does, so that other
    // threads wait while this one is still inside the superclass's initialiser.
    if (info.super != nullptr) Initialize(*info.super);
    if (info.super == nullptr || info.super->state.initialized.load(std::memory_order_acquire)) {
      info.state.initialized.store(true, std::memory_order_release);
    }
  }

  Ref<ClassObject> ClassObjectOf(const ClassInfo& info) const {
    const WordIndex* root = info.state.class_object.load(std::memory_order_acquire);
    if (root == nullptr) {
      const Local<Loader> loader(mutator_, LoaderOf(info));
      ClassRegistry::Entry& entry = registry().Adopt(info, InfoOf<ClassObject>(), nullptr);
      Initialize(entry, loader);
      root = entry.class_object;
      // The cached root lets later calls skip Initialize, so it is published only after initialisation has ended.
      if (info.state.initialized.load(std::memory_order_acquire))
        info.state.class_object.store(root, std::memory_order_release);
    }
    return mutator_.template MakeRef<ClassObject>(*root);
  }

  template <class T>
  const ClassInfo& InfoOf() const {
    ClassTable& classes = mutator_.heap().classes();
    return classes.Get(ClassTable::Resolve<T>());
  }

 private:
  template <class T>
  static constexpr bool kHasOwnStatics = [] {
    using Super = typename decltype(T::kClass)::Super;
    if constexpr (requires { typename Super::Statics; }) {
      return !std::is_same_v<typename T::Statics, typename Super::Statics>;
    } else {
      return requires { typename T::Statics; };
    }
  }();

  template <class T>
  static void RunInitialize(MutatorCore& core, const ClassInfo& info) {
    using Statics = typename T::Statics;
    M& mutator = M::Of(core);
    const Local<Statics> self(mutator, mutator.template Cast<Statics>(ClassLife(mutator).ClassObjectOf(info)));
    if constexpr (requires { Statics::Initialize(mutator, self); }) Statics::Initialize(mutator, self);
  }

  void Initialize(ClassRegistry::Entry& entry, const Local<Loader>& loader) const {
    if (!registry().BeginInitializing(mutator_, entry)) return;
    try {
      Link(entry, loader);
      if (entry.info->super != nullptr) Initialize(*entry.info->super);
      if (entry.initializer) entry.initializer(mutator_, *entry.info);
    } catch (...) {
      registry().EndInitializing(entry, /*succeeded=*/false);
      throw;
    }
    registry().EndInitializing(entry, /*succeeded=*/true);
    registry().Announce(ClassStep::kInitialized, *entry.info);
  }

  void Link(ClassRegistry::Entry& entry, const Local<Loader>& loader) const {
    const Ref<ClassObject> object = mutator_.template Cast<ClassObject>(mutator_.New(*entry.statics));
    mutator_.Set(object, ClassObject::kId, static_cast<std::int32_t>(entry.info->id));
    *entry.class_object = mutator_.WordOf(object);
    if (loader) mutator_.Set(object, ClassObject::kSibling, mutator_.Exchange(loader, Loader::kClasses, object));
    registry().Announce(ClassStep::kLinked, *entry.info);
  }

  M& mutator_;
};

}  // namespace heaphammer
