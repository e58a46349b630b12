#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <stdexcept>

#include "harness/cli/commands.h"
#include "harness/record/description.h"
#include "harness/record/recording.h"

namespace heaphammer {
namespace {

// Dies of the command's signal, if it died of one, so that a calling shell acts as it would without the recorder.
ExitStatus EndAsCommandDid(int wait_status) {
  if (WIFEXITED(wait_status)) return static_cast<ExitStatus>(WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // A core of this process could overwrite the command's.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  return static_cast<ExitStatus>(128 + signal);
}

}  // namespace

void AddRecordCommand(CLI::App& app, ExitStatus& status) {
  struct Options {
    std::string output;
    std::string program;
  };
  const auto options = std::make_shared<Options>();
  CLI::App* const command =
      app.add_subcommand("record", "Record a program's allocations, to replay with --workload trace:FILE");
  command->footer("Example: heaphammer record -o sort.hht -- sort /etc/services");
  command->add_option("-o,--output", options->output, "The trace to write")->type_name("FILE")->required();
  command->add_option("COMMAND", options->program, "After --: a dynamically linked program, then its arguments")
      ->required();
  // The arguments stay unparsed: as a list option, CLI11 would split one such as [a,b].
  command->prefix_command();
  command->callback([options, command, &status] {
    std::vector<std::string> arguments = command->remaining();
    if (arguments.empty() || arguments.front() != "--") {
      throw std::invalid_argument("use: heaphammer record -o FILE -- COMMAND..");
    }
    arguments.front() = options->program;
    const record::Outcome outcome = record::Record(arguments, options->output);
    // Only a person is told: in a file or a pipe, the stream is the command's alone.
    if (outcome.written && isatty(STDERR_FILENO) != 0) {
      fmt::print(stderr, "heaphammer: wrote {}\n{}", options->output,
                 record::DescribeScope(trace::Trace(options->output)));
    }
    status = outcome.written || outcome.wait_status != 0 ? EndAsCommandDid(outcome.wait_status) : ExitStatus::kBadInput;
  });
}

void AddTraceCommand(CLI::App& app, ExitStatus& /*status*/) {
  struct Options {
    std::string name;
    bool json = false;
    bool overhead = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App* const command =
      app.add_subcommand("trace", "Show a trace's processes, sizes, lifetimes and cross-thread share");
  command->footer("Example: heaphammer trace sort.hht --overhead");
  command->add_option("FILE", options->name, "A trace; FILE@N chooses its Nth process instead of the busiest")
      ->required();
  command->add_flag("--json", options->json, "Print one JSON object");
  command->add_flag("--overhead", options->overhead,
                    "Also time two replays: with no allocator, and on malloc for its share of the program's time");
  command->callback([options] {
    const trace::Trace trace(options->name);
    std::optional<record::ReplayCost> cost;
    if (options->overhead) cost = record::MeasureReplayCost(options->name);
    fmt::print("{}", options->json ? DescribeAsJson(trace, cost) : DescribeAsText(trace, cost));
  });
}

}  // namespace heaphammer
