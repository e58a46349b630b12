#pragma once

#include <cstring>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "allocators/backends/backend.h"
#include "allocators/objects/class_table.h"
#include "workloads/reference_counter.h"
#include "workloads/scenario/observer.h"
#include "workloads/scenario/store.h"

namespace heaphammer::scenario {

// The first instruction that only the generational heap can run, or null.
const Instruction* FindUncountable(const Program& program);

// One thread's objects under reference counting, with the operations of HeapStore. An object is released when the last
// variable, field or soft reference lets go of it, so a cycle never is. Its count takes the place of the mark word.
class CountedStore {
 public:
  using Ref = std::byte*;
  static constexpr bool kTraces = false;

  struct Tally {
    std::size_t objects = 0;
    std::size_t bytes = 0;
  };

  // `memory` must be able to release. `heap_bytes` is for the message when it runs out.
  // Throws ScenarioError for a program that needs the generational heap.
  CountedStore(const Program& program, Backend::Client& memory, std::size_t heap_bytes);
  CountedStore(const CountedStore&) = delete;
  CountedStore& operator=(const CountedStore&) = delete;
  ~CountedStore() { DropRoots(); }

  // What is live after this has leaked.
  void DropRoots();
  Tally live() const;
  Tally released() const { return released_; }

  void set_client(StoreClient& client) { client_ = &client; }
  const LayoutRules& rules() const { return classes_.rules(); }
  void Poll() {}
  void Collect(CollectionKind /*kind*/) {}
  std::size_t held_locks() const { return 0; }

  void ResizeRoots(std::size_t slots) { roots_.resize(slots); }
  Ref Root(std::size_t slot) const { return roots_[slot]; }
  void SetRoot(std::size_t slot, Ref object) { Replace(roots_[slot], object); }
  Ref Native(std::size_t index) { return natives_[index]; }
  void SetNative(std::size_t index, Ref object) { Replace(natives_[index], object); }
  std::size_t AddNative() {
    natives_.emplace_back();
    return natives_.size() - 1;
  }

  const ClassInfo& Load(ClassIndex index, Ref loader);
  Ref ClassObject(const ClassInfo& info);

  Ref New(const ClassInfo& info);
  Ref NewArray(FieldType element, std::size_t length);
  const ClassInfo& ClassOf(Ref object) const { return classes_.Get(Get<ClassId>(object, sizeof(std::uint64_t))); }
  std::uint32_t Length(Ref array) const { return Get<std::uint32_t>(array, rules().header_bytes); }

  template <class V>
  static V Get(Ref object, std::size_t offset) {
    return *reinterpret_cast<V*>(object + offset);
  }
  template <class V>
  static void Set(Ref object, std::size_t offset, V value) {
    *reinterpret_cast<V*>(object + offset) = value;
  }
  Ref GetReference(Ref object, std::size_t offset) const { return Get<Ref>(object, offset); }
  void SetReference(Ref object, std::size_t offset, Ref value) {
    Replace(*reinterpret_cast<Ref*>(object + offset), value);
  }

  bool Is(Ref object, BuiltinKind kind) const;
  Ref NewReference(Strength strength, Ref referent, Ref queue);
  Ref Referent(Ref reference) const;

  Probe ProbeOf(Ref object) const;
  std::string Histogram() const;
  std::string Why(std::size_t slot) const;

 private:
  // An object's first word holds its count, and a flag that says that it is a key of links_ or referrers_.
  using Counter = ReferenceCounter<0>;
  static constexpr std::size_t kLinkedOffset = sizeof(Counter::Count);

  struct LoadedClass {
    ClassIndex index;
    const ClassInfo* statics;
    Ref class_object = nullptr;  // Set as its initialisation begins.
  };

  // Kept beside a soft, weak or phantom reference.
  struct Link {
    Strength strength;
    Ref referent;
    bool cleared = false;
  };

  Ref Create(const ClassInfo& info, std::size_t bytes);
  std::size_t SizeOf(const ClassInfo& info, std::size_t length) const;
  void ClearSoftReferences();

  void Replace(Ref& holder, Ref object);
  void Release(Ref object);
  void Destroy(Ref object);
  void Unlink(Ref object);

  const Program& program_;
  Backend::Client& memory_;
  const std::size_t heap_bytes_;
  StoreClient* client_ = nullptr;
  ClassTable classes_;
  std::map<Strength, const ClassInfo*> reference_classes_;
  std::vector<const ClassInfo*> infos_;  // By ClassIndex.
  std::vector<LoadedClass> loaded_;      // By ClassId, as is the next.
  std::vector<Tally> census_;
  Tally released_;

  std::vector<Ref> roots_;
  std::vector<Ref> natives_;
  std::unordered_map<Ref, Link> links_;
  std::unordered_map<Ref, std::unordered_set<Ref>> referrers_;  // The inverse of links_.
  bool soft_links_count_ = true;
  Counter counter_;
};

}  // namespace heaphammer::scenario
