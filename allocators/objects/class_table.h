#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "allocators/objects/class_info.h"
#include "allocators/platform/racy.h"
#include "allocators/platform/rare_call.h"
#include "allocators/platform/reservation.h"

namespace heaphammer {

// The classes of one heap. Any thread may define and look up classes at any time; a ClassInfo never moves.
//
// A class declared in C++ has one id in the whole process, and its first use defines it in every table, present and
// future. So its check is one load.
class ClassTable {
 public:
  static constexpr std::size_t kMaxClasses = 1 << 20;
  // The limit on classes declared in C++ in the whole program, and also the limit on array types.
  static constexpr std::size_t kMaxTypes = 1 << 12;

  // All arrays of references are of one class, to which many ids lead. Each C++ type of array has a pair of them, so
  // that a cast can tell the types apart. The odd one of a pair marks an array whose stores need the write barrier.
  static constexpr ClassId kBarrierBit = 1;
  static constexpr ClassId kObjectArrayId = static_cast<ClassId>(FieldType::kReference) + 2;
  static_assert((kObjectArrayId & kBarrierBit) == 0);

  explicit ClassTable(const LayoutRules& rules);
  ClassTable(const ClassTable&) = delete;
  ClassTable& operator=(const ClassTable&) = delete;
  ~ClassTable();

  // Defines a class at run time. Throws std::length_error past kMaxClasses.
  const ClassInfo& Define(std::string name, const ClassInfo* super, std::span<const FieldInfo> own_fields,
                          const WordIndex* loader = nullptr);

  // Frees a class that has no instance, no subclass and no user. Its id may be used again.
  void Remove(const ClassInfo& info);

  // All classes, in order of id.
  std::vector<const ClassInfo*> All() const;

  // The class of arrays of a primitive type, or of references to anything.
  const ClassInfo& ArrayOf(FieldType element) const { return Get(ArrayId(element)); }

  // The class check of `new`: the id of a class declared in C++, which the first call defines, superclass first.
  // Throws std::length_error past kMaxTypes.
  template <class T>
  static ClassId Resolve() {
    if constexpr (ArrayType<T> && (!ReferenceArray<T> || std::is_same_v<T, Array<Object>>)) {
      return ArrayId(FieldTypeOf<typename T::Element>());
    } else {
      if (const ClassId id = IdIfResolved<T>(); id != 0) [[likely]] {
        return id;
      }
      if constexpr (ArrayType<T>) {
        return static_cast<ClassId>(TryRarely([] { return ResolveFirstArray(declared_id<T>); }));
      } else {
        static_assert(ExtendsItsBase<T>,
                      "a subclass is declared with `static constexpr auto kClass = Extend<Base>(..)`");
        return static_cast<ClassId>(
            TryRarely([] { return ResolveFirst(declared_id<T>, T::kClass, T::kClass.fields); }));
      }
    }
  }

  // Else 0. The class's shape is found through its id, and ResolveFirst releases it.
  template <class T>
  static ClassId IdIfResolved() {
    return static_cast<ClassId>(LoadDependent(declared_id<T>));
  }

  const ClassInfo& Get(ClassId id) const { return *infos_.As<const ClassInfo*>()[id]; }
  bool Has(ClassId id) const { return id != 0 && id < kIdEnd && infos_.As<const ClassInfo*>()[id] != nullptr; }
  const Shape* shapes() const { return shapes_.As<Shape>(); }
  const LayoutRules& rules() const { return rules_; }

 private:
  struct Declarations;

  enum class DeclaredId : ClassId {};  // A type that no store to an object has.

  static constexpr ClassId kFirstDeclaredId = kObjectArrayId + 2;
  static constexpr ClassId kFirstTypedArrayId = kMaxClasses;
  static constexpr ClassId kIdEnd = kFirstTypedArrayId + 2 * kMaxTypes;

  template <class T>
  static inline constinit DeclaredId declared_id{};

  static constexpr ClassId ArrayId(FieldType element) { return static_cast<ClassId>(element) + 2; }

  static ClassId ResolveFirst(DeclaredId& id, const Lineage& lineage, std::span<const FieldSpec> fields);
  static ClassId ResolveFirstArray(DeclaredId& id);
  void AddArrayIds(ClassId even_id);
  std::unique_ptr<ClassInfo> Derive(std::string name, const ClassInfo* super,
                                    std::span<const FieldInfo> own_fields) const;
  const ClassInfo& Add(std::unique_ptr<ClassInfo> info, ClassId id);

  const LayoutRules rules_;
  Reservation shapes_;
  Reservation infos_;
  mutable std::recursive_mutex mutex_;
  std::map<ClassId, std::unique_ptr<ClassInfo>> classes_;
  std::vector<ClassId> free_ids_;
  ClassId next_id_ = kFirstDeclaredId + kMaxTypes;
};

}  // namespace heaphammer
