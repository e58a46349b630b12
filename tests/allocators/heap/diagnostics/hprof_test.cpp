#include "allocators/heap/diagnostics/hprof.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/allocators/heap/diagnostics/hprof_reader.h"
#include "tests/allocators/heap/diagnostics/sample_heap.h"
#include "tests/allocators/heap/fixture.h"
#include "tests/harness/scratch_folder.h"

namespace heaphammer {
namespace {

using testing::ElementsAre;
using testing::IsSupersetOf;

class Hprof : public testing::Test {
 protected:
  HeapOptions Dumping(const std::string& flags) {
    HeapOptions options = OptionsFrom(flags);
    options.diagnostics.log = &log;
    options.diagnostics.dump_path = path;
    return options;
  }

  std::ptrdiff_t CountFiles() const { return std::distance(std::filesystem::directory_iterator(folder.path()), {}); }

  const ScratchFolder folder;
  std::string path = folder.path() / "heap.hprof";
  std::ostringstream log;
};

void ExpectTheSample(const ParsedHprof& dump) {
  const auto value_of = [&](ParsedHprof::Id item) { return dump.things.at(item).fields.at("value"); };
  EXPECT_EQ(dump.Instances("Item").size(), kSampleListLength + 6);
  EXPECT_FALSE(dump.classes.contains("Gone"));

  const auto& sample = dump.Instances("Sample").at(0)->fields;
  const std::map<std::string, ParsedHprof::Id> primitives = {{"b", 0xfe},      {"j", 0x0102030405060708}, {"z", 1},
                                                             {"c", 'Q'},       {"d", 0x4004000000000000}, {"s", 0xfed4},
                                                             {"f", 0x3fc00000}};
  EXPECT_THAT(sample, IsSupersetOf(primitives));
  const auto& items = dump.things.at(sample.at("items")).elements;
  EXPECT_THAT(dump.things.at(items.at(0)).elements, ElementsAre(77));
  EXPECT_EQ(items.at(1), 0);
  EXPECT_EQ(value_of(items.at(2)), 1);

  const auto& statics = dump.things.at(dump.classes.at("Sample")).fields;
  EXPECT_EQ(value_of(statics.at("cached")), 4);
  EXPECT_EQ(statics.at("count"), 42);
  EXPECT_THAT(dump.things.at(statics.at("NUMBERS")).elements, ElementsAre(1, 0xfffffffe, 3));
  EXPECT_EQ(value_of(dump.Instances("java/lang/ref/WeakReference").at(0)->fields.at("referent")), 5);

  const ParsedHprof::Id plugin = dump.classes.at("com/example/Plugin");
  EXPECT_EQ(value_of(dump.things.at(plugin).fields.at("kept")), 6);
  const ParsedHprof::Thing& loader = dump.things.at(dump.things.at(plugin).fields.at("<loader>"));
  EXPECT_EQ(loader.type, "java/lang/ClassLoader");
  EXPECT_EQ(dump.things.at(loader.fields.at("classes")).fields.at("<sibling>"), plugin);

  EXPECT_EQ(value_of(*dump.roots.at(0x01).begin()), 3);
  EXPECT_EQ(dump.roots.at(0x03).size(), 4);
  EXPECT_TRUE(dump.roots.at(0x05).contains(dump.classes.at("Sample")));
  EXPECT_FALSE(dump.roots.at(0x05).contains(plugin));
  EXPECT_EQ(value_of(*dump.roots.at(0x07).begin()), 2);
}

TEST_F(Hprof, HoldsEveryValueAndRootUnderEachModel) {
  for (const Access access : {Access::kDirect, Access::kHandle}) {
    for (const std::string flags : {"", "-XX:-UseCompressedOops -XX:-UseCompressedClassPointers"}) {
      HeapOptions options = Dumping("-Xmx64m -XX:+HeapDumpBeforeFullGC " + flags);
      options.access = access;
      WithSampleHeap(options, [](GeneralMutator& m) { m.Collect(CollectionKind::kFull); });
      ExpectTheSample(ParsedHprof(path));
      std::filesystem::remove(path);
    }
  }
}

TEST_F(Hprof, IsWholeAfterAFailedPromotion) {
  for (const Access access : {Access::kDirect, Access::kHandle}) {
    HeapOptions options = Dumping("-Xmx4m -XX:+UseGeneralObjectModel -XX:+HeapDumpBeforeFullGC");
    options.access = access;
    options.stress.fail_promotion_every = 1;
    Rig<GeneralMutator> rig(options);
    Local<Link> list(rig.m);
    Prepend(rig.m, list, 5000);
    rig.Minor();
    ASSERT_EQ(rig.history.Kinds(), "mF");
    const ParsedHprof dump(path);
    std::uint64_t sum = 0;
    for (auto link = *dump.roots.at(0x03).begin(); link != 0; link = dump.things.at(link).fields.at("next")) {
      sum += dump.things.at(link).fields.at("value");
    }
    EXPECT_EQ(sum, SumBelow(5000));
    std::filesystem::remove(path);
  }
}

TEST_F(Hprof, NeverReplacesAFileOrFollowsALink) {
  std::ofstream(path) << "mine";
  std::filesystem::create_symlink(folder.path() / "elsewhere", path + ".1");
  Rig rig(Dumping("-Xmx4m -XX:+HeapDumpBeforeFullGC"));
  rig.Full();
  rig.Full();
  EXPECT_EQ(std::filesystem::file_size(path), 4);
  EXPECT_EQ(CountFiles(), 4);
  EXPECT_TRUE(ParsedHprof(path + ".3").classes.contains("java/lang/Object"));
  EXPECT_THAT(log.str(), testing::StartsWith("Dumping heap to " + path + ".2 ...\nHeap dump file created ["));
}

TEST_F(Hprof, IsWrittenWhenMemoryFirstRunsOut) {
  path = folder.path();
  Rig rig(Dumping("-Xmx4m -XX:+HeapDumpOnOutOfMemoryError"));
  const Local kept(rig.m, rig.Block(kMiB));
  rig.Full();
  EXPECT_EQ(CountFiles(), 0);
  EXPECT_THROW(rig.Block(4 * kMiB), OutOfMemoryError);
  EXPECT_THROW(rig.Block(4 * kMiB), OutOfMemoryError);
  EXPECT_EQ(CountFiles(), 1);
  EXPECT_EQ(ParsedHprof(path + "/java_pid" + std::to_string(getpid()) + ".hprof").Instances("[B").size(), 1);
}

TEST_F(Hprof, AMissingFolderIsRefusedAtTheStart) {
  path = folder.path() / "missing" / "heap.hprof";
  EXPECT_THAT([&] { Validate(Dumping("-XX:+HeapDumpOnOutOfMemoryError")); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("missing/': No such file")));
}

TEST_F(Hprof, AFailedDumpLeavesNoFileAndTheHeapGoesOn) {
  Rig rig(Dumping("-Xmx4m -XX:+HeapDumpBeforeFullGC"));
  rig.heap.classes().Define("Wide", nullptr, std::vector<FieldInfo>(65536, {"f"}));
  rig.Full();
  EXPECT_EQ(rig.history.Kinds(), "F");
  EXPECT_EQ(CountFiles(), 0);
  EXPECT_THAT(log.str(), testing::EndsWith("Wide has more fields than HPROF allows\n"));
}

TEST_F(Hprof, ReportsAFullDisk) {
  Heap heap(OptionsFrom("-Xmx4m"));
  std::FILE* const full = std::fopen("/dev/full", "w");
  ASSERT_NE(full, nullptr);
  heap.Inspect([&](const HeapView& view) { EXPECT_THROW(WriteHprof(view, full), std::system_error); });
  std::fclose(full);
}

}  // namespace
}  // namespace heaphammer
