#pragma once

#include <string>
#include <vector>

#include "allocators/heap/classes/class_registry.h"
#include "allocators/heap/events.h"
#include "allocators/heap/options.h"
#include "allocators/objects/object_model.h"

namespace heaphammer {

enum class RootKind {
  kStack,     // A Local or a Frame's field.
  kLock,      // An object that a thread has locked, or is waiting to.
  kNative,    // A Global.
  kStatic,    // A static field of a class that is never unloaded.
  kConstant,  // Likewise, a constant.
  kClass,     // The class object of such a class.
};

struct Root {
  RootKind kind;
  WordIndex object;
  const void* id = nullptr;  // What id() returns for its Local or Global.
  std::uint64_t thread = 0;  // Of a stack or lock root.
  std::string name{};        // "Class.field", or the class's name.
};

// A read-only view of the stopped heap. An object is named by its address as a WordIndex, never by its handle, and the
// headers that locks displaced are back in place. An object keeps its class's loader alive, as well as its fields.
class HeapView {
 public:
  HeapView(const HeapOptions& options, const GeneralModel& model, const ClassTable& classes, Generations& generations,
           const ClassRegistry& registry, const World::Stop& stop)
      : options_(options),
        model_(model),
        classes_(classes),
        generations_(generations),
        registry_(registry),
        stop_(stop) {}

  const HeapOptions& options() const { return options_; }
  const GeneralModel& model() const { return model_; }
  const ClassTable& classes() const { return classes_; }
  Generations& generations() const { return generations_; }

  // Those that are not null.
  std::vector<Root> Roots() const;

  const ClassInfo& ClassOf(WordIndex object) const {
    return classes_.Get(GeneralModel::ClassOf(model_.AddressOf(object)));
  }

  // 0 for the boot loader.
  WordIndex LoaderOf(const ClassInfo& info) const { return info.loader == nullptr ? 0 : model_.Instance(*info.loader); }

  // 0 if it has none yet. Its fields, after ClassObject's own, are the class's statics.
  WordIndex ClassObjectOf(const ClassInfo& info) const;

 private:
  void AppendClassRoots(const ClassInfo& info, std::vector<Root>& roots) const;

  const HeapOptions& options_;
  const GeneralModel model_;
  const ClassTable& classes_;
  Generations& generations_;
  const ClassRegistry& registry_;
  const World::Stop& stop_;
};

}  // namespace heaphammer
