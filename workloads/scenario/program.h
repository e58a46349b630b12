// A scenario that has been read and checked: its declarations, and its statements as instructions on registers.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "allocators/objects/class_info.h"
#include "workloads/scenario/value.h"

namespace heaphammer::scenario {

// A variable or an intermediate result of one method. Each is a root.
using Register = std::uint32_t;
using ClassIndex = std::uint32_t;
using MethodIndex = std::uint32_t;
using TextIndex = std::uint32_t;

inline constexpr std::uint32_t kNone = UINT32_MAX;
inline constexpr ClassIndex kObjectClass = 0;
inline constexpr MethodIndex kTopLevel = 0;
inline constexpr std::string_view kLengthField = "length";  // Arrays have it.

struct Type {
  bool is_reference() const { return storage == FieldType::kReference; }

  FieldType storage = FieldType::kReference;
  std::optional<FieldType> element{};     // Of an array. All arrays of references are of one class.
  ClassIndex instance_of = kObjectClass;  // Of any other reference.
  TextIndex spelling = kNone;
};

struct FieldDeclaration {
  TextIndex name;
  Type type;
  std::uint32_t line;
  bool constant = false;
};

struct ClassDeclaration {
  std::string name;
  std::uint32_t line = 0;
  bool loadable = false;              // Only a loader that the scenario has made can find it.
  std::optional<ClassIndex> super{};  // None for Object and the classes that extend it.
  std::vector<FieldDeclaration> fields{};
  std::vector<FieldDeclaration> statics{};
  std::optional<MethodIndex> initializer{};
};

// An instruction reads `a`, `b`, `c` and its list, and then writes `to`. Those that it does not use are kNone.
enum class Op : std::uint8_t {
  kConstant,      // to = constants[index]
  kMove,          // to = a
  kClear,         // to = null
  kCalculate,     // to = a Operator(index) b
  kEqual,         // to = a == b
  kNot,           // to = !a
  kJump,          // To `index`.
  kJumpIf,        // If a.
  kJumpUnless,    // Unless a.
  kRepeat,        // While b < a: to = b++, and jump to `index`.
  kCall,          // to = methods[index](list)
  kReturn,        // return a
  kNew,           // to = new classes[index] in b
  kNewByName,     // to = new (a) in b
  kNewArray,      // to = new FieldType(index)[a]
  kNewReference,  // to = Strength(index) a in b
  kNewQueue,      // to = new queue
  kNewLoader,     // to = new loader
  kClassObject,   // to = load classes[index] in b
  kGetField,      // to = a.texts[index]
  kSetField,      // a.texts[index] = c
  kInitField,     // The same, but it may be a constant.
  kGetElement,    // to = a[b]
  kSetElement,    // a[b] = c
  kGetNative,     // to = natives[index]
  kSetNative,     // natives[index] = c
  kReferent,      // to = get a
  kPoll,          // to = poll a
  kHash,          // to = hash a
  kMonitor,       // MonitorAction(index) on a; a wait lasts b milliseconds
  kCollect,       // gc CollectionKind(index)
  kProbe,         // probe a
  kWhy,           // why a
  kHeader,        // header a
  kHistogram,     // histogram
  kPrint,         // print list

  // Only PlaceObjects writes these. A frame object's fields or elements are the registers from `list` on.
  kNewInFrame,       // to = new classes[index]
  kNewArrayInFrame,  // to = new FieldType(index)[a]
  kConvert,          // to = a, as a field of types[index] would hold it
};

enum class MonitorAction : std::uint8_t { kLock, kUnlock, kWait, kNotify, kNotifyAll };

struct Instruction {
  bool jumps() const { return op >= Op::kJump && op <= Op::kRepeat; }

  Op op;
  Register to = kNone;
  Register a = kNone;
  Register b = kNone;
  Register c = kNone;
  std::uint32_t index = kNone;
  std::uint32_t list = kNone;
  TextIndex subject = kNone;  // How the file spells `a`, for messages.
  std::uint32_t line = 0;
};

struct Method {
  std::string name;
  std::uint32_t parameters = 0;        // They are the first registers.
  std::vector<TextIndex> registers{};  // Each variable's name; kNone for an intermediate result.
  std::vector<Instruction> code{};
  std::vector<std::vector<Register>> lists{};  // Operands that an instruction has no room for.
};

struct FlagUse {
  std::string text;
  std::uint32_t line;
};

struct Program {
  // The class and its superclasses, the most distant first.
  std::vector<ClassIndex> AncestryOf(ClassIndex index) const;

  bool HasClassState() const;

  // The first such instruction, or null.
  const Instruction* Find(std::initializer_list<Op> ops) const;

  std::string file;
  std::vector<FlagUse> flags{};
  std::vector<ClassDeclaration> classes{};
  std::map<std::string, ClassIndex, std::less<>> class_indices{};
  std::vector<std::string> natives{};
  std::vector<Method> methods{};
  std::vector<Value> constants{};
  std::vector<Type> types{};
  std::vector<std::string> texts{};  // All different.
};

// As `print` shows a value that is not an object.
std::string Spell(const Program& program, Value value);

// Both throw std::invalid_argument: a ScenarioError, unless the file cannot be read.
Program Compile(const std::string& file, std::string_view source);
Program Load(const std::string& path);

}  // namespace heaphammer::scenario
