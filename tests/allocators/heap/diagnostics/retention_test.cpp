#include "allocators/heap/diagnostics/retention.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "allocators/heap/classes.h"
#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

struct Registry {
  static constexpr Class kClass{"Registry"};
  struct Statics : ClassObject {
    static constexpr Field<Array<Object>, "table"> kTable{};
    static constexpr Constant<Link, "EMPTY"> kEmpty{};
    static constexpr auto kClass = Extend<ClassObject>("Registry.class", kTable, kEmpty);
  };
};

// What holds `object`, other than that Local.
std::string Why(MutatorCore& m, const Local<Object>& object, std::string_view root_name = {}) {
  const std::optional chain = FindRetainingChain(m, object, std::array{object.id()});
  return chain ? DescribeChain(*chain, root_name) : "nothing";
}

TEST(RetainingChain, NamesEachKindOfRoot) {
  HeapOptions options = OptionsFrom(kSmallFixed);
  options.access = Access::kHandle;
  Rig<GeneralMutator> rig(options);
  GeneralMutator& m = rig.m;
  Local<Object> object(m, m.New<Link>());
  EXPECT_EQ(Why(m, object), "nothing");
  EXPECT_EQ(FindRetainingChain(m, object)->root.id, object.id());
  m.Lock(object);
  EXPECT_EQ(Why(m, object), "a lock of thread " + std::to_string(m.serial()) + " (Link)");
  m.Unlock(object);
  const Global<Object> global(m, object);
  rig.Minor();
  EXPECT_EQ(Why(m, object), "a global handle (Link)");

  const Local statics(m, StaticsOf<Registry>(m));
  object = m.New<Link>();
  m.Init(statics, Registry::Statics::kEmpty, m.Cast<Link>(object));
  EXPECT_EQ(Why(m, object), "constant Registry.EMPTY (Link)");
  m.Set(statics, Registry::Statics::kTable, m.NewArray<Object>(5));
  object = m.New<Link>();
  m.Set(m.Get(statics, Registry::Statics::kTable), 3, object);
  EXPECT_EQ(Why(m, object), "static Registry.table (Object[]) -> [3] (Link)");
}

TEST(RetainingChain, PrefersALongStrongChainToAShortWeakOne) {
  Rig rig(kSmallFixed);
  Mutator& m = rig.m;
  Local list(m, m.New<Link>());
  const Local<Object> object(m, list);
  const Local phantom(m, m.New<PhantomReference>(object));
  Local weak(m, m.New<WeakReference>(object));
  Local soft(m, m.New<SoftReference>(object));
  Prepend(m, list, 100'000);
  EXPECT_EQ(Why(m, object, "list"), "list (Link) -> .next (Link) x100000");
  list = nullptr;
  EXPECT_EQ(Why(m, object, "r"), "r (SoftReference) -soft-> .referent (Link)");
  soft = nullptr;
  EXPECT_EQ(Why(m, object, "r"), "r (WeakReference) -weak-> .referent (Link)");
  weak = nullptr;
  EXPECT_EQ(FindRetainingChain(m, object, std::array{object.id()})->strength, Strength::kPhantom);
}

TEST(RetainingChain, GoesFromAnInstanceToItsLoader) {
  Rig rig(kSmallFixed);
  Mutator& m = rig.m;
  const Local<Loader> boot(m);
  const Local<Object> loader(m, NewLoader(m, boot, [](std::string_view) { return ClassDefinition{}; }));
  const Local plugin(m, NewByName(m, m.Cast<Loader>(loader), "Plugin"));
  EXPECT_EQ(Why(m, loader, "plugin"), "plugin (Plugin) -> its class's loader (ClassLoader)");
}

TEST(RetainingChain, LeavesOutTheMiddleOfALongDescription) {
  RetainingChain chain = {{RootKind::kNative, 0}, "A"};
  for (std::uint32_t index = 0; index < 1000; ++index) {
    chain.links.push_back({.kind = Edge::Kind::kElement, .index = index, .target_class = "A"});
  }
  EXPECT_THAT(DescribeChain(chain), testing::HasSubstr("-> [7] (A) -> ... 984 more ... -> [992] (A)"));
}

RC_GTEST_PROP(RetainingChain, IsARealPathAndTheShortest, ()) {
  constexpr std::size_t kNodes = 8;
  constexpr std::size_t kFar = 100;
  static Heap heap(OptionsFrom("-Xmx4m"));
  Mutator m(heap);
  LocalArray nodes(m, kNodes);
  std::vector<const void*> ignored;
  for (std::size_t node = 0; node < kNodes; ++node) {
    nodes.Set(node, m.NewArray<Object>(kNodes));
    if (node > 0) ignored.push_back(nodes.id(node));
  }
  std::vector<std::pair<std::size_t, std::size_t>> edges(*rc::gen::inRange(0, 16));
  for (auto& [from, to] : edges) {
    from = *rc::gen::inRange<std::size_t>(0, kNodes);
    to = *rc::gen::inRange<std::size_t>(0, kNodes);
    m.Set(nodes.get<Array<Object>>(from), to, nodes.get(to));
  }
  std::vector<std::size_t> distances(kNodes, kFar);
  distances[0] = 0;
  for (std::size_t round = 0; round < kNodes; ++round) {
    for (const auto& [from, to] : edges) distances[to] = std::min(distances[to], distances[from] + 1);
  }
  for (std::size_t node = 0; node < kNodes; ++node) {
    const std::optional chain = FindRetainingChain(m, nodes.get(node), ignored);
    RC_ASSERT((chain ? chain->links.size() : kFar) == distances[node]);
    if (!chain) continue;
    Ref<Object> reached = nodes.get(0);
    for (const RetainingLink& link : chain->links) reached = m.Get(m.Cast<Array<Object>>(reached), link.index);
    RC_ASSERT(reached == nodes.get(node));
  }
}

}  // namespace
}  // namespace heaphammer
