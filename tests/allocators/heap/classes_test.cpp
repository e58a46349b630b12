#include "allocators/heap/classes.h"

#include <gmock/gmock.h>

#include <thread>

#include "allocators/heap/heap_view.h"
#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

std::string initialized;  // Written by initialisers alone, so ThreadSanitizer also checks their ordering.

struct Elder {
  static constexpr Class kClass{"Elder"};
  struct Statics : ClassObject {
    static constexpr Field<Link, "latest"> kLatest{};
    static constexpr Constant<Elder, "FIRST"> kFirst{};
    static constexpr auto kClass = Extend<ClassObject>("Elder.class", kLatest, kFirst);

    static void Initialize(auto& m, const Local<Statics>& self) {
      initialized += "Elder ";
      m.Collect(CollectionKind::kMinor);  // The racing threads must be blocked, or this would hang.
      m.Init(self, kFirst, m.template New<Elder>());
    }
  };
};

struct Middle : Elder {
  static constexpr auto kClass = Extend<Elder>("Middle");
};

struct Younger : Middle {
  static constexpr auto kClass = Extend<Middle>("Younger");
  struct Statics : ClassObject {
    static constexpr auto kClass = Extend<ClassObject>("Younger.class");
    static void Initialize(auto& /*m*/, const Local<Statics>& /*self*/) { initialized += "Younger"; }
  };
};

TEST(Classes, RacingFirstUsesInitialiseEachOnceSuperclassFirst) {
  ReserveThreads(8);
  for (int round = 0; round < 20; ++round) {
    initialized.clear();
    Heap heap(OptionsFrom("-Xmx2m"));
    RunOnThreads(8, [&](int /*index*/) {
      Mutator m(heap);
      m.New<Younger>();
      EXPECT_EQ(initialized, "Elder Younger");
      EXPECT_TRUE(m.Get(StaticsOf<Elder>(m), Elder::Statics::kFirst));
    });
  }
}

TEST(Classes, StaticsAndConstantsAreRootsOfTheirOwnKinds) {
  Rig rig(kSmallFixed);
  Mutator& m = rig.m;
  const Local statics(m, StaticsOf<Elder>(m));
  m.Set(statics, Elder::Statics::kLatest, m.New<Link>());
  const Global<Link> global(m, m.New<Link>());
  std::vector<std::pair<RootKind, std::string>> roots;
  rig.heap.Inspect([&](const HeapView& view) {
    for (const Root& root : view.Roots()) roots.emplace_back(root.kind, root.name);
  });
  using enum RootKind;
  EXPECT_EQ(
      roots,
      (decltype(roots){
          {kStack, ""}, {kNative, ""}, {kStatic, "Elder.latest"}, {kConstant, "Elder.FIRST"}, {kClass, "Elder"}}));
}

class Loaders : public testing::Test {
 protected:
  Ref<Loader> NewPluginLoader() {
    return NewLoader(m, boot, [this](std::string_view name) -> std::optional<ClassDefinition> {
      ++lookups;
      if (name == "Plugin") return ClassDefinition{.super = "Link", .statics = {{"cache", FieldType::kReference}}};
      if (name == "Loop") return ClassDefinition{.super = "Loop"};
      if (name != "Broken") return std::nullopt;
      return ClassDefinition{.initializer = [](MutatorCore&, const ClassInfo&) { throw std::domain_error("no"); }};
    });
  }

  std::vector<std::string> UnloadedByFullCollection() {
    rig.Minor();
    rig.Full();
    return rig.history.collections.back().unloaded_classes;
  }

  Rig<> rig{kSmallFixed};
  Mutator& m = rig.m;
  const ClassInfo& link_class = Declare<Link>(m);
  int lookups = 0;
  Local<Loader> boot{m};
  Local<Loader> loader{m, NewPluginLoader()};
};

TEST_F(Loaders, AskTheirParentsFirstAndKeepTheirOwnClassesApart) {
  const ClassInfo& plugin = m.ClassOf(NewByName(m, loader, "Plugin"));
  EXPECT_EQ(&LoadClass(m, loader, "Plugin"), &plugin);
  EXPECT_EQ(plugin.super, &link_class);
  EXPECT_EQ(lookups, 1);
  EXPECT_NE(&LoadClass(m, NewPluginLoader(), "Plugin"), &plugin);
  EXPECT_THROW(LoadClass(m, nullptr, "Plugin"), ClassError);
}

TEST_F(Loaders, ReportMissingCircularAndBrokenClasses) {
  using testing::HasSubstr;
  using testing::ThrowsMessage;
  EXPECT_THAT([&] { NewByName(m, loader, "Absent"); }, ThrowsMessage<ClassError>(HasSubstr("not found")));
  EXPECT_THAT([&] { NewByName(m, loader, "Loop"); }, ThrowsMessage<ClassError>(HasSubstr("its own superclass")));
  EXPECT_THROW(NewByName(m, loader, "Broken"), std::domain_error);
  EXPECT_THAT([&] { NewByName(m, loader, "Broken"); }, ThrowsMessage<ClassError>(HasSubstr("failed to initialise")));
}

TEST_F(Loaders, AClassUnloadsOnlyWhenItsInstancesLoaderAndClassObjectAreAllGone) {
  Local<Object> held(m, NewByName(m, loader, "Plugin"));
  const ClassInfo& plugin = m.ClassOf(held);
  const std::size_t classes = rig.heap.classes().All().size();
  {
    const Local class_object(m, ClassObjectOf(m, plugin));
    m.Set(class_object, m.ClassOf(class_object).Find<Object>("cache"), rig.Block(kMiB));
    EXPECT_EQ(&RepresentedClass(m, class_object), &plugin);
  }
  loader = nullptr;
  EXPECT_THAT(UnloadedByFullCollection(), testing::IsEmpty());
  held = ClassObjectOf(m, plugin);
  EXPECT_THAT(UnloadedByFullCollection(), testing::IsEmpty());
  held = LoaderOf(m, plugin);
  EXPECT_THAT(UnloadedByFullCollection(), testing::IsEmpty());
  EXPECT_GT(rig.heap.Stats().usage.used_bytes(), kMiB);
  held = nullptr;
  EXPECT_THAT(UnloadedByFullCollection(), testing::ElementsAre("Plugin"));
  EXPECT_LT(rig.heap.Stats().usage.used_bytes(), kKiB);
  EXPECT_EQ(rig.heap.classes().All().size(), classes - 2);
}

}  // namespace
}  // namespace heaphammer
