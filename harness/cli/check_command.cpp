#include <iostream>
#include <memory>

#include "allocators/platform/units.h"
#include "harness/check/driver/check.h"
#include "harness/cli/commands.h"
#include "harness/support/duration.h"

namespace heaphammer {

void AddCheckCommand(CLI::App& app, const std::vector<std::string>& after_dashes, ExitStatus& status) {
  struct Arguments {
    check::Request request;
    std::vector<std::string> words;
    std::string memory_model = "c++";
    std::string budget = "10s";
    std::optional<std::string> schedules;
    std::string seed = "1";
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* command = app.add_subcommand("check", "Say whether an allocator is safe, and whether it is lock-free");
  command->footer(
      "Compiler flags follow --.\n"
      "Exits 0 if it is safe and lock-free and nothing went unexamined, 1 for a finding, 2 for bad input,\n"
      "3 if it cannot tell.\n"
      "Example: heaphammer check my_allocator.cpp\n"
      "Example: heaphammer check src/*.c --prefix my_ --allow-blocking -- -Iinclude -DNDEBUG");
  command
      ->add_option("backend", arguments->words,
                   "The .c and .cpp files of a plugin, a malloc or a program, or their compile_commands.json; or a "
                   "backend, a baseline or a .so")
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
  command->add_option("--replay", arguments->request.replay, "Repeat the execution of a finding; a replay never passes")
      ->type_name("TOKEN");
  command->add_option("--memory-model", arguments->memory_model, "c++, or sc for plain interleavings only (c++)")
      ->check(CLI::IsMember({"c++", "sc"}, CLI::ignore_case).description(""))
      ->type_name("MODEL");
  command->add_option("--prefix", arguments->request.prefix, "What a malloc's names begin with, such as mi_")
      ->type_name("P");
  command->add_flag("--keep-going", arguments->request.keep_going,
                    "Go on after a fault, and list each distinct finding");
  CLI::Option* accept = command
                            ->add_option("--accept", arguments->request.accept,
                                         "Fail only on what this TOML file does not list; implies --keep-going")
                            ->type_name("FILE");
  command->add_flag("--update", arguments->request.update, "Add this check's findings to that file")->needs(accept);
  command->add_flag("--allow-blocking", arguments->request.allow_blocking,
                    "Exit 0 if it is safe but blocks or livelocks");
  command->add_flag("--json", arguments->json, "Print the verdict as JSON");
  command->callback([arguments, &status, &after_dashes] {
    check::Request& request = arguments->request;
    request.subject = arguments->words.front();
    request.more_sources.assign(arguments->words.begin() + 1, arguments->words.end());
    request.flags = after_dashes;
    request.is_sequentially_consistent = CLI::detail::to_lower(arguments->memory_model) == "sc";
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
