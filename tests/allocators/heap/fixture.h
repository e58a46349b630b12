#pragma once

#include <gtest/gtest.h>

#include <sstream>
#include <string>
#include <vector>

#include "allocators/heap/flags.h"
#include "allocators/heap/mutator.h"

namespace heaphammer {

struct Link {
  static constexpr Field<std::int32_t, "value"> kValue{};
  static constexpr Field<Link, "next"> kNext{};
  static constexpr Class kClass{"Link", kValue, kNext};
};

using Bytes = Array<std::uint8_t>;

// Eden 8 MiB, survivor spaces 1 MiB, old 10 MiB.
inline constexpr const char* kSmallFixed = "-Xmx20m -Xmn10m ";

inline HeapOptions OptionsFrom(const std::string& flags, const std::string& backend = "tlab") {
  HeapOptions options = {.backend = backend};
  std::istringstream words(flags);
  for (std::string flag; words >> flag;) ApplyFlag(options, flag);
  return options;
}

class History final : public HeapListener {
 public:
  void OnCollection(const Collection& collection) override { collections.push_back(collection); }

  // "m" for each minor collection, "F" for each that compacted and "s" for each that only swept.
  std::string Kinds() const {
    std::string kinds;
    for (const Collection& collection : collections) {
      kinds += collection.kind == CollectionKind::kMinor ? 'm' : collection.compacted ? 'F' : 's';
    }
    return kinds;
  }

  std::vector<Collection> collections;
};

// A heap with one mutator.
template <class M = Mutator>
struct Rig {
  explicit Rig(const HeapOptions& options) : heap(options) { heap.AddListener(history); }
  explicit Rig(const std::string& flags, const std::string& backend = "tlab") : Rig(OptionsFrom(flags, backend)) {}

  // `bytes` includes the header.
  Ref<Bytes> Block(std::size_t bytes) { return m.template NewArray<std::uint8_t>(bytes - 16); }
  void Minor() { m.Collect(CollectionKind::kMinor); }
  void Full() { m.Collect(CollectionKind::kFull); }

  History history;
  Heap heap;
  M m{heap};
};

// Puts `count` links, valued from count - 1 down to 0, in front of `list`.
template <class M>
void Prepend(M& m, Local<Link>& list, int count) {
  for (int value = 0; value < count; ++value) {
    const Ref<Link> link = m.template New<Link>();
    m.Set(link, Link::kValue, value);
    m.Set(link, Link::kNext, list);
    list = link;
  }
}

template <class M>
std::int64_t SumOf(M& m, Ref<Link> list) {
  std::int64_t sum = 0;
  for (; list; list = m.Get(list, Link::kNext)) sum += m.Get(list, Link::kValue);
  return sum;
}

inline std::int64_t SumBelow(std::int64_t count) { return count * (count - 1) / 2; }

}  // namespace heaphammer
