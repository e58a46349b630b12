#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/check/driver/check.h"

namespace heaphammer::check {
namespace {

bool Has(const Verdict& verdict, Fault fault) {
  return std::ranges::count(verdict.findings, fault, &ReportedFinding::fault) > 0;
}

// Unless every finding is wanted, progress means nothing in an unsafe allocator, and one witness against it is enough.
std::vector<ReportedFinding> Listed(const Verdict& verdict) {
  std::vector<ReportedFinding> findings = verdict.findings;
  bool has_witness = false;
  std::erase_if(findings, [&](const ReportedFinding& finding) {
    if (verdict.kept_going || !IsOfProgress(finding.fault)) return false;
    return NameOf(finding.fault) != verdict.progress() || std::exchange(has_witness, true);
  });
  return findings;
}

std::string ShellWord(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+./=").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string ReplayCommand(const Request& request, const std::string& token) {
  std::vector<std::string> words = {"heaphammer", "check", request.subject};
  words.insert(words.end(), request.more_sources.begin(), request.more_sources.end());
  if (!request.prefix.empty()) words.insert(words.end(), {"--prefix", request.prefix});
  words.insert(words.end(), {"--replay", token});
  if (!request.flags.empty()) words.emplace_back("--");
  words.insert(words.end(), request.flags.begin(), request.flags.end());
  std::ranges::transform(words, words.begin(), ShellWord);
  return fmt::format("{}", fmt::join(words, " "));
}

std::string Headline(const Request& request, const Verdict& verdict) {
  const bool allow_blocking = request.allow_blocking;
  const auto accepted = std::ranges::count_if(verdict.findings, &ReportedFinding::is_accepted);
  const bool is_only_accepted = accepted > 0 && verdict.status(allow_blocking) != ExitStatus::kFinding;
  if (verdict.safe() == false && !is_only_accepted) return "unsafe";
  if (!verdict.safe() || !verdict.exercised) return "inconclusive";
  const bool blocks = Has(verdict, Fault::kBlocking) || Has(verdict, Fault::kLivelock);
  const std::string but = blocks ? fmt::format(", but not lock-free: {}", *verdict.progress()) : "";
  std::string found = is_only_accepted ? "nothing found that is not accepted" : "no fault of safety found" + but;
  if (verdict.status(allow_blocking) == ExitStatus::kFinding) return found;
  if (!verdict.complete()) return fmt::format("inconclusive: {}; not all was examined", found);
  if (is_only_accepted || blocks) return found;
  if (verdict.subject == Verdict::Subject::kProgram)
    return verdict.exhaustive && !request.is_sequentially_consistent ? "safe in every execution"
                                                                     : "safe, within the bounds below";
  return verdict.progress() == "unknown" ? found + "; progress unknown (no blocking found)"
                                         : "safe and lock-free, within the bounds below";
}

// A line for each kind and function, with the calls that reach it.
std::vector<std::string> Index(const std::vector<ReportedFinding>& findings) {
  std::map<std::string, std::set<std::string>> calls;
  for (const ReportedFinding& finding : findings) {
    std::set<std::string>& own = calls[fmt::format("{}: {} in {}", finding.is_accepted ? "accepted" : "found",
                                                   NameOf(finding.fault), finding.function)];
    own.insert(finding.calls.begin(), finding.calls.end());
    own.erase(finding.function);
  }
  std::vector<std::string> lines;
  lines.reserve(calls.size());
  for (const auto& [line, own] : calls)
    lines.push_back(own.empty() ? line : fmt::format("{}, from {}", line, fmt::join(own, ", ")));
  return lines;
}

void WriteUnexamined(const Verdict& verdict, std::string_view kind, std::string_view heading, std::string& text) {
  std::vector<std::string> accepted;
  bool is_first = true;
  for (const Unexamined& place : verdict.unexamined) {
    if (place.kind != kind) continue;
    if (place.is_accepted && std::ranges::count(accepted, place.function) == 0) accepted.push_back(place.function);
    if (place.is_accepted) continue;
    if (std::exchange(is_first, false)) text += fmt::format("  {}:\n", heading);
    text += fmt::format("    {}\n", place.text);
  }
  if (!accepted.empty()) text += fmt::format("  accepted: {} code in {}\n", kind, fmt::join(accepted, ", "));
}

}  // namespace

std::optional<bool> Verdict::safe() const {
  if (!std::ranges::all_of(findings, IsOfProgress, &ReportedFinding::fault)) return false;
  return exercised ? std::optional(true) : std::nullopt;
}

bool Verdict::complete() const {
  return exercised && !is_cut_short && std::ranges::all_of(unexamined, &Unexamined::is_accepted);
}

std::optional<std::string_view> Verdict::progress() const {
  if (subject == Subject::kProgram || (safe() == false && !kept_going)) return std::nullopt;
  if (Has(*this, Fault::kBlocking)) return NameOf(Fault::kBlocking);
  if (Has(*this, Fault::kLivelock)) return NameOf(Fault::kLivelock);
  return complete() && searched_fully ? "lock-free" : "unknown";
}

ExitStatus Verdict::status(bool allow_blocking) const {
  const auto fails = [&](const ReportedFinding& finding) {
    return !finding.is_accepted && !(allow_blocking && IsOfProgress(finding.fault));
  };
  if (std::ranges::any_of(findings, fails)) return ExitStatus::kFinding;
  return !complete() || (progress() == "unknown" && !allow_blocking) ? ExitStatus::kInconclusive : ExitStatus::kFine;
}

std::string ToText(const Request& request, const Verdict& verdict) {
  std::string text;
  for (const ReportedFinding& finding : Listed(verdict)) {
    if (finding.is_accepted && !request.update) continue;
    const std::string_view needs = finding.needs == "reordering"
                                       ? "\nIt needs a reordering that the C++ memory model allows."
                                   : finding.needs == "spurious" ? "\nIt needs a spurious failure or wake-up."
                                                                 : "";
    text += fmt::format("{}: {}{}\n\n{}replay: {}\n\n", NameOf(finding.fault), finding.message, needs,
                        finding.interleaving, ReplayCommand(request, finding.token));
  }
  const std::string others =
      request.more_sources.empty() ? "" : fmt::format(" and {} more", request.more_sources.size());
  text += fmt::format("{}{}: {}\n", request.subject, others, Headline(request, verdict));
  std::vector<std::string> lines = verdict.kept_going ? Index(verdict.findings) : std::vector<std::string>();
  lines.insert(lines.end(), verdict.notes.begin(), verdict.notes.end());
  if (!verdict.entry_points.empty())
    lines.push_back(fmt::format("entry points: {}", fmt::join(verdict.entry_points, ", ")));
  if (!verdict.entry_points.empty() && verdict.subject == Verdict::Subject::kAllocator) {
    lines.push_back(verdict.assumed_lock_free.empty()
                        ? "assumed lock-free: nothing"
                        : fmt::format("assumed lock-free: {}", fmt::join(verdict.assumed_lock_free, ", ")));
  }
  if (verdict.speed) {
    lines.push_back(fmt::format("speed on 3 threads of 2 operations: {} schedules a CPU-second", verdict.speed->plain));
    if (verdict.speed->sanitized != 0)
      lines.back() += fmt::format(", {} under ThreadSanitizer", verdict.speed->sanitized);
  }
  for (const std::string& line : lines) text += fmt::format("  {}\n", line);
  WriteUnexamined(verdict, NameOf(Fault::kUnmodelled), "cannot be modelled", text);
  WriteUnexamined(verdict, Unexamined::kUnreached,
                  "never reached, and so not checked (raise --budget, or accept them with --accept FILE --update)",
                  text);
  return text;
}

std::string ToJson(const Verdict& verdict) {
  using Json = nlohmann::ordered_json;
  Json json = {{"safe", nullptr},
               {"findings", Json::array()},
               {"progress", nullptr},
               {"progress_witness", nullptr},
               {"progress_witnesses", Json::array()},
               {"complete", verdict.complete()},
               {"exhaustive", verdict.exhaustive}};
  if (verdict.safe()) json["safe"] = *verdict.safe();
  if (verdict.progress()) json["progress"] = *verdict.progress();
  for (const ReportedFinding& finding : Listed(verdict)) {
    const Json entry = {{"kind", NameOf(finding.fault)},   {"needs", finding.needs},
                        {"function", finding.function},    {"calls", finding.calls},
                        {"accepted", finding.is_accepted}, {"replay", finding.token},
                        {"message", finding.message},      {"interleaving", finding.interleaving}};
    json[IsOfProgress(finding.fault) ? "progress_witnesses" : "findings"].push_back(entry);
    if (NameOf(finding.fault) == verdict.progress() && json["progress_witness"].is_null())
      json["progress_witness"] = entry;
  }
  json["entry_points"] = verdict.entry_points;
  json["assumed_lock_free"] = verdict.assumed_lock_free;
  json["notes"] = verdict.notes;
  json["unreached"] = json["unexamined"] = Json::array();
  for (const Unexamined& place : verdict.unexamined) {
    if (place.kind == Unexamined::kUnreached) json["unreached"].push_back(place.text);
    json["unexamined"].push_back(
        {{"kind", place.kind}, {"function", place.function}, {"accepted", place.is_accepted}, {"text", place.text}});
  }
  json["schedules"] = verdict.schedules;
  if (verdict.speed) {
    json["schedules_per_cpu_second"] = {{"plain", verdict.speed->plain}, {"sanitized", verdict.speed->sanitized}};
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace heaphammer::check
