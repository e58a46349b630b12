// Every subject with a known verdict. README.md describes the folders and the keys of their expected.json.
#include <nlohmann/json.hpp>

#include "tests/harness/check/check_test.h"

namespace heaphammer::check {
namespace {

using nlohmann::json;
using Strings = std::vector<std::string>;

std::vector<json> KnownSubjects() {
  std::vector<json> subjects;
  for (const std::string folder : {"hard", "mallocs", "programs", "reclamation", "specimens", "surroundings", "weak"}) {
    const json entries = json::parse(std::ifstream(kTestPlugins / folder / "expected.json"));
    for (const auto& [key, entry] : entries.items()) {
      const std::filesystem::path file = entry.value("file", key);
      subjects.push_back(entry);
      subjects.back().update(
          {{"file", folder / file}, {"name", folder + "_" + entry.value("name", file.stem().string())}});
    }
  }
  return subjects;
}

class KnownSubject : public testing::TestWithParam<json> {
 protected:
  Request RequestOf(const json& subject) const {
    const json edit = subject.value("edit", json::array());
    const std::string file = subject["file"];
    const bool is_unsafe = !subject.value("findings", Strings()).empty() || subject.value("must", "pass") != "pass";
    Request request = {
        .subject = workshop_.Write(file, Edited(kTestPlugins / file, edit.is_array() ? Strings(edit) : Strings())),
        .flags = subject.value("flags", Strings()),
        .schedules = subject.value("schedules", is_unsafe ? kSchedulesToFail : kSchedulesToPass)};
    for (const std::string& source : subject.value("sources", Strings())) {
      const bool is_edited = edit.is_object() && edit["file"] == source;
      request.more_sources.push_back(is_edited ? workshop_.Write(source, Edited(kSourceRoot / source, edit["replace"]))
                                               : (kSourceRoot / source).string());
    }
    if (!request.more_sources.empty()) request.flags.push_back("-I" + kSourceRoot.string());
    return request;
  }

  Workshop workshop_;
};

TEST_P(KnownSubject, GetsItsVerdictAndReplays) {
  const json& subject = GetParam();
  const Request request = RequestOf(subject);
  if (subject.contains("refused")) {
    EXPECT_THAT([&] { Check(request); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(subject["refused"])));
    return;
  }
  const Verdict verdict = Check(request);
  const std::string report = ToText(request, verdict);
  SCOPED_TRACE(report);
  const Strings faults = subject.value("findings", Strings());
  const std::string must = subject.value("must", faults.empty() ? "pass" : "find");
  if (must == "pass") {
    ASSERT_EQ(verdict.safe(), true);
    EXPECT_EQ(verdict.complete(), !subject.value("has_unreached", false));
    EXPECT_EQ(verdict.progress().value_or(""), subject.value("progress", std::string(verdict.progress().value_or(""))));
    EXPECT_TRUE(verdict.exhaustive || !subject.value("exhaustive", false));
  } else if (must == "find") {
    ASSERT_EQ(verdict.safe(), false);
    if (!faults.empty()) EXPECT_THAT(KindsOf(verdict), testing::Each(testing::AnyOfArray(faults)));
    EXPECT_EQ(verdict.findings.back().needs, subject.value("needs", std::string(verdict.findings.back().needs)));
  } else {
    EXPECT_NE(verdict.status(/*allow_blocking=*/true), ExitStatus::kFine);
  }
  EXPECT_THAT(report, testing::HasSubstr(subject.value("says", "")));
  if (subject.contains("never_says")) EXPECT_THAT(report, testing::Not(testing::ContainsRegex(subject["never_says"])));
  ExpectEachFindingReplays(request, verdict);
}

INSTANTIATE_TEST_SUITE_P(, KnownSubject, testing::ValuesIn(KnownSubjects()),
                         [](const auto& test) { return test.param["name"].template get<std::string>(); });

// The faults that the trials of a binary are tested with, and that a search of the source must find too.
class PlantedInSource : public testing::TestWithParam<std::string> {};

TEST_P(PlantedInSource, IsFound) {
  const json all = json::parse(std::ifstream(kTestPlugins / "mallocs/planted.json"));
  const json& planted =
      *std::ranges::find(all, GetParam(), [](const json& entry) { return entry["name"].get<std::string>(); });
  const Workshop workshop;
  Strings sources;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(kSourceRoot / "examples/mallocs")) {
    const std::string copy = workshop.Write(file.filename(), Edited(file, planted.value(file.filename(), Strings())));
    if (file.extension() == ".c") sources.push_back(copy);
  }
  std::ranges::sort(sources);
  const Request request = {.subject = sources.front(),
                           .more_sources = {sources.begin() + 1, sources.end()},
                           .prefix = "tiny_",
                           .schedules = kSchedulesToFail};
  const Verdict verdict = Check(request);
  EXPECT_THAT(KindsOf(verdict), testing::ElementsAre(testing::AnyOfArray(Strings(planted["findings"]))))
      << ToText(request, verdict);
}

INSTANTIATE_TEST_SUITE_P(, PlantedInSource,
                         testing::Values("large_alignment_ignored", "mmap_unchecked", "lock_kept_when_mmap_fails",
                                         "purge_takes_held_neighbours", "one_free_in_200_lost",
                                         "untouched_page_stays_mapped", "leak_until_a_small_budget_runs_out",
                                         "child_keeps_the_locks", "parent_keeps_the_locks",
                                         "late_call_reuses_the_flushed_cache"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace heaphammer::check
