// How a thread makes and uses objects:
//
//   Heap heap;
//   Mutator m(heap);
//   Local<Node> list(m);
//   for (int i = 0; i < 1000; ++i) {
//     const Ref<Node> node = m.New<Node>();
//     m.Set(node, Node::kValue, i);
//     m.Set(node, Node::kNext, list);
//     list = node;
//   }
#pragma once

#include <concepts>
#include <cstring>
#include <limits>
#include <span>
#include <tuple>

#include "allocators/heap/classes/class_life.h"
#include "allocators/heap/frame.h"
#include "allocators/heap/roots.h"
#include "allocators/objects/object_model.h"

namespace heaphammer {

// A key selects a field or element of a T: one of its class's Fields, a FoundField, or an index if T is an array.
template <class Key, class T>
concept KeyOf =
    (std::integral<Key> && requires { typename T::Element; }) || requires(Key key) { key.offset; } || FieldOf<Key, T>;

// Attaches the calling thread to a heap until it is destroyed.
//
// An `object` below is a Ref or a Local, and not null. An index is within its array's length, and a FoundField is of
// the object's class. A checked build tests these rules; other builds trust them.
template <class Model>
class BasicMutator : public MutatorCore {
  template <class Key, class T>
  struct Declared {
    using Type = typename Key::Value;
  };
  template <std::integral Key, class T>
  struct Declared<Key, T> {
    using Type = typename T::Element;
  };
  template <class Holder, KeyOf<typename Holder::Pointee> Key>
  using TypeAt = typename Declared<Key, typename Holder::Pointee>::Type;
  template <class Holder, class Key>
  using ValueAt = ValueOf<TypeAt<Holder, Key>>;

 public:
  // Throws std::logic_error if the heap's options call for the other model.
  explicit BasicMutator(Heap& heap)
      : MutatorCore(heap, Model::kConstant ? Widths::kDefault : Widths::kGeneral),
        model_(base(), heap.classes(), handle_pool()),
        classes_(heap.classes()),
        fresh_mark_(heap.options().biased_locking ? MarkWord::Biasable() : MarkWord::Fresh()) {}

  // Downcasts the MutatorCore that a callback was given. That is safe because all mutators of a heap have one type.
  static BasicMutator& Of(MutatorCore& core) {
    Assert(core.heap().options().needs_general_model() != Model::kConstant,
           "a mutator was taken for the other model's");
    return static_cast<BasicMutator&>(core);
  }

  // Creating an object initialises its class if need be, allocates and zeroes memory, writes the header and runs the
  // constructor. Each of these functions is a safepoint, and may throw OutOfMemoryError.

  // The constructor, if T has one, is `static void Construct(auto& mutator, const Local<T>& self, Arguments...)`.
  template <ExtendsItsBase T, class... Arguments>
  [[gnu::always_inline]] Ref<T> New(Arguments&&... arguments) {
    static_assert(!(kIsRef<std::remove_cvref_t<Arguments>> || ...), "a Ref would not survive allocation: pass a Local");
    if constexpr (requires { typename T::Statics; }) {
      if (!classes_.Get(ClassTable::Resolve<T>()).state.initialized.load(std::memory_order_acquire)) {
        ClassLife(*this).Initialize(ClassLife(*this).template Declare<T>());
      }
    }
    const Ref<T> object = CreateDeclared<T>();
    if constexpr (sizeof...(Arguments) > 0 || requires(const Local<T>& self) { T::Construct(*this, self); }) {
      const Local<T> self(*this, object);
      T::Construct(*this, self, std::forward<Arguments>(arguments)...);
      return self.get();
    } else {
      return object;
    }
  }

  // Throws std::length_error for more than 2^32 - 1 elements.
  template <class E>
  [[gnu::always_inline]] Ref<Array<E>> NewArray(std::size_t length) {
    return CreateArray<Array<E>>(ClassTable::Resolve<Array<E>>(), FieldTypeOf<E>(), length);
  }

  // Like NewArray, but the elements hold arbitrary bytes until the caller writes them.
  template <Primitive E>
    requires(!std::same_as<E, bool>)
  [[gnu::always_inline]] Ref<Array<E>> NewUnzeroedArray(std::size_t length) {
    return CreateArray<Array<E>, Zeroing::kNone>(ClassTable::Resolve<Array<E>>(), FieldTypeOf<E>(), length);
  }

  // These two make objects of classes that were defined at run time, in this heap's class table.
  Ref<Object> New(const ClassInfo& info) {
    Assert(!info.is_array(), "an array needs a length");
    const Local<Loader> keeps_class(*this, ClassLife(*this).LoaderOf(info));
    ClassLife(*this).Initialize(info);
    return Create<Object>(info.id, info.instance_bytes, std::nullopt);
  }
  Ref<Object> NewArray(FieldType element, std::size_t length) {
    return CreateArray<Object>(classes_.ArrayOf(element).id, element, length);
  }

  // Plain access. As in C++, two threads must not race on one field.

  template <class Holder, class Key>
  [[gnu::always_inline]] ValueAt<Holder, Key> Get(const Holder& object, Key key) {
    using V = TypeAt<Holder, Key>;
    std::byte* const slot = Locate(object.get(), key).slot;
    if constexpr (Primitive<V>) {
      return std::bit_cast<V>(Model::template As<Stored<V, Key>>(slot));
    } else {
      if constexpr (ArrayType<V> && requires { Key::kName; }) PrefetchFollower(object.get());
      return MakeRef<V>(model_.LoadReference(slot));
    }
  }

  // `value` is computed before a Local `object` is read, so it may come from a call that allocates.
  template <class Holder, class Key>
  [[gnu::always_inline]] void Set(const Holder& object, Key key, ValueAt<Holder, Key> value) {
    static_assert(!ConstantField<Key>, "a Constant is written once, with Init");
    Init(object, key, value);
  }

  template <class Holder, class Key>
  [[gnu::always_inline]] void Init(const Holder& object, Key key, ValueAt<Holder, Key> value) {
    const Place place = Locate(object.get(), key);
    if constexpr (Primitive<TypeAt<Holder, Key>>) {
      using S = Stored<decltype(value), Key>;
      Model::template As<S>(place.slot) = std::bit_cast<S>(value);
    } else {
      const WordIndex target = WordOf(value);
      model_.StoreReference(place.slot, target);
      Barrier<Key>(place, target);
    }
  }

  template <class T, FieldOf<T> F>
  ValueOf<typename F::Value> Get(const Frame<T>& frame, F /*field*/) {
    return frame.template Get<F>(*this);
  }
  template <class T, FieldOf<T> F>
  void Set(Frame<T>& frame, F /*field*/, ValueOf<typename F::Value> value) {
    frame.template Set<F>(*this, value);
  }

  // Access to a field that threads share: sequentially consistent, like a Java volatile.

  template <class Holder, class Key>
  ValueAt<Holder, Key> GetShared(const Holder& object, Key key) {
    return Atomically<TypeAt<Holder, Key>, Key>(Locate(object.get(), key), [](auto slot) { return slot.load(); });
  }

  // Returns the former value.
  template <class Holder, class Key>
  ValueAt<Holder, Key> Exchange(const Holder& object, Key key, ValueAt<Holder, Key> value) {
    const auto exchange = [](auto slot, auto desired) { return slot.exchange(desired); };
    return Atomically<TypeAt<Holder, Key>, Key>(Locate(object.get(), key), exchange, value);
  }

  // Returns the former value, which equals `expected` if the store happened.
  template <class Holder, class Key>
  ValueAt<Holder, Key> CompareExchange(const Holder& object, Key key, ValueAt<Holder, Key> expected,
                                       ValueAt<Holder, Key> value) {
    const auto compare_exchange = [](auto slot, auto desired, auto seen) {
      slot.compare_exchange_strong(seen, desired);
      return seen;
    };
    return Atomically<TypeAt<Holder, Key>, Key>(Locate(object.get(), key), compare_exchange, value, expected);
  }

  // Globals. The release in a write pairs with the acquire in a read.

  template <class T>
  Ref<T> Get(const Global<T>& global) {
    AssertRunning();
    return MakeRef<T>(global.slot().load(std::memory_order_acquire));
  }
  template <class T>
  void Set(Global<T>& global, std::type_identity_t<Ref<T>> value) {
    global.slot().store(WordOf(value), std::memory_order_release);
  }
  template <class T>
  Ref<T> Exchange(Global<T>& global, std::type_identity_t<Ref<T>> value) {
    return MakeRef<T>(global.slot().exchange(WordOf(value), std::memory_order_acq_rel));
  }

  // Arrays.

  template <class Holder>
    requires ArrayType<typename Holder::Pointee>
  std::uint32_t Length(const Holder& array) {
    return model_.LengthOf(AddressOf(array.get()));
  }

  // The span is valid until the next safepoint, as a Ref is.
  template <class Holder, Primitive E = typename Holder::Pointee::Element>
  std::span<E> Elements(const Holder& array) {
    return {reinterpret_cast<E*>(AddressOf(array.get()) + model_.rules().array_base()), Length(array)};
  }

  // Headers.

  const ClassInfo& ClassOf(Ref<Object> object) {
    return classes_.Get(model_.has_handles() ? model_.handle(WordOf(object)).class_id
                                             : Model::ClassOf(AddressOf(object)));
  }
  bool IsYoung(Ref<Object> object) const { return !barrier().IsOld(model_.Instance(WordOf(object))); }

  // The raw mark word. While the object is locked it points to a lock record or monitor, which has the age and hash.
  MarkWord MarkOf(Ref<Object> object) {
    return MarkWord(Model::MarkOf(AddressOf(object)).load(std::memory_order_relaxed));
  }
  std::size_t SizeOf(Ref<Object> object) { return model_.SizeOf(AddressOf(object), model_.ShapeOf(AddressOf(object))); }

  // Returns null unless `object` is a T. Arrays of references are not covariant, because stores into them are not
  // checked: such an array can be cast only to the type that it was made as. One made from a FieldType is an
  // Array<Object>.
  template <class T>
  Ref<T> Cast(Ref<Object> object) {
    if (!object) return nullptr;
    const ClassId id = ClassTable::Resolve<T>();
    const bool is_one =
        ReferenceArray<T> ? Model::ArrayTypeOf(AddressOf(object)) == id : ClassOf(object).Extends(classes_.Get(id));
    return MakeRef<T>(is_one ? WordOf(object) : 0);
  }

 private:
  friend class ClassLife<BasicMutator>;

  // Stored is the C++ type through which a primitive is read and written, chosen for strict aliasing. A field uses the
  // Bits type of its width, as the code that zeroes it does. An array element keeps its own type, to agree with the
  // span from Elements. Character elements use Bits too: their spans may alias any type, and a store through a
  // character type would make the compiler reload everything that it holds in registers.
  template <class V>
  static constexpr bool kAliasesAll =
      std::is_same_v<V, char> || std::is_same_v<V, signed char> || std::is_same_v<V, unsigned char>;
  template <class V, class Key>
  using Stored = std::conditional_t<std::integral<Key> && !kAliasesAll<V>, V, Bits<sizeof(V)>>;

  enum class Zeroing { kAll, kNone };

  struct Place {
    WordIndex holder;
    std::byte* slot;
  };

  static WordIndex Narrow(std::size_t word) {
    if (word > std::numeric_limits<WordIndex>::max()) __builtin_unreachable();
    return static_cast<WordIndex>(word);
  }

  template <class T>
  [[gnu::always_inline]] Ref<T> CreateDeclared() {
    using Layout = ConstantLayout<T, LayoutRules{}>;
    if constexpr (Model::kConstant && Layout::kBytes <= kMostUnzeroedBytes) {
      ClassId id = ClassTable::IdIfResolved<T>();
      std::size_t instance = 0;
      if (id != 0 && Fits(Layout::kBytes)) [[likely]] {
        instance = Bump(Layout::kBytes);
      } else {
        instance = TryRarely([this] {
          ClassTable::Resolve<T>();
          return AllocateUnzeroed(Layout::kBytes);
        });
        id = ClassTable::IdIfResolved<T>();
      }
      std::byte* const object = base().AddressOf(instance);
      PrefetchBeyond(object);
      model_.WriteHeader(object, MarkWord::Fresh(), id, std::nullopt);
      // Zeroes each field. The compiler drops the store for any field that the caller sets straight away.
      [object]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
        ((Model::template As<Bits<LayoutRules{}.Width(T::kClass.fields[kIndex].type)>>(object +
                                                                                       Layout::OffsetAt(kIndex)) = {}),
         ...);
      }(std::make_index_sequence<T::kClass.fields.size()>());
      return MakeRef<T>(Narrow(instance));
    } else {
      return Create<T>(ClassTable::Resolve<T>(), InstanceBytes<T>(), std::nullopt);
    }
  }

  template <class T, Zeroing kZeroing = Zeroing::kAll>
  [[gnu::always_inline]] Ref<T> Create(ClassId id, std::size_t bytes, std::optional<std::uint32_t> length,
                                       bool of_references = false) {
    while (true) {
      const std::size_t word = kZeroing == Zeroing::kAll ? AllocateZeroed(bytes) : AllocateToFill(bytes);
      const WordIndex instance = Narrow(word);
      const ClassId barrier_bit = of_references && barrier().IsOld(instance) ? ClassTable::kBarrierBit : 0;
      model_.WriteHeader(base().AddressOf(word), Model::kConstant ? MarkWord::Fresh() : fresh_mark_, id + barrier_bit,
                         length);
      if (!model_.has_handles()) return MakeRef<T>(instance);
      if (const WordIndex handle = TakeHandle()) {
        model_.handle(handle) = {instance, of_references ? ClassTable::kObjectArrayId : id};
        return MakeRef<T>(handle);
      }
    }
  }

  template <class T, Zeroing kZeroing = Zeroing::kAll>
  [[gnu::always_inline]] Ref<T> CreateArray(ClassId id, FieldType element, std::size_t length) {
    if (length > std::numeric_limits<std::uint32_t>::max())
      throw std::length_error("an array has fewer than 2^32 elements");
    return Create<T, kZeroing>(id, model_.ArrayBytes(length * model_.rules().Width(element)),
                               static_cast<std::uint32_t>(length), element == FieldType::kReference);
  }

  template <class T>
  std::byte* AddressOf(Ref<T> object) const {
    Assert(static_cast<bool>(object), "a null reference was followed");
    return base().AddressOf(model_.Instance(WordOf(object)));
  }

  template <class T, class Key>
  [[gnu::always_inline]] Place Locate(Ref<T> object, [[maybe_unused]] Key key) {
    std::byte* const address = AddressOf(object);
    std::size_t offset = 0;
    if constexpr (std::integral<Key>) {
      const auto index = static_cast<std::size_t>(key);
      if constexpr (kChecked) Assert(index < model_.LengthOf(address), "an array index is out of range");
      offset = model_.rules().array_base() + index * model_.rules().Width(FieldTypeOf<typename T::Element>());
    } else if constexpr (requires { key.offset; }) {
      if constexpr (kChecked) Assert(key.offset < SizeOf(object), "a field is not of the object's class");
      offset = key.offset;
    } else if constexpr (Model::kConstant) {
      offset = ConstantLayout<T, LayoutRules{}>::template kOffset<Key>;
    } else {
      offset = model_.shape(ClassTable::Resolve<T>()).field_offsets[kFieldIndex<T, Key>];
    }
    return {model_.Instance(WordOf(object)), address + offset};
  }

  // An object that wraps an array, as strings and vectors do, is usually followed in memory by that array: they are
  // allocated in that order, and a scavenge keeps the order. Prefetching there overlaps the two cache misses.
  template <class T>
  [[gnu::always_inline]] void PrefetchFollower(Ref<T> object) {
    __builtin_prefetch(AddressOf(object) + InstanceBytes<T>() + model_.rules().header_bytes);
  }

  template <class T>
  [[gnu::always_inline]] std::size_t InstanceBytes() {
    return Model::kConstant ? ConstantLayout<T, LayoutRules{}>::kBytes
                            : model_.shape(ClassTable::Resolve<T>()).instance_bytes;
  }

  template <class Key>
  [[gnu::always_inline]] void Barrier(Place place, WordIndex target) {
    if constexpr (std::integral<Key>) {
      if (Model::NeedsBarrier(base().AddressOf(place.holder))) barrier().Remember(place.slot, model_.Instance(target));
    } else if (barrier().IsOld(place.holder)) [[unlikely]] {
      barrier().Remember(place.slot, model_.Instance(target));
    }
  }

  // The first operand, if any, is the value that the operation may store.
  template <class V, class Key, class Operation, class... Operands>
  ValueOf<V> Atomically(Place place, Operation operation, Operands... operands) {
    if constexpr (Primitive<V>) {
      using S = Stored<V, Key>;
      return std::bit_cast<V>(
          operation(std::atomic_ref(Model::template As<S>(place.slot)), std::bit_cast<S>(operands)...));
    } else {
      const WordIndex former = model_.Atomically(place.slot, operation, WordOf(operands)...);
      if constexpr (sizeof...(Operands) > 0) Barrier<Key>(place, WordOf(std::get<0>(std::tie(operands...))));
      return MakeRef<V>(former);
    }
  }

  const Model model_;
  ClassTable& classes_;
  const MarkWord fresh_mark_;
};

using Mutator = BasicMutator<DefaultModel>;
using GeneralMutator = BasicMutator<GeneralModel>;

}  // namespace heaphammer
