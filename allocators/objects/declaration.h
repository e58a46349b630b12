// How a C++ program declares its heap classes:
//
//   struct Node {
//     static constexpr Field<std::int64_t, "value"> kValue{};
//     static constexpr Field<Node, "next"> kNext{};  // A class or an Array<> makes a reference field.
//     static constexpr Class kClass{"Node", kValue, kNext};
//   };
//   struct Leaf : Node {
//     static constexpr Field<Array<std::uint8_t>, "data"> kData{};
//     static constexpr auto kClass = Extend<Node>("Leaf", kData);
//   };
//
// The structs only name things. They are never instantiated, and say nothing of the memory that holds the objects.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "allocators/objects/layout.h"

namespace heaphammer {

// Any class or array: what a reference of unknown type points to.
struct Object {};

template <class E>
struct Array {
  using Element = E;
};

template <class T>
concept ArrayType = std::is_same_v<T, Array<typename T::Element>>;

template <class T>
concept Primitive = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <class T>
concept ReferenceArray = ArrayType<T> && !Primitive<typename T::Element>;

template <class T>
concept DeclaredClass = requires { T::kClass; };

template <const auto* kDeclaration>
struct DeclarationIdentity {};

// Whether T's declaration is Ancestor's, or extends it. Only then do Ancestor's fields lie in a T as in an Ancestor.
template <DeclaredClass T, DeclaredClass Ancestor>
constexpr bool DeclarationExtends() {
  using Super = typename decltype(T::kClass)::Super;
  if constexpr (std::is_same_v<DeclarationIdentity<&T::kClass>, DeclarationIdentity<&Ancestor::kClass>>) {
    return true;
  } else if constexpr (std::is_void_v<Super>) {
    return false;
  } else {
    return DeclarationExtends<Super, Ancestor>();
  }
}

// Whether a reference to From may be used as a reference to To.
template <class From, class To>
concept Subclass = std::is_same_v<To, Object> || std::is_same_v<From, To> ||
                   (std::is_base_of_v<To, From> && (!DeclaredClass<To> || DeclarationExtends<From, To>()));

// C++ cannot list a struct's bases, but an aggregate's first initializer is converted to its first base. This one
// converts only to a base that T's declaration leaves out.
template <class T>
struct UnextendedBase {
  template <class Base>
    requires(std::is_base_of_v<Base, T> && !Subclass<T, Base>)
  operator Base() const;
};

// False for a struct that inherits from a declared class, and declares itself with Class and not with Extend<base>.
template <class T>
concept ExtendsItsBase = DeclaredClass<T> && !requires { T{UnextendedBase<T>{}}; };

template <class T>
constexpr FieldType FieldTypeOf() {
  if constexpr (!Primitive<T>) {
    return FieldType::kReference;
  } else if constexpr (std::is_same_v<T, bool>) {
    return FieldType::kBoolean;
  } else if constexpr (std::is_same_v<T, char16_t>) {
    return FieldType::kChar;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? FieldType::kFloat : FieldType::kDouble;
  } else {
    constexpr std::array kIntegers = {FieldType::kByte, FieldType::kShort, FieldType::kInt, FieldType::kLong};
    return kIntegers[std::countr_zero(sizeof(T))];
  }
}

// A string literal as a template argument.
template <std::size_t kSize>
struct FieldName {
  constexpr FieldName(const char (&literal)[kSize]) { std::copy_n(literal, kSize, text); }
  char text[kSize]{};
};

template <class V, FieldName kFieldName>
struct Field {
  using Value = V;
  static constexpr std::string_view kName = kFieldName.text;
  static constexpr FieldType kType = FieldTypeOf<V>();
};

// A field that is written once, with a mutator's Init; Set refuses it.
template <class V, FieldName kFieldName>
struct Constant : Field<V, kFieldName> {
  static constexpr bool kConstant = true;
};

template <class F>
concept ConstantField = F::kConstant;

// A declared class's place among its ancestors. Its address is its identity.
struct Lineage {
  std::string_view name;
  const Lineage* super = nullptr;
  std::uint32_t depth = 0;
};

// A class and all its fields, inherited ones first. A field is known by its whole type: its name and what it holds.
template <class SuperClass, class... Own>
struct Class : Lineage {
  using Super = SuperClass;

  static constexpr std::size_t kInheritedFields = [] {
    if constexpr (std::is_void_v<Super>) {
      return std::size_t{0};
    } else {
      return Super::kClass.fields.size();
    }
  }();
  static constexpr std::size_t kFields = kInheritedFields + sizeof...(Own);

  constexpr explicit Class(std::string_view class_name, Own... /*own*/) : Lineage{class_name} {
    if constexpr (!std::is_void_v<Super>) {
      super = &Super::kClass;
      depth = Super::kClass.depth + 1;
      std::copy(Super::kClass.fields.begin(), Super::kClass.fields.end(), fields.begin());
    }
    [[maybe_unused]] std::size_t index = kInheritedFields;
    ((fields[index++] = {Own::kName, Own::kType, depth, ConstantField<Own>}), ...);
    RefuseRepeatedNames();
  }

  // The place of F in `fields`, or kFields if the class has no such field.
  template <class F>
  static constexpr std::size_t Find() {
    if constexpr (!std::is_void_v<Super>) {
      if (const std::size_t index = Super::kClass.template Find<F>(); index < kInheritedFields) return index;
    }
    constexpr std::array<bool, sizeof...(Own)> kMatches = {std::is_same_v<F, Own>...};
    return kInheritedFields + static_cast<std::size_t>(std::ranges::find(kMatches, true) - kMatches.begin());
  }

  // Throwing in a constant expression stops the compiler, which quotes the line.
  constexpr void RefuseRepeatedNames() const {
    for (std::size_t a = 0; a < kFields; ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        if (fields[a].name == fields[b].name) throw std::logic_error("a field is repeated");
      }
    }
  }

  std::array<FieldSpec, kFields> fields{};
};

template <class... Own>
Class(std::string_view, Own...) -> Class<void, Own...>;

template <class Super, class... Own>
constexpr auto Extend(std::string_view name, Own... own) {
  return Class<Super, Own...>(name, own...);
}

template <class F, class T>
concept FieldOf = ExtendsItsBase<T> && T::kClass.template Find<std::remove_cv_t<F>>() < T::kClass.fields.size();

template <class T, FieldOf<T> F>
inline constexpr std::size_t kFieldIndex = T::kClass.template Find<std::remove_cv_t<F>>();

// The layout of class T under fixed rules, as constants.
template <class T, LayoutRules kRules>
class ConstantLayout {
  static_assert(ExtendsItsBase<T>, "a subclass is declared with `static constexpr auto kClass = Extend<Base>(..)`");

  struct Placed {
    std::array<std::uint32_t, T::kClass.fields.size()> offsets{};
    std::uint32_t bytes = 0;
  };
  static constexpr Placed kPlaced = [] {
    Placed placed;
    placed.bytes = LayOut(kRules, T::kClass.fields, placed.offsets);
    return placed;
  }();

 public:
  static constexpr std::uint32_t kBytes = kPlaced.bytes;
  static constexpr std::uint32_t OffsetAt(std::size_t index) { return kPlaced.offsets[index]; }
  template <FieldOf<T> F>
  static constexpr std::uint32_t kOffset = kPlaced.offsets[kFieldIndex<T, F>];
};

}  // namespace heaphammer
