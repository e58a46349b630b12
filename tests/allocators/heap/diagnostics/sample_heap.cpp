#include "tests/allocators/heap/diagnostics/sample_heap.h"

#include "allocators/heap/classes.h"

namespace heaphammer {
namespace {

struct Item {
  static constexpr Field<std::int32_t, "value"> kValue{};
  static constexpr Field<Item, "next"> kNext{};
  static constexpr Class kClass{"Item", kValue, kNext};
};

struct SampleBase {
  static constexpr Field<std::int8_t, "b"> kByte{};
  static constexpr Field<Array<Object>, "items"> kItems{};
  static constexpr Field<std::int64_t, "j"> kLong{};
  static constexpr Class kClass{"SampleBase", kByte, kItems, kLong};
};

struct Sample : SampleBase {
  static constexpr Field<bool, "z"> kBoolean{};
  static constexpr Field<char16_t, "c"> kChar{};
  static constexpr Field<double, "d"> kDouble{};
  static constexpr Field<Item, "list"> kList{};
  static constexpr Field<std::int16_t, "s"> kShort{};
  static constexpr Field<float, "f"> kFloat{};
  static constexpr auto kClass = Extend<SampleBase>("Sample", kBoolean, kChar, kDouble, kList, kShort, kFloat);

  struct Statics : ClassObject {
    static constexpr Field<Item, "cached"> kCached{};
    static constexpr Field<std::int32_t, "count"> kCount{};
    static constexpr Constant<Array<std::int32_t>, "NUMBERS"> kNumbers{};
    static constexpr auto kClass = Extend<ClassObject>("Sample.class", kCached, kCount, kNumbers);
  };
};

Ref<Item> NewItem(GeneralMutator& m, int value) {
  const Ref<Item> item = m.New<Item>();
  m.Set(item, Item::kValue, value);
  return item;
}

void Fill(GeneralMutator& m, const Local<Sample>& sample) {
  m.Set(sample, Sample::kByte, -2);
  m.Set(sample, Sample::kLong, 0x0102030405060708);
  m.Set(sample, Sample::kBoolean, true);
  m.Set(sample, Sample::kChar, u'Q');
  m.Set(sample, Sample::kDouble, 2.5);
  m.Set(sample, Sample::kShort, -300);
  m.Set(sample, Sample::kFloat, 1.5F);
  for (int count = 0; count < kSampleListLength; ++count) {
    NewItem(m, 99);
    const Ref<Item> item = NewItem(m, 7);
    m.Set(item, Item::kNext, m.Get(sample, Sample::kList));
    m.Set(sample, Sample::kList, item);
  }
  const Local items(m, m.NewArray<Object>(3));
  m.Set(sample, Sample::kItems, items);
  const Ref<Array<std::uint8_t>> bytes = m.NewArray<std::uint8_t>(3 * kMiB);
  m.Elements(bytes).back() = 77;
  m.Set(items, 0, bytes);
  m.Set(items, 2, NewItem(m, 1));

  const Local statics(m, StaticsOf<Sample>(m));
  m.Set(statics, Sample::Statics::kCached, NewItem(m, 4));
  m.Set(statics, Sample::Statics::kCount, 42);
  const Ref<Array<std::int32_t>> numbers = m.NewArray<std::int32_t>(3);
  std::ranges::copy(std::array{1, -2, 3}, m.Elements(numbers).begin());
  m.Init(statics, Sample::Statics::kNumbers, numbers);
}

Ref<Object> NewOfOwnLoader(GeneralMutator& m, std::string_view name) {
  const Local<Loader> boot(m);
  const Local loader(m, NewLoader(m, boot, [](std::string_view /*name*/) {
                       return ClassDefinition{.statics = {{"kept", FieldType::kReference}}};
                     }));
  const Local<Object> object(m, NewByName(m, loader, name));
  const Local statics(m, ClassObjectOf(m, m.ClassOf(object)));
  const FoundField<Object> kept = m.ClassOf(statics).Find<Object>("kept");
  m.Set(statics, kept, NewItem(m, 6));
  NewByName(m, loader, "Helper");
  return object;
}

}  // namespace

void WithSampleHeap(HeapOptions options, const std::function<void(GeneralMutator& m)>& use) {
  options.force_general_model = true;
  Heap heap(options);
  GeneralMutator m(heap);
  const Local sample(m, m.New<Sample>());
  Fill(m, sample);
  m.Collect(CollectionKind::kMinor);

  const Locked locked(m, NewItem(m, 2));
  const Global<Item> global(m, NewItem(m, 3));
  Local<Object> held(m, NewItem(m, 5));
  const Local weak(m, m.New<WeakReference>(held));
  NewOfOwnLoader(m, "Gone");
  held = NewOfOwnLoader(m, "com.example.Plugin");
  use(m);
}

}  // namespace heaphammer
