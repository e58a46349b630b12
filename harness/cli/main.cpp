#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>

#include "allocators/platform/suggestion.h"
#include "harness/cli/commands.h"

namespace heaphammer {
namespace {

std::vector<std::string> CommandNames(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  return names;
}

std::string DescribeUnknownOption(const CLI::App& command, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  const std::string typed = word.substr(0, word.find('='));
  return fmt::format("unknown option '{}'{}; see `heaphammer {}--help`", typed, DidYouMean(typed, names),
                     command.get_parent() != nullptr ? command.get_name() + " " : "");
}

// A word that the parser could not place explains more than what it then found missing.
std::string DescribeMistake(const CLI::App& app, const std::vector<std::string>& words, const CLI::ParseError& error) {
  const std::vector<std::string> names = CommandNames(app);
  if (words.empty()) return fmt::format("give a command: {}; see `heaphammer --help`", fmt::join(names, ", "));
  const std::string& first = words.front();
  if (first.starts_with('-')) return DescribeUnknownOption(app, first);
  if (std::ranges::count(names, first) == 0) {
    return fmt::format("unknown command '{}'{}; use {}", first, DidYouMean(first, names), fmt::join(names, ", "));
  }
  const CLI::App& command = *app.get_subcommand(first);
  for (const std::string& word : command.remaining()) {
    if (word == "--") break;
    if (word.starts_with('-')) return DescribeUnknownOption(command, word);
  }
  return fmt::format("{}; see `heaphammer {} --help`", error.what(), command.get_name());
}

// The parser cannot tell a list of files from the compiler flags or the program that follows it.
std::vector<std::string> CutAfterDashes(std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  if (dashes == words.end()) return {};
  const std::string& command = words.front();
  const bool has_file = dashes - words.begin() > 1;
  if (command != "run" && command != "gate" && !(has_file && (command == "check" || command == "sweep"))) return {};
  std::vector<std::string> after(dashes + 1, words.end());
  if (after.empty() && command != "check") throw std::invalid_argument("give a command after --");
  words.erase(dashes, words.end());
  return after;
}

ExitStatus Dispatch(std::vector<std::string> words) {
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  CLI::App app("Measures memory allocators, and checks them for safety and lock-freedom.", "heaphammer");
  app.set_version_flag("--version", "heaphammer " HEAPHAMMER_VERSION);
  app.require_subcommand(1);
  ExitStatus status = ExitStatus::kFine;
  const std::vector<std::string> after_dashes = CutAfterDashes(words);
  AddRunCommand(app, after_dashes, status);
  AddSweepCommand(app, after_dashes, status);
  AddReportCommand(app, status);
  AddGateCommand(app, after_dashes, status);
  AddRecordCommand(app, status);
  AddTraceCommand(app, status);
  AddCheckCommand(app, after_dashes, status);
  AddStressCommand(app, status);
  AddScenarioCommand(app, status);
  AddLayoutCommand(app, status);
  AddListCommand(app, status);
  AddDoctorCommand(app, status);
  // Only now, or the commands would inherit it.
  app.footer("`heaphammer COMMAND --help` says more. Example: heaphammer sweep quick");
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));  // It takes words from the back.
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(DescribeMistake(app, words, error));
  }
  return status;
}

ExitStatus Fail(const char* message, ExitStatus status) {
  std::fprintf(stderr, "heaphammer: %s\n", message);
  return status;
}

// Nobody is reading any more, as after `| head`, so there is nothing to say and no reason to go on. Children would
// inherit an ignored signal, but they do not inherit a handler.
void StopQuietlyAtClosedPipe() {
  const auto stop = [](int /*signal*/) { std::_Exit(static_cast<int>(ExitStatus::kBadInput)); };
  if (std::signal(SIGPIPE, stop) == SIG_IGN) std::signal(SIGPIPE, SIG_IGN);
}

// Otherwise the first files opened would take their numbers, and get what is printed. Output to a closed standard
// output still fails.
void FillClosedStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
}

bool OutputWasLost() { return std::fflush(stdout) != 0 || std::ferror(stdout) != 0; }

ExitStatus Main(int argc, char** argv) {
  FillClosedStreams();
  StopQuietlyAtClosedPipe();
  try {
    const ExitStatus status = Dispatch({argv + 1, argv + argc});
    if (!OutputWasLost()) return status;
  } catch (const std::invalid_argument& error) {
    return Fail(error.what(), ExitStatus::kBadInput);
  } catch (const std::system_error& error) {
    // The machine's fault is no finding.
    if (!OutputWasLost()) return Fail(error.what(), ExitStatus::kInconclusive);
  } catch (const std::exception& error) {
    if (!OutputWasLost()) return Fail(error.what(), ExitStatus::kFinding);
  }
  return Fail("could not write all of standard output; it is closed, or its disk is full", ExitStatus::kBadInput);
}

}  // namespace
}  // namespace heaphammer

int main(int argc, char** argv) { return static_cast<int>(heaphammer::Main(argc, argv)); }
