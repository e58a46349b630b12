#include <fmt/core.h>
#include <gmock/gmock.h>

#include <fstream>

#include "tests/harness/cli/command_test.h"

namespace heaphammer {
namespace {

using Usage = CommandTest;

TEST_F(Usage, EveryCommandHasHelpWithAnExampleOfItself) {
  const std::string overview = Heaphammer("help").output;
  std::istringstream lines(overview.substr(overview.find("Subcommands:")));
  int commands = 0;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("  ") || line[2] == ' ') continue;
    const std::string name = line.substr(2, line.find(' ', 2) - 2);
    const ProcessResult help = Heaphammer(name + " --help");
    EXPECT_EQ(help.exit_code, 0);
    EXPECT_THAT(help.output, testing::HasSubstr("Example: heaphammer " + name));
    EXPECT_EQ(Heaphammer("help " + name).output, help.output);
    ++commands;
  }
  EXPECT_GE(commands, 10);
}

TEST_F(Usage, ATypoGetsOneLineWithASuggestion) {
  std::ofstream(scratch_.path() / "my.toml") << "threds = 1\n";
  const std::vector<std::pair<std::string, std::string>> typos = {
      {"swep quick", "sweep"},
      {"--verison", "--version"},
      {"run --thraeds 2", "--threads"},
      {"run --thraeds=2", "--threads"},
      {"check --budgt 1s tlab", "--budget"},
      {"record --outptu x -- true", "--output"},
      {"run --backend jemaloc", "jemalloc"},
      {"run --backend hotspot-seral", "hotspot-serial"},
      {"check tlba", "tlab"},
      {"stress --backend tlba", "tlab"},
      {"run --workload chrun", "churn"},
      {"run --workload churn --set slot=1", "slots"},
      {"run --sanitize adress", "address"},
      {"run --reclaim cuont", "count"},
      {"run -XX:SurviverRatio=8", "SurvivorRatio"},
      {"sweep quik", "quick"},
      {"sweep my.toml", "threads"},
  };
  for (const auto& [words, meant] : typos) {
    const ProcessResult result = Heaphammer(words);
    EXPECT_EQ(result.exit_code, 2) << words;
    EXPECT_THAT(result.errors, testing::HasSubstr("did you mean '" + meant + "'?"));
    EXPECT_EQ(result.errors.find('\n'), result.errors.size() - 1) << result.errors;
  }
}

TEST_F(Usage, AMissingWordIsNamed) {
  EXPECT_THAT(Heaphammer("").errors, testing::HasSubstr("give a command: run, sweep"));
  EXPECT_THAT(Heaphammer("record -- ls --color").errors, testing::HasSubstr("--output is required"));
}

TEST_F(Usage, LostOutputIsNeitherSuccessNorAFinding) {
  for (const std::string words :
       {"--version", "list", "run --workload churn --threads 1 --ops 1000 --repeats 1 --json"}) {
    const auto run_after = [&](const std::string& redirection) {
      return RunProcess({{"bash", "-c", fmt::format(R"({}; exec "$0" {})", redirection, words), Program()}});
    };
    const ProcessResult full = run_after("exec >/dev/full");
    EXPECT_EQ(full.exit_code, 2) << words;
    EXPECT_THAT(full.errors, testing::HasSubstr("could not write all of standard output"));
    EXPECT_EQ(run_after("exec > >(:); wait $!").exit_code, 2) << words;
  }
}

}  // namespace
}  // namespace heaphammer
