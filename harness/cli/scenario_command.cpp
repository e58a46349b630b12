#include "harness/cli/commands.h"
#include "harness/cli/jvm_options.h"
#include "harness/scenario/scenario_report.h"

namespace heaphammer {
namespace {

ScenarioRequest ScenarioRequestOf(const CLI::App& command) {
  ScenarioRequest request = {.file = command["FILE"]->as<std::string>(), .flags = FlagsGivenTo(command)};
  if (command["--policy"]->as<std::string>() == "textbook") request.options.policy = Policy::kTextbook;
  if (command["--access"]->as<std::string>() == "handle") request.options.access = Access::kHandle;
  request.options.jdk = command["--jdk"]->as<unsigned>();
  if (command["--reclaim"]->as<std::string>() == "count") {
    request.regime = scenario::Regime::kCounting;
    request.options.backend = "lab-freelist";
  }
  if (command.count("--backend") > 0) request.options.backend = command["--backend"]->as<std::string>();
  request.steps = command.count("--steps") > 0;
  request.json = command.count("--json") > 0;
  return request;
}

}  // namespace

void AddScenarioCommand(CLI::App& app, ExitStatus& /*status*/) {
  CLI::App* command = app.add_subcommand("scenario", "Run a .heap file, and tell what the heap does and why");
  command->footer("Example: heaphammer scenario examples/scenarios/tenuring.heap -XX:MaxTenuringThreshold=1");
  command->add_option("FILE")->description("A scenario")->required();
  AddChoice(*command, "--policy", "The rules of HotSpot, or as textbooks teach them", {"hotspot", "textbook"});
  AddChoice(*command, "--reclaim", "Trace, or count references", {"gc", "count"});
  AddChoice(*command, "--access", "How a reference reaches its object", {"direct", "handle"});
  AddChoice(*command, "--jdk", "Whose layout and monitors to follow", {"17", "8", "25"});
  command->add_option("--backend")
      ->description("A built-in backend: tlab, or lab-freelist when counting")
      ->type_name("B");
  AddFlagOptions(*command, "Heap flags in HotSpot's spelling, over the file's; `list` shows them");
  command->add_flag("--steps")->description(
      "Also tell how each object is made, how locks change, and where a probed reference leads");
  command->add_flag("--json")->description("Print the collections and probes as JSON");
  command->callback([command] { ReportScenario(ScenarioRequestOf(*command)); });
}

}  // namespace heaphammer
