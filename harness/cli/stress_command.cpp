#include <iostream>
#include <memory>
#include <random>

#include "harness/cli/commands.h"
#include "harness/stress/stress.h"
#include "harness/support/duration.h"

namespace heaphammer {

void AddStressCommand(CLI::App& app, ExitStatus& status) {
  struct Arguments {
    StressRequest request;
    std::string budget = "10s";
    std::string patience = "30s";
    std::string seed = std::to_string(std::random_device()());
    std::string sanitize = "none";
    std::string plant = "none";
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App* command = app.add_subcommand("stress", "Mutate a shared graph on the real heap, against a model");
  command->footer("Example: heaphammer stress --backend tlab --budget 1m --sanitize thread");
  command->add_option("--backend", arguments->request.backends, "Backends of the heap, or plugins (all built-in ones)")
      ->delimiter(',')
      ->type_name("B,..");
  command->add_option("--threads", arguments->request.threads, "Mutator threads (4)")->type_name("N");
  command->add_option("--budget", arguments->budget, "Time for all backends together (10s)")->type_name("TIME");
  command->add_option("--patience", arguments->patience, "So long without progress is a deadlock (30s)")
      ->type_name("TIME");
  command->add_option("--seed", arguments->seed, "The first round's seed (random)")->type_name("N");
  command->add_option("--sanitize", arguments->sanitize, "thread, or address with undefined behaviour")
      ->type_name("KIND");
  command->add_option("--plant", arguments->plant, "Put a bug into the heap, to see it caught")
      ->check(CLI::IsMember(std::vector<std::string>(kPlantedFaultNames.begin(), kPlantedFaultNames.end())))
      ->type_name("FAULT");
  command->callback([arguments, &status] {
    StressRequest& request = arguments->request;
    request.budget = ParseDuration(arguments->budget, "--budget");
    request.patience = ParseDuration(arguments->patience, "--patience");
    request.seed = ParseSize(arguments->seed, "--seed");
    request.flavour = ParseFlavour(arguments->sanitize);
    request.fault =
        static_cast<PlantedFault>(std::ranges::find(kPlantedFaultNames, arguments->plant) - kPlantedFaultNames.begin());
    status = Stress(request, std::cout);
  });
}

}  // namespace heaphammer
