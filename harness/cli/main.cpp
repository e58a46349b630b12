#include <fmt/core.h>

#include <cstdio>
#include <exception>
#include <stdexcept>

#include "harness/cli/commands.h"

namespace heaphammer {
namespace {

ExitStatus Dispatch(int argc, char** argv) {
  CLI::App app("Measures memory allocators, and checks them for safety and lock-freedom.", "heaphammer");
  app.set_version_flag("--version", "heaphammer " HEAPHAMMER_VERSION);
  app.require_subcommand(1);
  ExitStatus status = ExitStatus::kFine;
  AddRunCommand(app, status);
  AddSweepCommand(app, status);
  AddReportCommand(app, status);
  AddGateCommand(app, status);
  AddRecordCommand(app, status);
  AddTraceCommand(app, status);
  AddCheckCommand(app, status);
  AddStressCommand(app, status);
  AddScenarioCommand(app, status);
  AddLayoutCommand(app, status);
  AddListCommand(app, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(error.what());
  }
  return status;
}

int Fail(const std::exception& error, ExitStatus status) {
  std::fprintf(stderr, "heaphammer: %s\n", error.what());
  return static_cast<int>(status);
}

}  // namespace
}  // namespace heaphammer

int main(int argc, char** argv) {
  using heaphammer::ExitStatus;
  try {
    return static_cast<int>(heaphammer::Dispatch(argc, argv));
  } catch (const std::invalid_argument& error) {
    return heaphammer::Fail(error, ExitStatus::kBadInput);
  } catch (const std::exception& error) {
    return heaphammer::Fail(error, ExitStatus::kFinding);
  }
}
