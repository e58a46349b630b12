#include "harness/scenario/layout_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "allocators/objects/mark_word_decoding.h"
#include "workloads/scenario/run.h"

namespace heaphammer {
namespace {

// A run of an instance's bytes.
struct Part {
  std::uint32_t offset;
  std::uint32_t bytes;
  std::string type;  // Empty unless it is a field.
  std::string name;
};

struct ClassLayout {
  std::uint32_t bytes;
  std::vector<Part> fields;  // By offset.
};

ClassLayout LayOutClass(const scenario::Program& program, scenario::ClassIndex index, const LayoutRules& rules) {
  std::vector<FieldSpec> specs;
  std::vector<Part> fields;
  std::uint32_t depth = 0;
  for (const scenario::ClassIndex ancestor : program.AncestryOf(index)) {
    const scenario::ClassDeclaration& declared = program.classes[ancestor];
    for (const scenario::FieldDeclaration& field : declared.fields) {
      specs.push_back({program.texts[field.name], field.type.storage, depth});
      fields.push_back({0, rules.Width(field.type.storage), program.texts[field.type.spelling],
                        declared.name + "." + program.texts[field.name]});
    }
    ++depth;
  }
  std::vector<std::uint32_t> offsets(specs.size());
  const std::uint32_t bytes = LayOut(rules, specs, offsets);
  for (std::size_t field = 0; field < fields.size(); ++field) fields[field].offset = offsets[field];
  std::ranges::sort(fields, {}, &Part::offset);
  return {bytes, std::move(fields)};
}

// Those that the file declares, without Object.
std::vector<scenario::ClassIndex> DeclaredClasses(const scenario::Program& program) {
  std::vector<scenario::ClassIndex> indices;
  for (scenario::ClassIndex index = 1; index < program.classes.size(); ++index) {
    if (program.classes[index].origin == scenario::ClassDeclaration::Origin::kFile) indices.push_back(index);
  }
  return indices;
}

struct ArrayLayout {
  std::string name;
  std::size_t header_bytes;  // With the length, and any gap after it.
  std::size_t element_bytes;
  std::size_t bytes;
};

scenario::WrittenArray ParseArray(const std::string& text) {
  const std::optional array = scenario::ReadArray(text);
  if (array) return *array;
  throw std::invalid_argument(
      fmt::format("--array: '{}' is not a type and a length below 2^32, such as int[10] or String[1k]", text));
}

// Each is listed once.
std::vector<ArrayLayout> LayOutArrays(const std::vector<scenario::WrittenArray>& arrays, const LayoutRules& rules) {
  std::vector<ArrayLayout> layouts;
  std::set<std::string> names;
  for (const auto& [element_name, element, length] : arrays) {
    const std::string name = fmt::format("{}[{}]", element_name, length);
    if (!names.insert(name).second) continue;
    const std::size_t element_bytes = std::size_t{length} * rules.Width(element);
    layouts.push_back(
        {name, rules.array_base(element), element_bytes, rules.Align(rules.array_base(element) + element_bytes)});
  }
  return layouts;
}

void PrintArrayTable(const std::vector<ArrayLayout>& arrays) {
  if (arrays.empty()) return;
  std::size_t width = 0;
  for (const ArrayLayout& array : arrays) width = std::max(width, array.name.size());
  fmt::print("\n  {:{}}  header     elements  padding         size\n", "array", width + 1);
  for (const auto& [name, header_bytes, element_bytes, bytes] : arrays) {
    fmt::print("  {:{}}  {:6}  {:11}  {:7}  {:11}\n", name, width + 1, header_bytes, element_bytes,
               bytes - header_bytes - element_bytes, bytes);
  }
}

void PrintClassTable(const scenario::Program& program, scenario::ClassIndex index, const LayoutRules& rules) {
  const scenario::ClassDeclaration& declared = program.classes[index];
  const ClassLayout layout = LayOutClass(program, index, rules);
  constexpr std::uint32_t kMarkBytes = 8;
  const bool compact = rules.header_bytes == kMarkBytes;
  std::vector<Part> parts = {{0, kMarkBytes, "", compact ? "(mark word, with the class)" : "(mark word)"}};
  if (!compact) parts.push_back({kMarkBytes, rules.header_bytes - kMarkBytes, "", "(class pointer)"});
  std::uint32_t end = rules.header_bytes;
  std::uint32_t gap_bytes = 0;
  std::size_t type_width = 4;
  for (const Part& field : layout.fields) {
    if (field.offset > end) parts.push_back({end, field.offset - end, "", "(gap)"});
    parts.push_back(field);
    gap_bytes += field.offset - end;
    end = field.offset + field.bytes;
    type_width = std::max(type_width, field.type.size());
  }
  if (layout.bytes > end) parts.push_back({end, layout.bytes - end, "", "(padding)"});

  fmt::print("\nclass {}{}\n", declared.name,
             declared.super ? " extends " + program.classes[*declared.super].name : "");
  fmt::print("  offset  size  {:{}}  field\n", "type", type_width);
  for (const Part& part : parts)
    fmt::print("  {:6}  {:4}  {:{}}  {}\n", part.offset, part.bytes, part.type, type_width, part.name);
  fmt::print("  {} bytes an instance; {} lost: {} in gaps and {} in padding\n", layout.bytes,
             gap_bytes + layout.bytes - end, gap_bytes, layout.bytes - end);
}

// "byte": 16, and so on, each written by `format`.
std::string ArrayBases(const LayoutRules& rules, fmt::format_string<std::string_view, std::uint32_t> format) {
  std::vector<std::string> bases;
  for (std::size_t index = 0; index < scenario::kStorageNames.size(); ++index) {
    const auto type = static_cast<FieldType>(index);
    bases.push_back(fmt::format(format, scenario::NameOf(type), rules.array_base(type)));
  }
  return fmt::format("{}", fmt::join(bases, ", "));
}

// Printed by hand, since inserting into an ordered_json searches all its keys. Java names need no escapes.
void PrintLayoutJson(const scenario::Program& program, const LayoutRules& rules, const std::vector<std::string>& flags,
                     const std::vector<ArrayLayout>& arrays) {
  fmt::print("{{\"jdk\": {}, \"flags\": {},\n \"classes\": {{", rules.jdk,
             nlohmann::json(flags).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  for (const scenario::ClassIndex index : DeclaredClasses(program)) {
    const ClassLayout layout = LayOutClass(program, index, rules);
    std::vector<std::string> offsets;
    offsets.reserve(layout.fields.size());
    for (const Part& field : layout.fields) offsets.push_back(fmt::format("\"{}\": {}", field.name, field.offset));
    fmt::print("{}\n  \"{}\": {{\"size\": {}, \"offsets\": {{{}}}}}", index > 1 ? "," : "", program.classes[index].name,
               layout.bytes, fmt::join(offsets, ", "));
  }
  if (!arrays.empty()) {
    std::vector<std::string> sizes;
    sizes.reserve(arrays.size());
    for (const ArrayLayout& array : arrays) sizes.push_back(fmt::format("\"{}\": {}", array.name, array.bytes));
    fmt::print("}},\n \"arrays\": {{{}", fmt::join(sizes, ", "));
  }
  fmt::print("}},\n \"array_base\": {{{}}}}}\n", ArrayBases(rules, "\"{}\": {}"));
}

LayoutRules RulesOf(const scenario::Program& program, const LayoutRequest& request) {
  const HeapOptions options = scenario::ApplyFlags(program, request.flags, {.jdk = request.jdk});
  ValidateLayout(options);
  return options.layout_rules();
}

// Java prints a word with its top bit set as a negative number.
std::uint64_t ParseMarkWord(std::string text) {
  const std::string given = text;
  std::erase_if(text, [](char c) { return c == '_' || c == ' '; });
  std::string_view digits = text;
  int base = 10;
  if (digits.starts_with("0x") || digits.starts_with("0X")) base = 16;
  if (digits.starts_with("0b") || digits.starts_with("0B")) base = 2;
  const bool negative = digits.starts_with('-');
  digits.remove_prefix(base != 10 ? 2 : negative);
  std::uint64_t word = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), word, base);
  // Leading zeros suggest that a prefix was left out.
  const bool ambiguous = base == 10 && digits.size() > 1 && digits.starts_with('0');
  if (error != std::errc() || end != digits.data() + digits.size() || ambiguous || (negative && word > 1ULL << 63)) {
    throw std::invalid_argument(fmt::format(
        "--mark-word: '{}' is not a 64-bit word; write it in decimal, or after 0x in hexadecimal or 0b in binary",
        given));
  }
  return negative ? -word : word;
}

void PrintMarkWordTable(std::string_view form, const DecodedMarkWord& decoded) {
  fmt::print("\n{}: {}\n  bits   {:21}value\n", form, decoded.state, "field");
  for (const MarkWordField& field : decoded.fields) {
    const int bits = field.high_bit - field.low_bit + 1;
    std::string value = std::to_string(field.value);
    if (field.name == "lock") value = fmt::format("{:02b}", field.value);
    if (bits > 8 && field.value > 9) value = fmt::format("{0:#x} ({0})", field.value);
    fmt::print("  {:7}{:21}{}\n",
               bits == 1 ? std::to_string(field.low_bit) : fmt::format("{}-{}", field.high_bit, field.low_bit),
               field.name, value);
  }
}

// Addresses and threads can be wider than the integers that JSON readers keep exactly.
nlohmann::ordered_json MarkWordJson(const DecodedMarkWord& decoded) {
  nlohmann::ordered_json json = {{"state", decoded.state}};
  for (const MarkWordField& field : decoded.fields) {
    if (field.name.ends_with("_address") || field.name == "thread") {
      json[std::string(field.name)] = fmt::format("{:#x}", field.value);
    } else if (field.name != "unused") {
      json[std::string(field.name)] = field.value;
    }
  }
  return json;
}

}  // namespace

void ReportLayout(const std::optional<std::string>& file, const LayoutRequest& request) {
  scenario::Program program = file ? scenario::Load(*file, scenario::ClassCode::kSkip) : scenario::Program();
  const LayoutRules rules = RulesOf(program, request);
  for (const std::string& text : request.arrays) program.arrays.push_back(ParseArray(text));
  const std::vector arrays = LayOutArrays(program.arrays, rules);
  if (request.json) {
    std::vector<std::string> flags;
    flags.reserve(program.flags.size());
    for (const scenario::FlagUse& flag : program.flags) flags.push_back(flag.text);
    flags.insert(flags.end(), request.flags.begin(), request.flags.end());
    return PrintLayoutJson(program, rules, flags, arrays);
  }
  fmt::print("JDK {}: {}-byte headers, {}-byte references, objects aligned to {} bytes\n", rules.jdk,
             rules.header_bytes, rules.reference_bytes, rules.alignment_bytes);
  for (const scenario::ClassIndex index : DeclaredClasses(program)) PrintClassTable(program, index, rules);
  PrintArrayTable(arrays);
  fmt::print("\nAn array's length is at {}, and its elements start at: {}\n", rules.header_bytes,
             ArrayBases(rules, "{} {}"));
}

void ReportMarkWord(const std::string& text, const LayoutRequest& request) {
  const std::uint64_t word = ParseMarkWord(text);
  const LayoutRules rules = RulesOf({}, request);
  MarkWordForm form = rules.jdk == 25 ? MarkWordForm::kJdk25 : MarkWordForm::kClassic64;
  if (rules.header_bytes == sizeof word) form = MarkWordForm::kCompact;
  const DecodedMarkWord wide = DecodeMarkWord(word, form);
  const auto narrow = word <= UINT32_MAX ? std::optional(DecodeMarkWord(word, MarkWordForm::kClassic32)) : std::nullopt;
  if (request.json) {
    const nlohmann::ordered_json json = {{"mark", fmt::format("{:#018x}", word)},
                                         {"64", MarkWordJson(wide)},
                                         {"32", narrow ? MarkWordJson(*narrow) : nullptr}};
    return fmt::print("{}\n", json.dump());
  }
  fmt::print("{:#018x}\n", word);
  PrintMarkWordTable(fmt::format("64-bit, JDK {}{}", rules.jdk, form == MarkWordForm::kCompact ? ", compact" : ""),
                     wide);
  if (narrow) return PrintMarkWordTable("32-bit", *narrow);
  fmt::print("\n32-bit: the word is too wide\n");
}

}  // namespace heaphammer
