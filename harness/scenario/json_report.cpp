#include "harness/scenario/json_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace heaphammer {
namespace {

using OrderedJson = nlohmann::ordered_json;

// An entry at a time, since a loop can make millions.
template <class Entries, class Convert>
void PrintArray(std::string_view key, const Entries& entries, Convert convert) {
  fmt::print(" \"{}\": [", key);
  const char* separator = "";
  for (const auto& entry : entries) {
    const OrderedJson json = convert(entry);
    fmt::print("{}\n  {}", std::exchange(separator, ","),
               json.dump(-1, ' ', false, OrderedJson::error_handler_t::replace));
  }
  fmt::print("],\n");
}

}  // namespace

void PrintScenarioJson(const std::vector<scenario::Site>& sites, const scenario::Transcript& transcript,
                       const scenario::Outcome& outcome) {
  fmt::print("{{\n");
  PrintArray("collections", transcript.collections, [](const auto& entry) {
    return OrderedJson{{"line", entry.line}, {"kind", scenario::WordFor(entry.kind)}};
  });
  PrintArray("probes", transcript.probes, [](const auto& entry) {
    OrderedJson json = {{"line", entry.line}, {"name", entry.subject}, {"state", NameOf(entry.probe.state)}};
    if (entry.probe.state == scenario::Probe::State::kYoung) json["age"] = entry.probe.age;
    return json;
  });
  if (!transcript.remarks.empty()) {
    PrintArray("output", transcript.remarks, [](const auto& entry) {
      return OrderedJson{{"line", entry.line}, {"statement", NameOf(entry.kind)}, {"text", entry.text}};
    });
  }
  if (!sites.empty()) {
    PrintArray("sites", sites, [](const scenario::Site& site) {
      return OrderedJson{{"line", site.line},
                         {"method", site.method},
                         {"type", site.type},
                         {"placement", NameOf(site.placement)},
                         {"reason", site.reason}};
    });
  }
  if (outcome.counting) {
    fmt::print(" \"leaked\": {{\"objects\": {}, \"bytes\": {}}},\n", outcome.counting->leaked_objects,
               outcome.counting->leaked_bytes);
  }
  fmt::print(" \"out_of_memory_line\": {}\n}}\n",
             outcome.out_of_memory ? std::to_string(outcome.out_of_memory->line) : "null");
}

}  // namespace heaphammer
