#include "harness/cli/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/cli/jvm_options.h"

namespace heaphammer {
namespace {

const Setting& SettingNamed(std::string_view key) { return *std::ranges::find(Settings(), key, &Setting::key); }

void ApplyOption(const CLI::App& command, const Setting& setting, Sweep& sweep) {
  const std::string option(setting.option);
  const CLI::Option* given = command.get_option_no_throw(option);
  if (given == nullptr) return;
  const std::vector<std::string> texts = option == "-X" ? FlagsGivenTo(command) : given->results();
  if (!texts.empty()) ApplySetting(sweep, setting, texts, option);
}

// It is named after its program. As any option does, it replaces a file's workloads, and joins those of --workload.
void AddProgram(const CLI::App& command, const std::vector<std::string>& program, Sweep& sweep) {
  std::string name = std::filesystem::path(program.front()).filename();
  if (!CanNameCommand(name)) name += " (command)";
  AddCommand(sweep, {name, {program, LastValue(command, "--stdin").value_or("")}});
  if (command.count("--workload") == 0) sweep.workloads.clear();
  if (std::ranges::count(sweep.workloads, name) == 0) sweep.workloads.push_back(name);
}

}  // namespace

void AddSetting(CLI::App& command, std::string_view key) {
  const Setting& setting = SettingNamed(key);
  if (setting.option == "-X") return AddFlagOptions(command, std::string(setting.help));
  CLI::Option* option =
      command.add_option(std::string(setting.option))->description(std::string(setting.help))->take_all();
  if (setting.kind == Setting::Kind::kPairs) option->type_size(2);
  option->option_text(std::string(setting.value_name));
  if (key == "workloads")
    command.add_option("--stdin")->description("The standard input of the -- COMMAND")->type_name("FILE");
}

Sweep WithOptions(const CLI::App& command, const std::vector<std::string>& program, Sweep sweep) {
  for (const Setting& setting : Settings()) ApplyOption(command, setting, sweep);
  if (!program.empty()) {
    AddProgram(command, program, sweep);
  } else if (command.count("--stdin") > 0) {
    throw std::invalid_argument("--stdin needs -- COMMAND..; in a sweep file, give the command a key stdin");
  }
  return sweep;
}

Sweep DefinitionsOf(const CLI::App& command) {
  Sweep sweep;
  ApplyOption(command, SettingNamed("define"), sweep);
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
