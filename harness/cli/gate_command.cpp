#include <fmt/core.h>

#include <fstream>

#include "harness/cli/commands.h"
#include "harness/cli/settings.h"
#include "harness/gate/verdict.h"

namespace heaphammer {
namespace {

ExitStatus ExecuteGate(const CLI::App& command, const std::vector<std::string>& program) {
  const Sweep cases = WithOptions(command, program, {});
  Gate gate = {.base = OneBackend(command, "--base", cases), .head = OneBackend(command, "--head", cases)};
  gate.cases = cases;
  gate.budget = gate.cases.budget.value_or(gate.budget);
  for (const auto& [option, allowance] :
       {std::pair("--max-slowdown", &gate.allowances.time), std::pair("--max-growth", &gate.allowances.memory)}) {
    if (const auto text = LastValue(command, option)) *allowance = ParseAllowance(*text, option);
  }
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

void AddGateCommand(CLI::App& app, const std::vector<std::string>& after_dashes, ExitStatus& status) {
  CLI::App* command = app.add_subcommand("gate", "Decide whether one backend is slower or larger than another, for CI");
  command->footer(
      "Exits 0 for a pass, 1 for a regression, 3 if it cannot tell.\n"
      "Example: heaphammer gate --base plugin.c@origin/main --head plugin.c");
  command->add_option("--base")->description("The backend to compare with")->type_name("B")->required();
  command->add_option("--head")->description("The backend on trial")->type_name("B")->required();
  command->add_option("--max-slowdown")->description("How much more time head may take. Default: 5%")->type_name("N%");
  command->add_option("--max-growth")->description("How much more memory head may take. Default: 10%")->type_name("N%");
  command->add_option("--summary")->description("Also append the Markdown to this file")->type_name("FILE");
  for (const char* key : {"define", "budget", "workloads", "threads", "heap", "reclaim", "access", "policy", "calls",
                          "ops", "set", "flags", "seed", "timeout"}) {
    AddSetting(*command, key);
  }
  command->get_option("--budget")->description("Give up after this long. Default: 60s");
  command->get_option("--threads")->description("Threads of each case. Default: 1, and also 2 to 4 for contention");
  command->get_option("--ops")->description("Operations for each thread. Default: as many as take base 10 ms");
  command->callback([command, &after_dashes, &status] { status = ExecuteGate(*command, after_dashes); });
}

}  // namespace heaphammer
