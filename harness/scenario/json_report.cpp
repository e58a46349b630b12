#include "harness/scenario/json_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/scenario/step_story.h"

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

void AddAddress(OrderedJson& json, HeapAddress address) {
  json["space"] = scenario::NameOf(address.space);
  json["offset"] = address.in_space;
  json["address"] = address.in_heap;
}

void AddAllocation(OrderedJson& json, const Allocation& allocation) {
  constexpr std::array kSources = {"tlab", "new_tlab", "grown_tlab", "shared_top", "free_list"};
  const auto [before, after] = PointerMovedBy(allocation);
  json["source"] = kSources[static_cast<std::size_t>(allocation.source)];
  AddAddress(json, allocation.address);
  json["bytes"] = allocation.bytes;
  json["pointer_before"] = before.in_space;
  json["pointer_after"] = after.in_space;
  if (allocation.cost.cut_hole_bytes > 0) json["hole_bytes"] = allocation.cost.cut_hole_bytes;
  json["cas"] = allocation.cost.total_cas().attempts;
  json["locks"] = allocation.cost.locks;
}

void AddObject(OrderedJson& json, const scenario::ObjectImage& object) {
  AddAddress(json, object.path.object);
  json["bytes"] = object.bytes;
  json["reference"] = object.path.reference;
  if (object.path.in_handle) json["in_handle"] = *object.path.in_handle;
  json["mark"] = object.mark;
  OrderedJson& fields = json["fields"] = OrderedJson::array();
  for (const scenario::FieldValue& field : object.fields) {
    fields.push_back({{"offset", field.offset}, {"name", field.name}, {"value", field.value}});
  }
}

OrderedJson StepJson(const scenario::Step& step) {
  constexpr std::array kKinds = {"loaded", "linked", "initialised", "created", "constructed", "lock", "probe"};
  constexpr std::array kChanges = {"biased",          "bias_reused",    "thin_locked",          "reentered",
                                   "monitor_entered", "revoked",        "revoked_at_safepoint", "inflated",
                                   "thin_unlocked",   "monitor_exited", "record_dropped"};
  OrderedJson json = {
      {"line", step.line}, {"thread", step.thread}, {"step", kKinds[static_cast<std::size_t>(step.kind)]}};
  if (!step.type.empty()) json["type"] = step.type;
  if (step.repeats > 0) json["repeats"] = step.repeats;
  if (step.repeated_bytes > 0) json["repeated_bytes"] = step.repeated_bytes;
  if (step.placement != scenario::Placement::kHeap) json["source"] = NameOf(step.placement);
  if (step.allocation) AddAllocation(json, *step.allocation);
  if (step.object) AddObject(json, *step.object);
  if (step.lock) {
    json["change"] = kChanges[static_cast<std::size_t>(*step.lock)];
    json["before"] = step.lock_before;
    json["after"] = step.lock_after;
  }
  return json;
}

OrderedJson CountersJson(const HeapStats& stats) {
  return {{"refills", stats.allocation.refills},    {"cas", stats.allocation.total_cas().attempts},
          {"locks", stats.allocation.locks},        {"tlab_waste_bytes", stats.allocation.buffer_waste_bytes},
          {"revocations", stats.locks.revocations}, {"inflations", stats.locks.inflations}};
}

}  // namespace

void PrintScenarioJson(const std::vector<scenario::Site>& sites, const scenario::Transcript& transcript,
                       const scenario::Outcome& outcome, bool with_steps) {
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
  if (with_steps) {
    PrintArray("steps", transcript.steps, StepJson);
    fmt::print(" \"counters\": {},\n", CountersJson(outcome.tracing->stats).dump());
  }
  if (outcome.counting) {
    fmt::print(" \"leaked\": {{\"objects\": {}, \"bytes\": {}}},\n", outcome.counting->leaked_objects,
               outcome.counting->leaked_bytes);
  }
  fmt::print(" \"out_of_memory_line\": {}\n}}\n",
             outcome.out_of_memory ? std::to_string(outcome.out_of_memory->line) : "null");
}

}  // namespace heaphammer
