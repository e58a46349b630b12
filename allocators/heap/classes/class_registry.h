#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <optional>

#include "allocators/heap/mutator_events.h"
#include "allocators/heap/threads/world.h"
#include "allocators/objects/class_table.h"

namespace heaphammer {

class MutatorCore;

// Runs once, on the thread that first uses the class. BasicMutator::Of gives that thread's mutator its type back.
using ClassInitializer = std::function<void(MutatorCore& mutator, const ClassInfo& info)>;

struct ClassDefinition {
  std::string super{};  // Its name, or empty.
  std::vector<FieldInfo> fields{};
  std::vector<FieldInfo> statics{};  // Constants too.
  ClassInitializer initializer{};
};

// Where a loader finds a class that its parents do not have. It is asked once a class, one call at a time, and must
// not use the heap: collections wait for it.
using ClassSource = std::function<std::optional<ClassDefinition>(std::string_view name)>;

// A class cannot be found, is its own superclass, or failed to initialise.
class ClassError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The life of a heap's classes: loaded by name, linked when its class object is made, initialised, and unloaded with
// their loader. Running mutators may call it at once; heap/classes.h is the interface for programs.
class ClassRegistry {
 public:
  using LoaderId = std::int32_t;
  static constexpr LoaderId kBootLoader = 0;  // It has no object, and is never unloaded.
  static constexpr int kMaxDepth = 1000;      // Of superclasses.

  // What the registry adds to a ClassInfo. Raw and plain C++ classes have none until one is asked for.
  struct Entry {
    const ClassInfo* info = nullptr;
    const ClassInfo* statics = nullptr;  // The class of its class object.
    ClassInitializer initializer{};
    WordIndex* class_object = nullptr;  // A root, holding null until the class is linked.
    const MutatorCore* initializing = nullptr;
    bool done = false;
    bool failed = false;
  };

  ClassRegistry(ClassTable& classes, MutatorListener* listener);  // `listener` may be null.

  void Announce(ClassStep step, const ClassInfo& info) const {
    if (listener_ != nullptr) listener_->OnClassStep(step, info);
  }

  void SetBootSource(ClassSource source);
  LoaderId AddLoader(WordIndex loader_object, LoaderId parent, ClassSource source);

  // Asks the loader's parents first. Throws ClassError.
  const ClassInfo& Load(LoaderId loader, std::string_view name);

  // Gives a class of the boot loader an entry, and a name to be found by, unless it has one.
  Entry& Adopt(const ClassInfo& info, const ClassInfo& statics, ClassInitializer initializer);
  Entry* Find(const ClassInfo& info);

  // The protocol of the Java Language Specification, 12.4.2. Begin waits out another thread's initialisation, and
  // returns true if this one is to do it; it throws ClassError if an earlier one failed.
  bool BeginInitializing(MutatorCore& mutator, Entry& entry);
  void EndInitializing(Entry& entry, bool succeeded);

  // These need the world stopped.
  void AppendRoots(RootSet& roots);
  std::vector<std::string> UnloadDead();  // After marking. Returns their names.
  const std::map<ClassId, Entry>& entries(const World::Stop& /*stop*/) const { return entries_; }

 private:
  struct LoaderData {
    WordIndex* object = nullptr;
    LoaderId parent = kBootLoader;
    ClassSource source{};
    std::map<std::string, const ClassInfo*, std::less<>> classes{};  // Null while one is being defined.
  };

  const ClassInfo* FindOrDefine(LoaderId id, std::string_view name, int depth);
  const ClassInfo& Define(LoaderId id, std::string_view name, ClassDefinition definition, int depth);
  const ClassInfo& LoadOrThrow(LoaderId id, std::string_view name, int depth);
  Entry& AddEntry(const ClassInfo& info, const ClassInfo& statics, ClassInitializer initializer);

  ClassTable& classes_;
  MutatorListener* const listener_;
  GlobalRoots permanent_roots_;
  GlobalRoots unloadable_roots_;

  std::mutex mutex_;  // Guards these three among running threads.
  std::map<LoaderId, LoaderData> loaders_;
  std::map<ClassId, Entry> entries_;
  LoaderId last_loader_ = kBootLoader;

  std::mutex initialization_mutex_;  // Guards the entries' phases, among blocked threads too.
  std::condition_variable initialization_ended_;
};

}  // namespace heaphammer
