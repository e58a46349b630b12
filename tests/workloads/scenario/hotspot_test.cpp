// The scenarios and layouts that were measured on real JVMs.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/workloads/scenario/play.h"
#include "workloads/scenario/heap_store.h"

namespace heaphammer::scenario {
namespace {

std::set<std::filesystem::path> MeasuredScenarios() {
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(HEAPHAMMER_SOURCE_DIR "/tests/hotspot/scenarios")) {
    if (entry.path().extension() == ".heap") paths.insert(entry.path());
  }
  return paths;
}

// Empty if the heap does what HotSpot did.
std::string Disagreement(std::filesystem::path path, const std::vector<std::string>& flags) {
  const Played played = Play(Load(path), flags);
  const auto measured = nlohmann::json::parse(std::ifstream(path.replace_extension(".json")));
  std::vector<std::string> collections;
  for (const auto& entry : measured["collections"]) {
    collections.push_back(fmt::format("{} {}", entry["line"].get<int>(), entry["kind"].get<std::string>()));
  }
  std::vector<std::string> probes;
  for (const auto& entry : measured["probes"]) {
    probes.push_back(entry["state"].get<std::string>() + (entry.contains("age") ? " " + entry["age"].dump() : ""));
  }
  const std::optional<OutOfMemory>& out_of_memory = played.outcome.out_of_memory;
  if (played.collections != collections) return "collections " + testing::PrintToString(played.collections);
  if (played.probes != probes) return "probes " + testing::PrintToString(played.probes);
  if (measured["out_of_memory_line"].dump() != (out_of_memory ? std::to_string(out_of_memory->line) : "null")) {
    return "the line of the OutOfMemoryError";
  }
  return "";
}

// Whether there are TLABs, and how many collector threads.
class HotSpotTest : public testing::TestWithParam<std::tuple<bool, int>> {};

TEST_P(HotSpotTest, GivesTheMeasuredCollectionsProbesAndOutOfMemoryLine) {
  const auto [tlabs, threads] = GetParam();
  const std::vector flags = {fmt::format("-XX:{}UseTLAB", tlabs ? '+' : '-'),
                             fmt::format("-XX:ParallelGCThreads={}", threads)};
  const std::set paths = MeasuredScenarios();
  ASSERT_EQ(paths.size(), 71U);
  // A sanitizer takes seconds over each scenario's hundreds of megabytes, so there each setting gets a different few.
  const int stride = kChecked ? 36 : 1;
  int position = 4 * threads + 2 * tlabs;
  for (const std::filesystem::path& path : paths) {
    if (position++ % stride == 0) EXPECT_EQ(Disagreement(path, flags), "") << path;
  }
}

INSTANTIATE_TEST_SUITE_P(, HotSpotTest, testing::Combine(testing::Bool(), testing::Values(1, 2)));

TEST(HotSpotComparisonTest, NoticesAnotherPolicy) {
  const std::filesystem::path path = HEAPHAMMER_SOURCE_DIR "/tests/hotspot/scenarios/tenuring_3.heap";
  EXPECT_THAT(Disagreement(path, {"-XX:MaxTenuringThreshold=2"}), HasSubstr("probes"));
  EXPECT_THAT(Disagreement(path, {"-Xmn1m", "-XX:PretenureSizeThreshold=0"}), testing::Not(IsEmpty()));
}

// Makes an instance of each class as a scenario would, and asks the heap for its size and offsets.
nlohmann::json MeasureLiveClasses(const Program& program, const HeapOptions& options) {
  Heap heap(options);
  GeneralMutator mutator(heap);
  HeapStore store(program, mutator, Statics::kInBootLoader);
  nlohmann::json classes;
  for (ClassIndex index = 1; index < program.classes.size(); ++index) {
    const Ref<Object> object = store.New(store.Load(index, nullptr));
    nlohmann::json offsets = nlohmann::json::object();
    const ClassInfo& info = mutator.ClassOf(object);
    for (const ClassInfo* owner = &info; owner != nullptr; owner = owner->super) {
      for (std::size_t field = owner->super ? owner->super->fields.size() : 0; field < owner->fields.size(); ++field) {
        offsets[owner->name + "." + info.fields[field].name] = info.field_offsets[field];
      }
    }
    classes[info.name] = {{"size", mutator.SizeOf(object)}, {"offsets", offsets}};
  }
  return classes;
}

TEST(HotSpotLayoutTest, LiveObjectsHaveTheMeasuredSizesAndOffsets) {
  int compared = 0;
  for (const auto& entry : std::filesystem::directory_iterator(HEAPHAMMER_SOURCE_DIR "/tests/hotspot/layout")) {
    std::filesystem::path path = entry.path();
    if (path.extension() != ".json") continue;
    const nlohmann::json configs = nlohmann::json::parse(std::ifstream(path))["configs"];
    const Program program = Load(path.replace_extension(".heap"));
    for (const nlohmann::json& measured : configs) {
      HeapOptions options = {.heap_bytes = 16 * kMiB, .jdk = measured["jdk"], .force_general_model = true};
      options = ApplyFlags(program, measured["flags"].get<std::vector<std::string>>(), options);
      if (options.compact_headers) continue;
      EXPECT_EQ(MeasureLiveClasses(program, options), measured["classes"]) << path << measured["flags"];
      ++compared;
    }
  }
  EXPECT_EQ(compared, 12 * 7);
}

}  // namespace
}  // namespace heaphammer::scenario
