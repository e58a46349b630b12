#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "harness/check/driver/check.h"
#include "tests/harness/scratch_folder.h"

namespace heaphammer::check {

inline const std::filesystem::path kSourceRoot = HEAPHAMMER_SOURCE_DIR;
inline const std::filesystem::path kTestPlugins = kSourceRoot / "tests/harness/check";
inline const std::filesystem::path kExamplePlugin = kSourceRoot / "examples/plugins/slot_stack.cpp";

// A search for a fault stops when it finds one, so it can be given far more than one that must run to its end.
inline constexpr std::uint64_t kSchedulesToPass = 100'000;
inline constexpr std::uint64_t kSchedulesToFail = 3'000'000;

// The file's text, with each even string of `edits` replaced by the next.
inline std::string Edited(const std::filesystem::path& file, const std::vector<std::string>& edits) {
  std::string text = (std::ostringstream() << std::ifstream(file).rdbuf()).str();
  for (std::size_t index = 0; index < edits.size(); index += 2) {
    const std::size_t at = text.find(edits[index]);
    if (at == std::string::npos) throw std::logic_error(file.string() + " does not contain " + edits[index]);
    text.replace(at, edits[index].size(), edits[index + 1]);
  }
  return text;
}

// Writes files for a test, and keeps what it compiles out of the user's cache.
class Workshop {
 public:
  Workshop() { setenv("XDG_CACHE_HOME", folder_.path().c_str(), 1); }

  std::string Write(const std::filesystem::path& name, const std::string& text) const {
    const std::filesystem::path file = folder_.path() / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text;
    return file;
  }

 private:
  ScratchFolder folder_;
};

inline std::vector<std::string> KindsOf(const Verdict& verdict) {
  std::vector<std::string> kinds;
  kinds.reserve(verdict.findings.size());
  for (const ReportedFinding& finding : verdict.findings) kinds.emplace_back(NameOf(finding.fault));
  return kinds;
}

inline void ExpectEachFindingReplays(Request request, const Verdict& verdict) {
  for (const ReportedFinding& finding : verdict.findings) {
    request.replay = finding.token;
    const Verdict again = Check(request);
    ASSERT_THAT(KindsOf(again), testing::ElementsAre(NameOf(finding.fault)));
    EXPECT_EQ(again.findings[0].interleaving, finding.interleaving);
  }
}

}  // namespace heaphammer::check
