#include "harness/sweep/sweep_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <stdexcept>

#include "allocators/platform/suggestion.h"
#include "allocators/platform/units.h"
#include "harness/support/installation.h"
#include "harness/support/toml_text.h"
#include "harness/sweep/text.h"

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
  std::vector<std::string_view> keys;
  for (const Setting& setting : Settings()) {
    // The option's own spelling, such as "backend", serves too.
    if (setting.key == key || setting.option == fmt::format("--{}", key)) return setting;
    keys.push_back(setting.key);
  }
  throw std::invalid_argument(
      fmt::format("{}: unknown key{}; use {}", where, DidYouMean(key, keys), fmt::join(keys, ", ")));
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

Sweep ReadSweepFile(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw std::invalid_argument(fmt::format("cannot read {}", file.string()));
  std::string text(kLargestTomlBytes + 1, '\0');
  text.resize(stream.read(text.data(), std::ssize(text)).gcount());
  return ParseSweep(text, file.string());
}

Sweep ParseSweep(std::string_view toml, const std::string& file_name) {
  const toml::table table = ParseToml(toml, file_name, "a sweep file");
  if (table.empty()) {
    throw std::invalid_argument(fmt::format(R"({}: no keys; give at least one, such as backends = "tlab")", file_name));
  }
  Sweep sweep;
  std::set<std::string_view> seen;
  for (const auto& [key, value] : table) {
    const std::string where = fmt::format("{}:{}: {}", file_name, key.source().begin.line, key.str());
    const Setting& setting = SettingOf(Lowered(std::string(key.str())), where);
    if (!seen.insert(setting.key).second) throw std::invalid_argument(fmt::format("{}: given twice", where));
    std::vector<std::string> texts;
    Flatten(value, "", texts, where);
    ApplySetting(sweep, setting, texts, where);
  }
  return sweep;
}

}  // namespace heaphammer
