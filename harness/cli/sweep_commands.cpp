#include "harness/cli/commands.h"
#include "harness/cli/settings.h"
#include "harness/sweep/execute.h"
#include "harness/sweep/publish.h"
#include "harness/sweep/sweep_file.h"

namespace heaphammer {
namespace {

// Adds the options that run and sweep share.
void AddSweepOptions(CLI::App& command) {
  for (const Setting& setting : Settings()) AddSetting(command, setting.key);
  command.add_option("--out")
      ->description("Keep the trials and a report here; the same command resumes")
      ->type_name("DIR");
  command.add_option("--shard")->description("Run part I of N, from 1; `report` merges the parts")->type_name("I/N");
  command.add_flag("--dry-run")->description("Check all that a run needs and count the trials, but run none");
  command.add_flag("--json")->description("Print one line of JSON for each trial instead of the table");
}

ExitStatus ExecuteWithOptions(const CLI::App& command, const Sweep& sweep, const std::string& name) {
  const Destination destination = {.folder = LastValue(command, "--out"),
                                   .name = name,
                                   .shard = ParseShard(LastValue(command, "--shard").value_or("1/1")),
                                   .json = command.count("--json") > 0};
  if (command.count("--dry-run") == 0) return ExecuteSweep(sweep, destination);
  DescribeSweep(sweep, destination);
  return ExitStatus::kFine;
}

}  // namespace

void AddRunCommand(CLI::App& app, const std::vector<std::string>& after_dashes, ExitStatus& status) {
  CLI::App* command = app.add_subcommand("run", "Time workloads or a command on backends, beside jemalloc");
  command->footer(
      "Every combination of the listed values runs. k, m and g are powers of 1024, in --ops too.\n"
      "Exits 0 if no trial failed, 1 if one did, 2 for bad input, 3 if none could run or the machine stopped one.\n"
      "Example: heaphammer run --workload churn,cache --backend tlab,jemalloc --threads 1,2\n"
      "Or a real program: heaphammer run --stdin load.sql -- sqlite3 :memory:");
  AddSweepOptions(*command);
  command->callback([command, &after_dashes, &status] {
    status = ExecuteWithOptions(*command, WithOptions(*command, after_dashes, {}), "");
  });
}

void AddSweepCommand(CLI::App& app, const std::vector<std::string>& after_dashes, ExitStatus& status) {
  CLI::App* command = app.add_subcommand("sweep", "Run a sweep file or a preset, keep its trials, and write a report");
  command->footer("Options override the file. Example: heaphammer sweep quick");
  const CLI::Option* source =
      command->add_option("FILE")->description("A TOML file, or a preset from `list`")->required();
  AddSweepOptions(*command);
  command->callback([command, source, &after_dashes, &status] {
    const std::filesystem::path file = FindSweepFile(source->as<std::string>());
    status = ExecuteWithOptions(
        *command, WithOptions(*command, after_dashes, ReadSweepFile(file, DefinitionsOf(*command))), file.stem());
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

}  // namespace heaphammer
