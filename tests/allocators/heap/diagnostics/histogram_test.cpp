#include "allocators/heap/diagnostics/histogram.h"

#include "allocators/objects/builtin_classes.h"
#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

TEST(Histogram, CountsWhatAFullCollectionWouldKeep) {
  Rig rig(kSmallFixed);
  Mutator& m = rig.m;
  Local<Link> list(m);
  Prepend(m, list, 1000);
  Local<Object> referent(m, rig.Block(64 * kKiB));
  const Local soft(m, m.New<SoftReference>(referent));
  referent = rig.Block(kKiB);
  const Local weak(m, m.New<WeakReference>(referent));
  referent = nullptr;

  const std::vector<HistogramRow> expected = {
      {"byte[]", 1, 65536}, {"Link", 1000, 24000}, {"SoftReference", 1, 32}, {"WeakReference", 1, 24}};
  EXPECT_EQ(ClassHistogram(rig.heap), expected);
  rig.Full();
  EXPECT_EQ(ClassHistogram(rig.heap), expected);
  EXPECT_EQ(rig.heap.Stats().usage.used_bytes(), 65536 + 24000 + 32 + 24);
}

TEST(Histogram, IsPrintedAsJmapDoes) {
  EXPECT_EQ(FormatHistogram({{"Link", 2, 48}, {"byte[]", 1, 1040}}),
            " num     #instances         #bytes  class name\n"
            "----------------------------------------------\n"
            "   1:             1           1040  byte[]\n"
            "   2:             2             48  Link\n"
            "Total             3           1088\n");
}

}  // namespace
}  // namespace heaphammer
