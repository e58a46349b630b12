#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "tests/docs/transcript.h"
#include "tests/harness/cli/command_test.h"

namespace heaphammer::docs {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const fs::path kCheckout = HEAPHAMMER_SOURCE_DIR;

std::string TextOf(const fs::path& file) { return (std::ostringstream() << std::ifstream(file).rdbuf()).str(); }

class Docs : public CommandTest {
 protected:
  // Runs the page's commands in one shell, in a copy of the checkout whose scripts/heaphammer is the built command.
  // The copy has no headers, which would clash with those that the command gives a workload.
  std::vector<std::string> ContradictionsOf(const std::string& page) const {
    const ScratchFolder scratch;
    const fs::path& folder = scratch.path();
    std::string script = R"(
      set -e
      mkdir "$3/copy"
      cd "$3/copy"
      cp -r "$1"/{*.md,docs,examples,results,scripts,tests} .
      ln -sf "$2" scripts/heaphammer
      export PATH=$PWD/scripts:$PATH XDG_CACHE_HOME=$3/cache HEAPHAMMER_BUILDER=$1/scripts/build-flavour
      set +e
    )";
    const std::vector<Example> examples = ExamplesIn(page);
    for (const Example& example : examples) {
      // The last step leaves the command's status in $?, for an example that prints it.
      script += fmt::format("{{ {0}\n}} &>\"$3/{1}\"; status=$?; echo $status; (exit $status)\n", example.command,
                            example.line);
    }
    const ProcessResult shell = RunProcess({{"bash", "-c", script, "bash", kCheckout, Program(), folder}});
    std::istringstream statuses(shell.output);
    std::vector<std::string> contradictions;
    for (const Example& example : examples) {
      int status = 0;
      if (!(statuses >> status)) return {fmt::format("line {} did not run: {}", example.line, shell.errors)};
      const std::string output = TextOf(folder / std::to_string(example.line));
      if (const auto why = Contradiction(example, output, status)) {
        contradictions.push_back(fmt::format("line {}: {}\n$ {}\n{}", example.line, *why, example.command, output));
      }
    }
    return contradictions;
  }
};

std::vector<std::string> PagesWithExamples() {
  std::vector<std::string> pages = {"README.md"};
  for (const fs::path& file : fs::recursive_directory_iterator(kCheckout / "docs")) {
    if (file.extension() == ".md") pages.push_back(file.lexically_relative(kCheckout));
  }
  std::erase_if(pages, [](const std::string& page) {
    return TextOf(kCheckout / page).find("```console\n") == std::string::npos;
  });
  std::ranges::sort(pages);
  return pages;
}

class Page : public Docs, public testing::WithParamInterface<std::string> {};

TEST_P(Page, ShowsWhatItsCommandsPrint) {
  for (const std::string& why : ContradictionsOf(TextOf(kCheckout / GetParam()))) {
    ADD_FAILURE() << GetParam() << ", " << why;
  }
}

INSTANTIATE_TEST_SUITE_P(Docs, Page, testing::ValuesIn(PagesWithExamples()), [](const auto& page) {
  std::string name = fs::path(page.param).replace_extension();
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
});

TEST_F(Docs, APageThatShowsWhatIsNotPrintedFails) {
  const auto page = [](const std::string& block) { return "Some text.\n\n```console\n" + block + "\n```\n"; };
  EXPECT_THAT(ContradictionsOf(page("$ cat >a <<'END'\nx\nEND\n$ seq \\\n 4 >>a\n$ echo $?\n0\n$ cat a\nx\n...\n4")),
              IsEmpty());
  EXPECT_THAT(ContradictionsOf(page("$ seq 4\n1\n3\n...")),
              ElementsAre(HasSubstr("line 4: it does not print, in its")));
  EXPECT_THAT(ContradictionsOf(page("$ seq 4\n...\n3")), ElementsAre(HasSubstr("prints more than is shown")));
  EXPECT_THAT(ContradictionsOf(page("$ scripts/heaphammer run --no-such-option\n...")),
              ElementsAre(HasSubstr("exit status is 2")));
  EXPECT_THAT(ContradictionsOf(page("$ scripts/heaphammer run --workload trees --backend tlab --heap 2m\n...")),
              ElementsAre(HasSubstr("exit status is")));
}

TEST_F(Docs, AWrongLinePlantedInARealPageIsFound) {
  std::string page = TextOf(kCheckout / "docs/check.md");
  const std::string verdict = ".cpp: safe in every execution";
  page.replace(page.find(verdict), verdict.size(), ".cpp: unsafe");
  EXPECT_THAT(ContradictionsOf(page), ElementsAre(HasSubstr("does not print: tests/harness/check/programs/peterson")));
}

TEST(Contradiction, LetsOnlyDurationsDifferWhereNothingIsMeasured) {
  const Example example = {1, "scripts/heaphammer scenario a.heap", {"[0.004s] Pause Young 6M->1M(19M) 0.512ms"}};
  EXPECT_FALSE(Contradiction(example, "[0.120s] Pause Young  6M->1M(19M) 13.001ms\n", 0));
  EXPECT_TRUE(Contradiction(example, "[0.004s] Pause Young 6M->2M(19M) 0.512ms\n", 0));
}

TEST(Contradiction, LetsFiguresTheirOrderAndTheirConclusionsDiffer) {
  const Example run = {1,
                       "scripts/heaphammer run",
                       {"  backend   ns/op", "  tlab   2.1  noisy", "  jemalloc  ~4.0", "",
                        "Fastest here: tlab (gc). It has 1.9x the speed of jemalloc.", "By case: 1.9x on churn"}};
  const std::string table = "  backend  ns/op\n  jemalloc  1.2k\n  tlab  ~9  starved\n\n";
  EXPECT_FALSE(Contradiction(run, table + "Indistinguishable: tlab and jemalloc.\n", 0));
  EXPECT_TRUE(Contradiction(run, table + "No trial ran to a good end.\n", 0));
  EXPECT_TRUE(Contradiction(run, "  backend  ns/op\n  jemalloc  1.2\n  tlab  crash\n\nFastest here: jemalloc\n", 0));

  const Example check = {1, "scripts/heaphammer check a.c", {"a.c: unsafe", "  912 schedules; replay s2.4a_0"}};
  EXPECT_FALSE(Contradiction(check, "a.c: unsafe\n  1 schedule; replay s2.zz-9\n", 1));
  EXPECT_TRUE(Contradiction(check, "a.c: inconclusive\n  912 schedules; replay s2.4a_0\n", 3));
}

}  // namespace
}  // namespace heaphammer::docs
