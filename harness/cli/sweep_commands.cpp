#include "harness/cli/commands.h"
#include "harness/sweep/execute.h"
#include "harness/sweep/sweep_file.h"

namespace heaphammer {
namespace {

// Adds the options that run and sweep share.
void AddSweepOptions(CLI::App& command) {
  for (const Setting& setting : Settings()) {
    command.add_option(std::string(setting.option))
        ->description(std::string(setting.help))
        ->type_name(std::string(setting.value_name))
        ->take_all();
  }
  command.add_option("--out")
      ->description("Keep the trials and a report here; the same command resumes")
      ->type_name("DIR");
  command.add_flag("--json")->description("Print one line of JSON for each trial instead of the table");
}

// Lays the command's options over `sweep`, and runs it.
ExitStatus ExecuteWithOptions(const CLI::App& command, Sweep sweep, const std::string& name) {
  for (const Setting& setting : Settings()) {
    const std::string option(setting.option);
    std::vector<std::string> texts = command[option]->results();
    // To the parser -Xmn8m is the option -X with the value mn8m.
    if (option == "-X") {
      for (std::string& text : texts) text.insert(0, option);
    }
    if (!texts.empty()) ApplySetting(sweep, setting, texts, option);
  }
  Destination destination = {.folder = {}, .name = name, .json = command.count("--json") > 0};
  if (command.count("--out") > 0) destination.folder = command["--out"]->results().back();
  return ExecuteSweep(sweep, destination);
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

}  // namespace heaphammer
