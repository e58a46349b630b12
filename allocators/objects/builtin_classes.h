// The classes that the heap itself gives a meaning. heap/references.h and heap/classes.h have their operations.
#pragma once

#include <cstdint>

#include "allocators/objects/declaration.h"

namespace heaphammer {

struct Reference;

// Where the collector puts references whose referents it has cleared.
struct ReferenceQueue {
  static constexpr Field<Reference, "head"> kHead{};
  static constexpr Class kClass{"ReferenceQueue", kHead};
};

// Make one of its three subclasses, or of theirs: m.New<WeakReference>(referent) or (referent, queue), with Locals.
struct Reference {
  static constexpr Field<Object, "referent"> kReferent{};
  static constexpr Field<ReferenceQueue, "queue"> kQueue{};
  static constexpr Field<Reference, "next"> kNext{};  // Null unless it is on its queue; the last points to itself.
  static constexpr Class kClass{"Reference", kReferent, kQueue, kNext};

  static void Construct(auto& mutator, const auto& self, const auto& referent, const auto&... queue) {
    mutator.Set(self, kReferent, referent);
    (mutator.Set(self, kQueue, queue), ...);
  }
};

// Cleared when memory is about to run out, or when it has long been unused.
struct SoftReference : Reference {
  static constexpr Field<std::int64_t, "timestamp"> kTimestamp{};  // The heap's soft clock at its latest use.
  static constexpr auto kClass = Extend<Reference>("SoftReference", kTimestamp);

  static void Construct(auto& mutator, const auto& self, const auto& referent, const auto&... queue) {
    Reference::Construct(mutator, self, referent, queue...);
    mutator.Set(self, kTimestamp, mutator.heap().soft_clock_ms());
  }
};

// Cleared by the first collection that finds its referent neither strongly nor softly reachable.
struct WeakReference : Reference {
  static constexpr auto kClass = Extend<Reference>("WeakReference");
};

// Like a weak reference, but it never gives its referent out.
struct PhantomReference : Reference {
  static constexpr auto kClass = Extend<Reference>("PhantomReference");
};

// Stands for a class on the heap. Its static fields are the fields of a subclass of this.
struct ClassObject {
  static constexpr Field<std::int32_t, "<class>"> kId{};
  static constexpr Field<ClassObject, "<sibling>"> kSibling{};  // The next of the same loader.
  static constexpr Class kClass{"Class", kId, kSibling};
};

// A namespace of classes, which are unloaded when it dies. Their instances and class objects keep it alive.
struct Loader {
  static constexpr Field<std::int32_t, "id"> kId{};
  static constexpr Field<Loader, "parent"> kParent{};
  static constexpr Field<ClassObject, "classes"> kClasses{};
  static constexpr Class kClass{"ClassLoader", kId, kParent, kClasses};
};

}  // namespace heaphammer
