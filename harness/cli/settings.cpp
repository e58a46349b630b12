#include "harness/cli/settings.h"

#include <fmt/core.h>

#include <algorithm>

namespace heaphammer {
namespace {

const Setting& SettingNamed(std::string_view key) { return *std::ranges::find(Settings(), key, &Setting::key); }

}  // namespace

void AddSetting(CLI::App& command, std::string_view key) {
  const Setting& setting = SettingNamed(key);
  command.add_option(std::string(setting.option))
      ->description(std::string(setting.help))
      ->type_name(std::string(setting.value_name))
      ->take_all();
}

Sweep WithOptions(const CLI::App& command, const std::vector<std::string>& /*program*/, Sweep sweep) {
  for (const Setting& setting : Settings()) {
    const std::string option(setting.option);
    const CLI::Option* given = command.get_option_no_throw(option);
    if (given == nullptr || given->empty()) continue;
    std::vector<std::string> texts = given->results();
    // To the parser -Xmn8m is the option -X with the value mn8m.
    if (option == "-X") {
      for (std::string& text : texts) text.insert(0, option);
    }
    ApplySetting(sweep, setting, texts, option);
  }
  return sweep;
}

std::string OneBackend(const CLI::App& command, const char* option, Sweep sweep) {
  ApplySetting(sweep, SettingNamed("backends"), command[option]->results(), option);
  if (sweep.backends.size() > 1) throw std::invalid_argument(fmt::format("{} takes one backend", option));
  return sweep.backends.front();
}

std::optional<std::string> LastValue(const CLI::App& command, const char* option) {
  return command.count(option) > 0 ? std::optional(command[option]->results().back()) : std::nullopt;
}

}  // namespace heaphammer
