// Classes as a heap knows them at run time.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "allocators/objects/declaration.h"
#include "allocators/objects/word_index.h"

namespace heaphammer {

// An object's class pointer: an index into its heap's class table. 0 is no class.
using ClassId = std::uint32_t;

enum class ShapeKind : std::uint8_t { kInstance, kPrimitiveArray, kReferenceArray };

// How a class holds its first field. All but the subclasses of Reference hold it strongly.
enum class Strength : std::uint8_t { kStrong, kSoft, kWeak, kPhantom };

// All that a collector needs to know of a class.
struct alignas(32) Shape {
  bool has_references() const { return kind == ShapeKind::kReferenceArray || !reference_offsets.empty(); }

  std::span<const std::uint32_t> reference_offsets;  // Ascending.
  const std::uint32_t* field_offsets;                // In order of declaration, inherited fields first.
  std::uint32_t instance_bytes;
  ShapeKind kind;
  std::uint8_t element_shift;
  Strength strength;
  bool special;  // Tracing it takes more than its reference_offsets: it has elements, a referent or a loader.
};

// A field that was found by name at run time. It works wherever a declared Field does.
template <class V>
struct FoundField {
  using Value = V;
  std::uint32_t offset;
};

struct FieldInfo {
  std::string name;
  FieldType type = FieldType::kInt;
  bool constant = false;

  bool operator==(const FieldInfo&) const = default;
};

// The part of a class that the heap changes as it runs.
struct ClassState {
  std::atomic<bool> initialized = false;
  // The root that holds the class object. Null until the class is initialised and its class object is first used.
  std::atomic<const WordIndex*> class_object = nullptr;

  // These change only with the world stopped.
  bool biasable = true;
  unsigned bias_epoch = 0;
  unsigned revocations = 0;
};

struct ClassInfo {
  bool is_array() const { return kind != ShapeKind::kInstance; }

  bool Extends(const ClassInfo& other) const {
    const ClassInfo* ancestor = this;
    while (ancestor != nullptr && ancestor != &other) ancestor = ancestor->super;
    return ancestor != nullptr;
  }

  // The nearest field of that name. V is a primitive type, or Object. Throws std::invalid_argument.
  template <class V>
  FoundField<V> Find(std::string_view field_name) const {
    for (std::size_t index = fields.size(); index-- > 0;) {
      if (fields[index].name == field_name && fields[index].type == FieldTypeOf<V>()) return {field_offsets[index]};
    }
    throw std::invalid_argument("class " + name + " has no field " + std::string(field_name) + " of that type");
  }

  ClassId id = 0;
  std::string name;
  const ClassInfo* super = nullptr;
  ShapeKind kind = ShapeKind::kInstance;
  FieldType element_type = FieldType::kReference;  // Of an array.
  Strength strength = Strength::kStrong;
  const WordIndex* loader = nullptr;  // The weak root of its Loader; null if it is never unloaded.
  std::uint32_t instance_bytes = 0;
  std::vector<FieldInfo> fields{};  // Inherited ones first.
  std::vector<std::uint32_t> field_offsets{};
  std::vector<std::uint32_t> reference_offsets{};
  mutable ClassState state{};
};

}  // namespace heaphammer
