#pragma once

#include "allocators/objects/object_model.h"

namespace heaphammer {

// Neighbours are often of one class. A branch on that is predicted, so their shape need not wait for their header.
template <class Model>
class ShapeCache {
 public:
  explicit ShapeCache(const Model& model) : shapes_(&model.shape(0)), latest_(shapes_) {}

  [[gnu::always_inline]] const Shape& Of(std::byte* object) {
    if (const ClassId id = Model::ClassOf(object); id != latest_id_) {
      latest_id_ = id;
      latest_ = shapes_ + id;
      // Or the compiler would see that the branch changes nothing, and remove it.
      asm volatile("");
    }
    return *latest_;
  }

 private:
  const Shape* shapes_;
  const Shape* latest_;
  ClassId latest_id_ = 0;
};

}  // namespace heaphammer
