// A heap's classes as analysers of Java dumps expect to find them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "allocators/heap/diagnostics/hprof_stream.h"
#include "allocators/heap/diagnostics/object_graph.h"

namespace heaphammer {

// An object's id is its offset in the heap. What exists only in the dump has ids above all those.
inline HprofStream::Id HprofIdOf(WordIndex object) { return HprofStream::Id{object} * kWordBytes; }

struct HprofClass {
  HprofStream::Id id = 0;  // That of its class object, if it has one.
  HprofStream::Id super = 0;
  std::string name{};  // In the JVM's internal form.
  std::uint32_t instance_bytes = 0;
  std::span<const FieldInfo> own_fields{};
  WordIndex loader = 0;
  WordIndex class_object = 0;
};

// The classes of a dump: the heap's, less those of dead loaders and those that only give class objects their statics,
// and with the few of java.lang that analysers cannot do without.
class HprofClasses {
 public:
  HprofClasses(const HeapView& view, const ObjectSet& objects);

  const std::vector<HprofClass>& all() const { return all_; }
  HprofStream::Id IdOf(const ClassInfo& info) const { return ids_[info.id]; }

  // Such an object is dumped as its class, and not as an instance.
  bool IsClassObject(WordIndex object) const { return class_objects_.Contains(object); }

  // java.lang.Thread, whose fields are `char[] name` and `long tid`.
  HprofStream::Id thread_class() const { return thread_class_; }

  // An id that nothing else has.
  HprofStream::Id NewId() { return last_id_ += kWordBytes; }

 private:
  HprofStream::Id Add(const ClassInfo& info);
  HprofStream::Id Provide(const std::string& name, HprofStream::Id super, std::span<const FieldInfo> fields = {});

  const HeapView& view_;
  ObjectSet class_objects_;
  std::vector<HprofClass> all_;
  std::vector<HprofStream::Id> ids_;  // By class id; 0 for a class that is left out.
  HprofStream::Id last_id_ = kAddressableBytes;
  HprofStream::Id object_class_ = 0;
  HprofStream::Id thread_class_ = 0;
};

}  // namespace heaphammer
