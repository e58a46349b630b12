// The instrumented image, loaded into this process.
#pragma once

#include <string_view>

#include "harness/check/model/image.h"

namespace heaphammer::check {

class Subject {
 public:
  // The machine has been started. Throws std::runtime_error if the image cannot be loaded. It runs none of its code.
  explicit Subject(const Image& image);

  // Null if the subject does not define it.
  template <class Function = void>
  Function* EntryPoint(std::string_view name) const {
    return reinterpret_cast<Function*>(FindEntryPoint(name));
  }

  // On the main fiber: starts the main thread, and runs the static constructors.
  void Initialise() const;

 private:
  void* FindEntryPoint(std::string_view name) const;

  void* library_;
  void (*initialise_)() = nullptr;
};

}  // namespace heaphammer::check
