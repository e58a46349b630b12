#include <nlohmann/json.hpp>

#include "tests/harness/check/check_test.h"

namespace heaphammer::check {
namespace {

using nlohmann::json;

std::vector<json> KnownPlugins() {
  std::vector<json> plugins;
  for (json plugin : json::parse(std::ifstream(kTestPlugins / "hard/expected.json"))) {
    plugin["file"] = "hard/" + plugin["file"].get<std::string>();
    plugins.push_back(plugin);
  }
  const json specimens = json::parse(std::ifstream(kTestPlugins / "specimens/expected.json"));
  for (const auto& [file, plugin] : specimens.items()) {
    plugins.push_back(plugin);
    plugins.back().update({{"file", "specimens/" + file}, {"name", std::filesystem::path(file).stem().string()}});
  }
  return plugins;
}

class KnownPlugin : public testing::TestWithParam<json> {};

TEST_P(KnownPlugin, GetsItsVerdictAndReplays) {
  using Strings = std::vector<std::string>;
  const json& plugin = GetParam();
  const Workshop workshop;
  const std::string file = plugin["file"];
  const Strings faults = plugin.value("findings", Strings());
  const Request request = {
      .subject = workshop.Write(file, Edited(kTestPlugins / file, plugin.value("edit", Strings()))),
      .schedules = plugin.value("schedules", faults.empty() ? kSchedulesToPass : kSchedulesToFail)};

  const Verdict verdict = Check(request);
  const std::string report = ToText(request, verdict);
  SCOPED_TRACE(report);
  ASSERT_EQ(verdict.safe(), faults.empty());
  if (faults.empty()) {
    EXPECT_EQ(verdict.progress(), plugin["progress"].get<std::string>());
  } else {
    EXPECT_THAT(KindsOf(verdict), testing::Each(testing::AnyOfArray(faults)));
  }
  EXPECT_THAT(report, testing::HasSubstr(plugin.value("says", "")));
  ExpectEachFindingReplays(request.subject, verdict);
}

INSTANTIATE_TEST_SUITE_P(, KnownPlugin, testing::ValuesIn(KnownPlugins()),
                         [](const auto& test) { return test.param["name"].template get<std::string>(); });

}  // namespace
}  // namespace heaphammer::check
