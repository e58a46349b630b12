#include <iostream>
#include <memory>

#include "allocators/platform/units.h"
#include "harness/check/driver/check.h"
#include "harness/cli/commands.h"
#include "harness/support/duration.h"

namespace heaphammer {

void AddCheckCommand(CLI::App& app, ExitStatus& status) {
  struct Arguments {
    check::Request request;
    std::string budget = "10s";
    std::optional<std::string> schedules;
    std::string seed = "1";
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* command = app.add_subcommand("check", "Say whether an allocator is safe, and whether it is lock-free");
  command->footer("Example: heaphammer check my_allocator.cpp");
  command
      ->add_option("backend", arguments->request.subject, "A plugin's .c or .cpp file, a backend, a baseline or a .so")
      ->required()
      ->type_name("");
  CLI::Option* budget =
      command->add_option("--budget", arguments->budget, "How long to search (10s)")->type_name("TIME");
  command
      ->add_option("--schedules", arguments->schedules,
                   "Search this many schedules, with the same verdict on any machine")
      ->excludes(budget)
      ->type_name("N");
  command->add_option("--seed", arguments->seed, "Varies the search (1)")->type_name("N");
  command->add_option("--replay", arguments->request.replay, "Repeat the execution of a finding")->type_name("TOKEN");
  command->add_option("--prefix", arguments->request.prefix, "What a malloc's names begin with, such as mi_")
      ->type_name("P");
  command->add_flag("--keep-going", arguments->request.keep_going,
                    "Go on after a fault, and list each distinct finding");
  command->add_flag("--allow-blocking", arguments->request.allow_blocking, "Exit 0 if it is safe but not lock-free");
  command->add_flag("--json", arguments->json, "Print the verdict as JSON");
  command->callback([arguments, &status] {
    check::Request& request = arguments->request;
    request.budget = ParseDuration(arguments->budget, "--budget");
    request.seed = ParseSize(arguments->seed, "--seed");
    if (arguments->schedules) {
      request.schedules = ParseSize(*arguments->schedules, "--schedules");
      if (request.schedules == 0) throw std::invalid_argument("--schedules: give at least 1, such as 200000");
    }
    const check::Verdict verdict = check::Check(request);
    std::cout << (arguments->json ? check::ToJson(verdict) : check::ToText(request, verdict));
    status = verdict.status(request.allow_blocking);
  });
}

}  // namespace heaphammer
