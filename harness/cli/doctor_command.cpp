#include <cstdlib>
#include <iostream>

#include "allocators/platform/cores.h"
#include "allocators/platform/threads.h"
#include "harness/cli/commands.h"
#include "harness/doctor/host.h"
#include "harness/doctor/noise.h"
#include "harness/doctor/software.h"

namespace heaphammer {
namespace {

ExitStatus RunDoctor(bool json) {
  unsetenv("HEAPHAMMER_BUILDER");  // Flavours are examined as they stand, since building them takes minutes.
  std::vector<doctor::Diagnosis> diagnoses;
  const auto tell = [&](const doctor::Diagnosis& diagnosis) {
    std::cout << (json ? ToJson(diagnosis) : ToText(diagnosis)) << std::flush;
    diagnoses.push_back(diagnosis);
  };
  tell(doctor::DiagnoseCores(AllowedCores(), "/"));
  tell(doctor::DiagnoseMemory("/"));
  tell(doctor::DiagnoseHugePages("/"));
  tell(doctor::DiagnoseNoise(doctor::SampleNoise(UsableCores())));
  tell(doctor::DiagnoseHeap());
  for (const Baseline& baseline : Baselines()) tell(doctor::DiagnoseBaseline(baseline));
  tell(doctor::DiagnoseJdk());
  tell(doctor::DiagnoseLlvm());
  for (const Flavour flavour : {Flavour::kThread, Flavour::kAddress}) tell(doctor::DiagnoseSanitizer(flavour));
  tell(doctor::DiagnoseGnuplot());
  return doctor::StatusOf(diagnoses);
}

}  // namespace

void AddDoctorCommand(CLI::App& app, ExitStatus& status) {
  CLI::App* command =
      app.add_subcommand("doctor", "Say whether this machine is fit to measure on, and what is missing");
  command->footer("Example: heaphammer doctor --json");
  const CLI::Option* json = command->add_flag("--json")->description("Print one line of JSON for each topic");
  command->callback([json, &status] { status = RunDoctor(json->count() > 0); });
}

}  // namespace heaphammer
