#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/check/driver/check.h"

namespace heaphammer::check {
namespace {

bool Has(const Verdict& verdict, Fault fault) {
  return std::ranges::count(verdict.findings, fault, &ReportedFinding::fault) > 0;
}

// The findings that the verdict rests on: progress means nothing in an unsafe allocator.
std::vector<ReportedFinding> Decisive(const Verdict& verdict) {
  std::vector<ReportedFinding> findings = verdict.findings;
  std::erase_if(findings, [&](const ReportedFinding& finding) {
    return IsOfProgress(finding.fault) && NameOf(finding.fault) != verdict.progress();
  });
  return findings;
}

std::string ShellWord(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+./").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string Headline(const Verdict& verdict) {
  if (!verdict.safe()) return "inconclusive";
  if (!*verdict.safe()) return "unsafe";
  if (!verdict.complete) return "inconclusive";
  if (verdict.progress() == "unknown") return "no fault of safety found; progress unknown (no blocking found)";
  if (verdict.progress() == "lock-free") return "safe and lock-free, within the bounds below";
  return fmt::format("no fault of safety found, but not lock-free: {}", *verdict.progress());
}

}  // namespace

std::optional<bool> Verdict::safe() const {
  if (!std::ranges::all_of(findings, IsOfProgress, &ReportedFinding::fault)) return false;
  return exercised ? std::optional(true) : std::nullopt;
}

std::optional<std::string_view> Verdict::progress() const {
  if (safe() == false) return std::nullopt;
  if (Has(*this, Fault::kBlocking)) return NameOf(Fault::kBlocking);
  if (Has(*this, Fault::kLivelock)) return NameOf(Fault::kLivelock);
  return exercised && searched_fully ? "lock-free" : "unknown";
}

ExitStatus Verdict::status(bool allow_blocking) const {
  if (safe() == false || (!findings.empty() && !allow_blocking)) return ExitStatus::kFinding;
  const bool needs_progress = !(allow_blocking && is_of_binary);
  return !safe() || !complete || (needs_progress && progress() == "unknown") ? ExitStatus::kInconclusive
                                                                             : ExitStatus::kFine;
}

std::string ToText(const Request& request, const Verdict& verdict) {
  std::string text;
  for (const ReportedFinding& finding : Decisive(verdict)) {
    text += fmt::format("{}: {}\n\n{}replay: heaphammer check {}{} --replay {}\n\n", NameOf(finding.fault),
                        finding.message, finding.interleaving, ShellWord(request.subject),
                        request.prefix.empty() ? "" : " --prefix " + ShellWord(request.prefix), finding.token);
  }
  text += fmt::format("{}: {}\n", request.subject, Headline(verdict));
  for (const std::string& note : verdict.notes) text += fmt::format("  {}\n", note);
  if (verdict.speed) {
    text += fmt::format("  speed on 3 threads of 2 operations: {} schedules a CPU-second, {} under ThreadSanitizer\n",
                        verdict.speed->plain, verdict.speed->sanitized);
  }
  if (!verdict.unreached.empty()) text += "  never reached, and so not checked:\n";
  for (const std::string& line : verdict.unreached) text += fmt::format("    {}\n", line);
  return text;
}

std::string ToJson(const Verdict& verdict) {
  using Json = nlohmann::ordered_json;
  Json json = {{"safe", nullptr}, {"findings", Json::array()}, {"progress", nullptr}, {"progress_witness", nullptr}};
  if (verdict.safe()) json["safe"] = *verdict.safe();
  if (verdict.progress()) json["progress"] = *verdict.progress();
  for (const ReportedFinding& finding : Decisive(verdict)) {
    (IsOfProgress(finding.fault) ? json["progress_witness"] : json["findings"].emplace_back()) = {
        {"kind", NameOf(finding.fault)},
        {"function", finding.function},
        {"replay", finding.token},
        {"message", finding.message},
        {"interleaving", finding.interleaving}};
  }
  json["complete"] = verdict.complete;
  json["notes"] = verdict.notes;
  json["unreached"] = verdict.unreached;
  json["schedules"] = verdict.schedules;
  if (verdict.speed) {
    json["schedules_per_cpu_second"] = {{"plain", verdict.speed->plain}, {"sanitized", verdict.speed->sanitized}};
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace heaphammer::check
