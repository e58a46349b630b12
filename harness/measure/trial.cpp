#include "harness/measure/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "allocators/platform/units.h"
#include "harness/measure/contenders.h"
#include "harness/measure/metric_keys.h"
#include "harness/support/json_text.h"

namespace heaphammer {
namespace {

using Json = nlohmann::ordered_json;

// Adding a key keeps the format; changing the meaning of one does not.
constexpr int kTrialFormat = 1;

// Each record's keys, listed once for reading and writing.
void Keys(Job& job, auto&& key) {
  key("workload", job.workload);
  key("parameters", job.parameters);
  key("threads", job.threads);
  key("ops", job.ops);
  key("seed", job.seed);
}

void Keys(Origin& origin, auto&& key) {
  key("host", origin.host);
  key("machine", origin.machine);
  key("build", origin.build);
  key("wall_seconds", origin.wall_seconds);
}

struct KeyWriter {
  template <class T>
  void operator()(const char* name, T& value) const {
    if constexpr (requires { Keys(value, *this); }) {
      Keys(value, KeyWriter{object[name] = Json::object()});
    } else {
      object[name] = value;
    }
  }
  template <class T>
  void operator()(const char* name, std::optional<T>& value) const {
    if (value) (*this)(name, *value);
  }
  void operator()(const char* name, std::vector<std::uint64_t>& series) const {
    if (!series.empty()) object[name] = series;
  }
  void operator()(const char* name, std::vector<ContendedSite>& sites) const {
    for (ContendedSite& site : sites) KeyWriter{object[name]}(site.name.c_str(), site);
  }

  Json& object;
};

struct KeyReader {
  template <class T>
  void operator()(const char* name, T& value) const {
    if constexpr (requires { Keys(value, *this); }) {
      Keys(value, KeyReader{object.at(name)});
    } else {
      object.at(name).get_to(value);
    }
  }
  template <class T>
  void operator()(const char* name, std::optional<T>& value) const {
    if (object.contains(name)) (*this)(name, value.emplace());
  }
  void operator()(const char* name, std::vector<std::uint64_t>& series) const {
    if (object.contains(name)) object.at(name).get_to(series);
  }
  void operator()(const char* name, std::vector<ContendedSite>& sites) const {
    if (!object.contains(name)) return;
    for (const auto& site : object.at(name).items()) {
      Keys(sites.emplace_back(ContendedSite{site.key()}), KeyReader{site.value()});
    }
  }

  const Json& object;
};

template <class Enum>
Enum ReadName(const Json& object, const char* key, const auto& names) {
  const auto name = object.at(key).get<std::string>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw std::invalid_argument(fmt::format("unknown {} '{}'", key, name));
  return static_cast<Enum>(found - names.begin());
}

// A variant is written only where it applies.
void WriteContender(const Contender& contender, Json& object) {
  object["backend"] = contender.backend;
  if (!contender.defined_as.empty()) {
    object["definition"] = {
        {"backend", contender.defined_as}, {"environment", contender.environment}, {"flags", contender.flags}};
  }
  object["reclaim"] = NameOf(contender.reclaim);
  if (UsesGenerationalHeap(contender)) {
    object["access"] = NameOf(contender.access);
    object["policy"] = NameOf(contender.policy);
  }
  if (contender.general_model) object["general_model"] = true;
  if (CanBeInlined(contender)) object["calls"] = NameOf(contender.calls);
}

Contender ReadContender(const Json& object) {
  Contender contender = {object.at("backend").get<std::string>(), ReadName<Reclaim>(object, "reclaim", kReclaimNames)};
  if (object.contains("access")) contender.access = ReadName<Access>(object, "access", kAccessNames);
  if (object.contains("policy")) contender.policy = ReadName<Policy>(object, "policy", kPolicyNames);
  if (object.contains("calls")) contender.calls = ReadName<Calls>(object, "calls", kCallsNames);
  contender.general_model = object.value("general_model", false);
  if (const auto definition = object.find("definition"); definition != object.end()) {
    definition->at("backend").get_to(contender.defined_as);
    definition->at("environment").get_to(contender.environment);
    definition->at("flags").get_to(contender.flags);
  }
  return contender;
}

Trial ReadTrial(const Json& object) {
  if (object.at("format") != kTrialFormat) {
    throw std::invalid_argument(
        fmt::format("the trial has format {}; this release reads {}", object.at("format").dump(), kTrialFormat));
  }
  const KeyReader read{object};
  Trial trial;
  TrialSpec& spec = trial.spec;
  Keys(spec.test.job, read);
  spec.contender = ReadContender(object);
  read("repeat", spec.repeat);
  read("heap_bytes", spec.test.heap_bytes);
  read("heap_percent", spec.test.heap_percent);
  read("command", spec.test.command);
  read("origin", trial.origin);
  read("timeout_ms", trial.timeout_ms);
  trial.options = object.value("options", "");
  read("flags", spec.test.flags);
  if (object.contains("measure")) read("measure", spec.test.measures);
  spec.test.flavour = ParseFlavour(object.at("sanitize").get<std::string>());
  trial.status = ReadName<TrialStatus>(object, "status", kTrialStatusNames);
  trial.detail = object.value("detail", "");
  trial.log = object.value("log", "");
  if (!object.at("checksum").is_null()) {
    trial.measured = Measurement{.checksum = ParseSize(object.at("checksum").get<std::string>(), "checksum")};
    Keys(*trial.measured, read);
  }
  return trial;
}

}  // namespace

std::string FormatTrial(const Trial& trial) {
  Json object = {{"format", kTrialFormat}};
  const KeyWriter write{object};
  TrialSpec spec = trial.spec;
  Keys(spec.test.job, write);
  WriteContender(spec.contender, object);
  write("repeat", spec.repeat);
  write("heap_bytes", spec.test.heap_bytes);
  write("heap_percent", spec.test.heap_percent);
  write("flags", spec.test.flags);
  write("command", spec.test.command);
  if (!trial.options.empty()) object["options"] = trial.options;
  if (trial.timeout_ms) object["timeout_ms"] = *trial.timeout_ms;
  if (spec.test.measures.any()) write("measure", spec.test.measures);
  object["sanitize"] = FlavourName(spec.test.flavour);
  object["status"] = NameOf(trial.status);
  if (!trial.detail.empty()) object["detail"] = trial.detail;
  if (std::optional<Measurement> measured = trial.measured) {
    // A string, because many readers of JSON keep only 53 bits of a number.
    object["checksum"] = std::to_string(measured->checksum);
    Keys(*measured, write);
  } else {
    for (const char* key : {"checksum", "seconds", "cpu_seconds", "peak_rss_bytes", "collections"})
      object[key] = nullptr;
  }
  std::optional<Origin> origin = trial.origin;
  write("origin", origin);
  if (!trial.log.empty()) object["log"] = trial.log;
  return DumpJson(std::move(object));
}

Trial ParseTrial(std::string_view line) {
  try {
    return ReadTrial(ParseJson<Json>(line));
  } catch (const Json::exception& error) {
    throw std::invalid_argument(fmt::format("not a trial: {}", error.what()));
  }
}

}  // namespace heaphammer
