#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "harness/cli/commands.h"
#include "harness/gate/verdict.h"
#include "harness/sweep/execute.h"
#include "harness/sweep/publish.h"
#include "harness/sweep/sweep_file.h"

namespace heaphammer {
namespace {

const Setting& SettingNamed(std::string_view key) { return *std::ranges::find(Settings(), key, &Setting::key); }

void AddSetting(CLI::App& command, const Setting& setting) {
  command.add_option(std::string(setting.option))
      ->description(std::string(setting.help))
      ->type_name(std::string(setting.value_name))
      ->take_all();
}

// Lays the command's options over `sweep`.
Sweep WithOptions(const CLI::App& command, Sweep sweep) {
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

std::optional<std::string> LastValue(const CLI::App& command, const char* option) {
  return command.count(option) > 0 ? std::optional(command[option]->results().back()) : std::nullopt;
}

// Adds the options that run and sweep share.
void AddSweepOptions(CLI::App& command) {
  for (const Setting& setting : Settings()) AddSetting(command, setting);
  command.add_option("--out")
      ->description("Keep the trials and a report here; the same command resumes")
      ->type_name("DIR");
  command.add_option("--shard")->description("Run part I of N, from 1; `report` merges the parts")->type_name("I/N");
  command.add_flag("--dry-run")->description("Check the settings and count the trials, but run none");
  command.add_flag("--json")->description("Print one line of JSON for each trial instead of the table");
}

ExitStatus ExecuteWithOptions(const CLI::App& command, const Sweep& sweep, const std::string& name) {
  const Shard shard = ParseShard(LastValue(command, "--shard").value_or("1/1"));
  if (command.count("--dry-run") > 0) {
    DescribeSweep(WithOptions(command, sweep), shard);
    return ExitStatus::kFine;
  }
  return ExecuteSweep(
      WithOptions(command, sweep),
      {.folder = LastValue(command, "--out"), .name = name, .shard = shard, .json = command.count("--json") > 0});
}

std::string OneBackend(const CLI::App& command, const char* option) {
  Sweep sweep;
  ApplySetting(sweep, SettingNamed("backends"), command[option]->results(), option);
  if (sweep.backends.size() > 1) throw std::invalid_argument(fmt::format("{} takes one backend", option));
  return sweep.backends.front();
}

ExitStatus ExecuteGate(const CLI::App& command) {
  Gate gate = {.base = OneBackend(command, "--base"), .head = OneBackend(command, "--head")};
  gate.cases = WithOptions(command, {});
  gate.budget = gate.cases.budget.value_or(gate.budget);
  if (const auto allowance = LastValue(command, "--max-slowdown")) gate.allowance = ParseAllowance(*allowance);
  const std::optional<std::string> path = LastValue(command, "--summary");
  std::ofstream summary;
  if (path) summary.open(*path, std::ios::app);
  if (!summary) throw std::invalid_argument(fmt::format("--summary: cannot write {}", *path));

  const GateResult result = RunGate(gate);
  const std::string markdown = RenderMarkdown(result);
  fmt::print("{}", markdown);
  if (path && !(summary << markdown << "\n" << std::flush))
    throw std::invalid_argument("--summary: cannot write " + *path);
  return StatusOf(result);
}

}  // namespace

void AddRunCommand(CLI::App& app, ExitStatus& status) {
  CLI::App* command = app.add_subcommand("run", "Time workloads on backends, beside jemalloc");
  command->footer("Example: heaphammer run --workload churn,cache --backend tlab,jemalloc --threads 1,2");
  AddSweepOptions(*command);
  command->callback([command, &status] { status = ExecuteWithOptions(*command, {}, ""); });
}

void AddSweepCommand(CLI::App& app, ExitStatus& status) {
  CLI::App* command = app.add_subcommand("sweep", "Run a sweep file or a preset, keep its trials, and write a report");
  command->footer("Options override the file. Example: heaphammer sweep quick");
  const CLI::Option* source =
      command->add_option("FILE")->description("A TOML file, or a preset from `list`")->required();
  AddSweepOptions(*command);
  command->callback([command, source, &status] {
    const std::filesystem::path file = FindSweepFile(source->as<std::string>());
    status = ExecuteWithOptions(*command, ReadSweepFile(file), file.stem());
  });
}

void AddReportCommand(CLI::App& app, ExitStatus& /*status*/) {
  CLI::App* command = app.add_subcommand("report", "Merge stored sweeps into a page, its figures and a CSV file");
  command->footer("Example: heaphammer report shard-1 shard-2 --out merged");
  command->add_option("DIR")
      ->description("A sweep's folder, or a folder of them")
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
  command->add_option("--out")->description("Where to write. Default: the first DIR")->type_name("DIR");
  command->callback([command] {
    const std::vector<std::string>& names = (*command)["DIR"]->results();
    const std::vector<std::filesystem::path> folders(names.begin(), names.end());
    ReportOn(folders, LastValue(*command, "--out").value_or(names.front()));
  });
}

void AddGateCommand(CLI::App& app, ExitStatus& status) {
  CLI::App* command = app.add_subcommand("gate", "Decide whether one backend is slower than another, for CI");
  command->footer(
      "Exits 0 for a pass, 1 for a regression, 3 if it cannot tell.\n"
      "Example: heaphammer gate --base old/plugin.c --head plugin.c --max-slowdown 5%");
  command->add_option("--base")->description("The backend to compare with")->type_name("B")->required();
  command->add_option("--head")->description("The backend on trial")->type_name("B")->required();
  command->add_option("--max-slowdown")->description("How much more time head may take. Default: 5%")->type_name("N%");
  command->add_option("--summary")->description("Also append the Markdown to this file")->type_name("FILE");
  for (const char* key : {"budget", "workloads", "threads", "heap", "reclaim", "access", "policy", "calls", "ops",
                          "set", "flags", "seed", "timeout"}) {
    AddSetting(*command, SettingNamed(key));
  }
  command->get_option("--budget")->description("Give up after this long. Default: 60s");
  command->get_option("--ops")->description("Operations for each thread. Default: as many as take base 20 ms");
  command->callback([command, &status] { status = ExecuteGate(*command); });
}

}  // namespace heaphammer
