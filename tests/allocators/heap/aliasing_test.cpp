// This can fail only in an optimised build, where a compiler acts on its rules of aliasing.
#include <gtest/gtest.h>

#include "allocators/heap/mutator.h"

namespace heaphammer {
namespace {

template <class E>
[[gnu::noinline]] E GetAfterAStoreThroughTheSpan(Mutator& m, Ref<Array<E>> array, std::span<E> elements) {
  m.Set(array, 0, E{0});
  elements[0] = E{1};
  return m.Get(array, 0);
}

template <class E>
[[gnu::noinline]] E LoadThroughTheSpanAfterASet(Mutator& m, Ref<Array<E>> array, std::span<E> elements) {
  elements[0] = E{0};
  m.Set(array, 0, E{1});
  return elements[0];
}

template <class... E>
void ExpectSpansSeeTheSameElements(Mutator& m) {
  const auto check = [&m]<class Element>(Ref<Array<Element>> array) {
    EXPECT_TRUE(GetAfterAStoreThroughTheSpan(m, array, m.Elements(array)) == Element{1}) << typeid(Element).name();
    EXPECT_TRUE(LoadThroughTheSpanAfterASet(m, array, m.Elements(array)) == Element{1}) << typeid(Element).name();
  };
  (check(m.NewArray<E>(1)), ...);
}

TEST(Elements, AreTheSameMemoryAsGetAndSetUse) {
  Heap heap({.heap_bytes = 2 * kMiB});
  Mutator m(heap);
  ExpectSpansSeeTheSameElements<bool, char, char8_t, std::int8_t, std::uint8_t, char16_t, float, std::int64_t>(m);
}

}  // namespace
}  // namespace heaphammer
