#include "harness/sweep/sweep_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <stdexcept>

#include "allocators/platform/suggestion.h"
#include "allocators/platform/units.h"
#include "harness/measure/definition.h"
#include "harness/support/installation.h"
#include "harness/support/text.h"
#include "harness/support/toml_text.h"

namespace heaphammer {
namespace {

// Writes a TOML value as the command line would have it: {cache = {slots = 8}} becomes "cache.slots=8".
void Flatten(const toml::node& node, const std::string& path, std::vector<std::string>& texts, std::string_view where) {
  const auto add = [&](const auto& value) {
    texts.push_back(fmt::format("{}{}{}", path, path.empty() ? "" : "=", value));
  };
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table) {
      Flatten(value, fmt::format("{}{}{}", path, path.empty() ? "" : ".", key.str()), texts, where);
    }
  } else if (const toml::array* array = node.as_array()) {
    for (const toml::node& element : *array) Flatten(element, path, texts, where);
  } else if (const auto* text = node.as_string()) {
    add(text->get());
  } else if (const auto* truth = node.as_boolean(); truth != nullptr && !path.empty()) {
    add(truth->get());
  } else if (const auto whole = node.value<std::int64_t>(); whole && node.is_number()) {
    add(*whole);
  } else {
    throw std::invalid_argument(
        fmt::format("{}: {} must be a whole number or a string", where, path.empty() ? "it" : path));
  }
}

const Setting& SettingOf(std::string_view key, std::string_view where) {
  std::vector<std::string_view> keys = {"commands"};
  for (const Setting& setting : Settings()) {
    // The option's own spelling, such as "backend", serves too.
    if (setting.key == key || setting.option == fmt::format("--{}", key)) return setting;
    keys.push_back(setting.key);
  }
  throw std::invalid_argument(
      fmt::format("{}: unknown key{}; use {}", where, DidYouMean(key, keys), fmt::join(keys, ", ")));
}

std::string Where(const std::string& file_name, const toml::key& key) {
  return fmt::format("{}:{}: {}", file_name, key.source().begin.line, key.str());
}

std::string TextOf(const toml::node& node, std::string_view where) {
  if (const auto* text = node.as_string()) return text->get();
  throw std::invalid_argument(fmt::format("{}: give a string in quotes", where));
}

std::vector<std::string> WordsOf(const toml::node& node, std::string_view where) {
  const toml::array* array = node.as_array();
  if (array == nullptr || array->empty()) {
    throw std::invalid_argument(fmt::format(
        R"({}: give the program and its arguments as a list, such as ["sort", "-n"]; for a shell, ["sh", "-c", ".."])",
        where));
  }
  std::vector<std::string> words;
  for (const toml::node& word : *array) words.push_back(TextOf(word, where));
  return words;
}

// Its words alone, or a table.
Invocation InvocationOf(const toml::node& node, const std::string& file_name, std::string_view where) {
  const toml::table* table = node.as_table();
  if (table == nullptr) return {WordsOf(node, where)};
  Invocation invocation;
  std::set<std::string> seen;
  for (const auto& [key, value] : *table) {
    const std::string here = Where(file_name, key);
    const std::string word = Lowered(std::string(key.str()));
    if (!seen.insert(word).second) throw std::invalid_argument(fmt::format("{}: given twice", here));
    if (word == "run") {
      invocation.arguments = WordsOf(value, here);
    } else if (word == "stdin" || word == "directory") {
      (word == "stdin" ? invocation.input : invocation.directory) = TextOf(value, here);
    } else {
      throw std::invalid_argument(fmt::format("{}: unknown key; a command has run, stdin and directory", here));
    }
  }
  if (invocation.arguments.empty())
    throw std::invalid_argument(fmt::format(R"({}: needs run = ["PROGRAM", ..])", where));
  return invocation;
}

// Reads the table of definitions, or without their setting that of commands, in the order of the file.
void ReadNames(const toml::node& node, const Setting* define, const std::string& file_name,
               std::string_view table_where, Sweep& sweep) {
  const toml::table* table = node.as_table();
  if (table == nullptr)
    throw std::invalid_argument(fmt::format("{}: must be a table, with a line NAME = .. for each", table_where));
  std::map<toml::source_position, std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, value] : *table) entries[key.source().begin] = {&key, &value};
  std::set<std::string> seen;
  for (const auto& [place, entry] : entries) {
    const auto [key, value] = entry;
    const std::string where = Where(file_name, *key);
    const std::string name(key->str());
    if (!seen.insert(Lowered(name)).second) throw std::invalid_argument(fmt::format("{}: given twice", where));
    if (define != nullptr) {
      ApplySetting(sweep, *define, {name, TextOf(*value, where)}, fmt::format("{}:{}", file_name, place.line));
    } else if (!CanNameCommand(name)) {
      throw std::invalid_argument(
          fmt::format("{}: a command's name must be no workload's or file's, and have no comma, / or @", where));
    } else {
      AddCommand(sweep, {name, InvocationOf(*value, file_name, where)});
    }
  }
}

}  // namespace

std::vector<std::string> PresetNames() {
  std::vector<std::string> names;
  std::error_code none_installed;
  for (const auto& entry : std::filesystem::directory_iterator(SharePath("sweeps"), none_installed)) {
    names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::filesystem::path PresetFile(const std::string& name) { return SharePath("sweeps") / (name + ".toml"); }

std::filesystem::path FindSweepFile(const std::string& file_or_preset) {
  std::error_code absent;
  if (std::filesystem::exists(file_or_preset, absent) && !std::filesystem::is_directory(file_or_preset)) {
    return file_or_preset;
  }
  const std::vector<std::string> presets = PresetNames();
  const std::string name = Lowered(file_or_preset);
  if (std::ranges::count(presets, name) > 0) return PresetFile(name);
  throw std::invalid_argument(fmt::format("'{}'{} is neither a file nor a preset; the presets are {}", file_or_preset,
                                          DidYouMean(name, presets), fmt::join(presets, ", ")));
}

Sweep ReadSweepFile(const std::filesystem::path& file, Sweep given) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw std::invalid_argument(fmt::format("cannot read {}", file.string()));
  std::string text(kLargestTomlBytes + 1, '\0');
  text.resize(stream.read(text.data(), std::ssize(text)).gcount());
  return ParseSweep(text, file.string(), std::move(given));
}

Sweep ParseSweep(std::string_view toml, const std::string& file_name, Sweep given) {
  const toml::table table = ParseToml(toml, file_name, "a sweep file");
  if (table.empty()) {
    throw std::invalid_argument(fmt::format(R"({}: no keys; give at least one, such as backends = "tlab")", file_name));
  }
  Sweep sweep = std::move(given);
  std::set<std::string_view> seen;
  // First the tables that make names, since other keys may use those.
  for (const bool names_first : {true, false}) {
    for (const auto& [key, value] : table) {
      const std::string where = Where(file_name, key);
      const std::string word = Lowered(std::string(key.str()));
      const bool commands = word == "commands" || word == "command";
      const bool definitions = word == "define" || word == "definitions";
      if ((commands || definitions) != names_first) continue;
      const Setting* setting = commands ? nullptr : &SettingOf(definitions ? "define" : word, where);
      if (!seen.insert(commands ? "commands" : setting->key).second)
        throw std::invalid_argument(fmt::format("{}: given twice", where));
      if (names_first) {
        ReadNames(value, setting, file_name, where, sweep);
      } else {
        std::vector<std::string> texts;
        Flatten(value, "", texts, where);
        ApplySetting(sweep, *setting, texts, where);
      }
    }
  }
  return sweep;
}

}  // namespace heaphammer
