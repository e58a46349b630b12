#include "allocators/heap/classes/class_registry.h"

#include "allocators/heap/threads/blocking.h"
#include "allocators/objects/builtin_classes.h"

namespace heaphammer {

ClassRegistry::ClassRegistry(ClassTable& classes, MutatorListener* listener) : classes_(classes), listener_(listener) {
  loaders_[kBootLoader] = {};
}

void ClassRegistry::SetBootSource(ClassSource source) {
  const std::lock_guard lock(mutex_);
  loaders_.at(kBootLoader).source = std::move(source);
}

ClassRegistry::LoaderId ClassRegistry::AddLoader(WordIndex loader_object, LoaderId parent, ClassSource source) {
  const std::lock_guard lock(mutex_);
  WordIndex* const root = unloadable_roots_.Take();
  *root = loader_object;
  loaders_[++last_loader_] = {root, parent, std::move(source)};
  return last_loader_;
}

const ClassInfo& ClassRegistry::Load(LoaderId loader, std::string_view name) {
  const std::lock_guard lock(mutex_);
  return LoadOrThrow(loader, name, 0);
}

const ClassInfo& ClassRegistry::LoadOrThrow(LoaderId id, std::string_view name, int depth) {
  const ClassInfo* const info = FindOrDefine(id, name, depth);
  if (info == nullptr) throw ClassError("class " + std::string(name) + " was not found");
  return *info;
}

const ClassInfo* ClassRegistry::FindOrDefine(LoaderId id, std::string_view name, int depth) {
  std::vector<LoaderId> chain;
  for (;; id = loaders_.at(id).parent) {
    const LoaderData& loader = loaders_.at(id);
    if (const auto known = loader.classes.find(name); known != loader.classes.end()) {
      if (known->second == nullptr) throw ClassError("class " + std::string(name) + " is its own superclass");
      return known->second;
    }
    chain.push_back(id);
    if (id == kBootLoader) break;
  }
  for (; !chain.empty(); chain.pop_back()) {
    const ClassSource& source = loaders_.at(chain.back()).source;
    if (std::optional<ClassDefinition> definition = source ? source(name) : std::nullopt) {
      return &Define(chain.back(), name, std::move(*definition), depth);
    }
  }
  return nullptr;
}

const ClassInfo& ClassRegistry::Define(LoaderId id, std::string_view name, ClassDefinition definition, int depth) {
  if (depth > kMaxDepth) throw ClassError("a class may have at most " + std::to_string(kMaxDepth) + " superclasses");
  LoaderData& loader = loaders_.at(id);
  const auto place = loader.classes.emplace(name, nullptr).first;
  try {
    const ClassInfo* const super = definition.super.empty() ? nullptr : &LoadOrThrow(id, definition.super, depth + 1);
    const ClassInfo& info = classes_.Define(place->first, super, definition.fields, loader.object);
    const ClassInfo& statics = classes_.Define(
        place->first + ".class", &classes_.Get(ClassTable::Resolve<ClassObject>()), definition.statics, loader.object);
    AddEntry(info, statics, std::move(definition.initializer));
    Announce(ClassStep::kLoaded, info);
    return *(place->second = &info);
  } catch (...) {
    loader.classes.erase(place);
    throw;
  }
}

ClassRegistry::Entry& ClassRegistry::AddEntry(const ClassInfo& info, const ClassInfo& statics,
                                              ClassInitializer initializer) {
  GlobalRoots& roots = info.loader == nullptr ? permanent_roots_ : unloadable_roots_;
  return entries_[info.id] = {&info, &statics, std::move(initializer), roots.Take()};
}

ClassRegistry::Entry& ClassRegistry::Adopt(const ClassInfo& info, const ClassInfo& statics,
                                           ClassInitializer initializer) {
  const std::lock_guard lock(mutex_);
  if (const auto known = entries_.find(info.id); known != entries_.end()) return known->second;
  loaders_.at(kBootLoader).classes.emplace(info.name, &info);
  return AddEntry(info, statics, std::move(initializer));
}

ClassRegistry::Entry* ClassRegistry::Find(const ClassInfo& info) {
  const std::lock_guard lock(mutex_);
  const auto known = entries_.find(info.id);
  return known == entries_.end() ? nullptr : &known->second;
}

bool ClassRegistry::BeginInitializing(MutatorCore& mutator, Entry& entry) {
  // `lock` ends first, so the thread does not hold the mutex while it waits out a collection in ~Blocking.
  const Blocking blocked(mutator);
  std::unique_lock lock(initialization_mutex_);
  initialization_ended_.wait(lock, [&] { return entry.initializing == nullptr || entry.initializing == &mutator; });
  if (entry.failed) throw ClassError("class " + entry.info->name + " failed to initialise earlier");
  if (entry.done || entry.initializing == &mutator) return false;
  entry.initializing = &mutator;
  return true;
}

void ClassRegistry::EndInitializing(Entry& entry, bool succeeded) {
  const std::lock_guard lock(initialization_mutex_);
  entry.initializing = nullptr;
  (succeeded ? entry.done : entry.failed) = true;
  // Releases the initialiser's work to threads that only test the flag.
  entry.info->state.initialized.store(succeeded, std::memory_order_release);
  initialization_ended_.notify_all();
}

void ClassRegistry::AppendRoots(RootSet& roots) {
  permanent_roots_.AppendTo(roots.strong);
  unloadable_roots_.AppendTo(roots.classes);
}

std::vector<std::string> ClassRegistry::UnloadDead() {
  std::vector<std::string> names;
  std::erase_if(loaders_, [&](const auto& numbered) {
    const LoaderData& loader = numbered.second;
    if (loader.object == nullptr || *loader.object != 0) return false;
    for (const auto& [name, info] : loader.classes) {
      names.push_back(name);
      const Entry entry = std::move(entries_.extract(info->id).mapped());
      unloadable_roots_.Return(entry.class_object);
      classes_.Remove(*entry.statics);
      classes_.Remove(*info);
    }
    unloadable_roots_.Return(loader.object);
    return true;
  });
  return names;
}

}  // namespace heaphammer
