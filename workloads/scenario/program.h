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
  ClassIndex box = kNone;         // Of a type such as Integer: the class that wraps a number stored in it.
  bool is_type_variable = false;  // Such as T. It takes text too, and boxes only what is an int.
};

struct FieldDeclaration {
  TextIndex name;
  Type type;
  std::uint32_t line;
  bool constant = false;
  TextIndex qualified_name = kNone;  // "Class.field", which no subclass hides. Set if the class's own code uses it.
};

struct ClassDeclaration {
  enum class Origin : std::uint8_t {
    kFile,
    kLibrary,  // String, or a box such as Integer, with the fields that it has in Java.
    kStandIn,  // The file makes instances but does not declare it, so it has no fields.
  };

  std::string name;
  std::uint32_t line = 0;
  bool loadable = false;              // Only a loader that the scenario has made can find it.
  std::optional<ClassIndex> super{};  // None for Object and the classes that extend it.
  std::vector<FieldDeclaration> fields{};
  std::vector<FieldDeclaration> statics{};
  std::optional<MethodIndex> initializer{};
  std::multimap<std::size_t, MethodIndex> constructors{};  // By number of arguments. Empty if there is nothing to run.
  Origin origin = Origin::kFile;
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
  kCallByName,    // The same, but the method is the constructor without arguments of list[0]'s class, if any.
  kReturn,        // return a
  kNew,           // to = new classes[index] in b
  kNewByName,     // to = new (a) in b
  kConstructed,   // to = a, whose constructor has returned. It is of classes[index], if that is known.
  kNewArray,      // to = new FieldType(index)[a]
  kNewReference,  // to = Strength(index) a in b
  kNewQueue,      // to = new queue
  kNewLoader,     // to = new loader
  kClassObject,   // to = load classes[index] in b
  kLoaderOf,      // to = the loader of a's class
  kConvert,       // to = a, as a field of types[index] would hold it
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
  kThrow,         // Ends the run with an exception of the class texts[index].
  kThread,        // threads[index] takes a turn: it starts after the next instruction, and ends at a kReturn

  // Only PlaceObjects writes these. A frame object's fields or elements are the registers from `list` on.
  kNewInFrame,       // to = new classes[index]
  kNewArrayInFrame,  // to = new FieldType(index)[a]
  kNewScalars,       // to = null, for a classes[index] that is replaced by its fields; for an array, index is kNone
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
  bool is_constructor = false;                 // Its first parameter is `this`.
};

struct FlagUse {
  std::string text;
  std::uint32_t line;
};

// Something that the reader of a run should know of how the file was read.
struct Note {
  std::uint32_t line;
  std::string text;
};

// A `new T[N]` whose length is written as a number.
struct WrittenArray {
  std::string element_name;
  FieldType element;
  std::uint32_t length;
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
  std::vector<std::string> threads = {"main"};
  std::optional<ClassIndex> string_class{};  // What text becomes in a field. None if the file declares its own String.
  std::vector<Method> methods{};
  std::vector<Register> results{};  // The top-level variables that count in the checksum.
  std::vector<Value> constants{};
  std::vector<Type> types{};
  std::vector<std::string> texts{};  // All different.
  std::vector<WrittenArray> arrays{};
  std::vector<Note> notes{};
};

// As `print` shows a value that is not an object.
std::string Spell(const Program& program, Value value);

enum class ClassCode {
  kCompile,
  kSkip,  // Initialisers and constructors may then be any Java, and the program cannot be run.
};

// Reads "int[10]" or "String[1k]".
std::optional<WrittenArray> ReadArray(const std::string& text);

// Both throw std::invalid_argument: a ScenarioError, unless the file cannot be read.
Program Compile(const std::string& file, std::string_view source, ClassCode class_code = ClassCode::kCompile);
Program Load(const std::string& path, ClassCode class_code = ClassCode::kCompile);

}  // namespace heaphammer::scenario
