#include "harness/doctor/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace heaphammer::doctor {
namespace {

constexpr std::array<std::string_view, 4> kHealthNames = {"ok", "absent", "warning", "failed"};

std::string_view NameOf(Health health) { return kHealthNames[static_cast<std::size_t>(health)]; }

}  // namespace

std::string ToText(const Diagnosis& diagnosis) {
  return fmt::format("{:9}{:19}{}\n", NameOf(diagnosis.health), diagnosis.topic, diagnosis.detail);
}

std::string ToJson(const Diagnosis& diagnosis) {
  const nlohmann::json line = {
      {"topic", diagnosis.topic}, {"health", NameOf(diagnosis.health)}, {"detail", diagnosis.detail}};
  return line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

ExitStatus StatusOf(std::span<const Diagnosis> diagnoses) {
  const bool failed = std::ranges::count(diagnoses, Health::kFailed, &Diagnosis::health) > 0;
  return failed ? ExitStatus::kFinding : ExitStatus::kFine;
}

}  // namespace heaphammer::doctor
