// Each function adds one command to the program. The command's callback runs it and sets `status`.
#pragma once

#include <CLI/CLI.hpp>

#include "harness/support/exit_status.h"

namespace heaphammer {

void AddRunCommand(CLI::App& app, const std::vector<std::string>& after_dashes, ExitStatus& status);
void AddSweepCommand(CLI::App& app, const std::vector<std::string>& after_dashes, ExitStatus& status);
void AddReportCommand(CLI::App& app, ExitStatus& status);
void AddGateCommand(CLI::App& app, const std::vector<std::string>& after_dashes, ExitStatus& status);
void AddRecordCommand(CLI::App& app, ExitStatus& status);
void AddTraceCommand(CLI::App& app, ExitStatus& status);
void AddCheckCommand(CLI::App& app, const std::vector<std::string>& after_dashes, ExitStatus& status);
void AddStressCommand(CLI::App& app, ExitStatus& status);
void AddScenarioCommand(CLI::App& app, ExitStatus& status);
void AddLayoutCommand(CLI::App& app, ExitStatus& status);
void AddListCommand(CLI::App& app, ExitStatus& status);
void AddDoctorCommand(CLI::App& app, ExitStatus& status);

}  // namespace heaphammer
