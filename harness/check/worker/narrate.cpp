#include "harness/check/worker/narrate.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/check/machine/machine.h"
#include "harness/check/worker/relevance.h"

namespace heaphammer::check {
namespace {

using Kind = Event::Kind;

constexpr std::size_t kLongestLoop = 48;
constexpr std::size_t kFirstRows = 40;
constexpr std::size_t kLastRows = 60;

// An event, a call together with its return, or a number of rounds that are left out.
struct Line {
  const Event* event = nullptr;
  const Event* result = nullptr;
  std::size_t rounds = 0;
  std::size_t period = 0;
};

std::string Value(Word value, std::uint64_t bytes) {
  const auto low = static_cast<std::uint64_t>(value);
  if (bytes == 16) return fmt::format("{{{}, {}}}", Value(low, 8), Value(value >> 64, 8));
  if (IsInSpace(low)) return NameOf(low);
  return low < 1 << 20 ? std::to_string(low) : fmt::format("{:#x}", low);
}

std::string_view OrderName(std::memory_order order) {
  constexpr std::array kNames = {" relaxed", " consume", " acquire", " release", " acq_rel", ""};
  return kNames.at(static_cast<std::size_t>(order));
}

std::string Result(const Event& event) {
  return event.bytes != 0 ? " -> " + NameOf(static_cast<Address>(event.after)) : "";
}

// Says which store a reordered step went before. The place of the store that it names follows.
std::string DescribeReordering(const Event& event) {
  const std::string store =
      fmt::format("{} had stored {}", ThreadName(event.passed.thread), Value(event.passed.value, event.bytes));
  if (event.kind == Kind::kStore) return fmt::format(": ordered earlier, although {}", store);
  return fmt::format(": read {}, although {}", Value(event.before, event.bytes), store);
}

std::string Words(const Event& event, const EventLog& log) {
  if (event.text != 0) return log.texts[event.text - 1];
  const std::string place = NameOf(event.address);
  const std::string before = Value(event.before, event.bytes);
  const std::string after = Value(event.after, event.bytes);
  const std::string_view order = OrderName(event.order);
  const std::string_view who = event.site == kCallSite ? "the client " : "";
  switch (event.kind) {
    case Kind::kReturn:
      return fmt::format("{} returns{}", event.name, Result(event));
    case Kind::kRead:
      return fmt::format("{}read{} {}", who, who.empty() ? "" : "s", place);
    case Kind::kWrite:
      if (!who.empty()) return fmt::format("{}writes {}", who, place);
      if (event.bytes > kWordBytes) return fmt::format("write {}, {} bytes", place, event.bytes);
      return event.has_value ? fmt::format("write {} = {}", place, after) : "write " + place;
    case Kind::kLoad:
      if (event.choice != 0) return fmt::format("{} {}{}", event.name, place, order);
      return fmt::format("{} {} = {}{}", event.name, place, before, order);
    case Kind::kStore:
    case Kind::kModify:
      return fmt::format("{} {}: {} -> {}{}", event.name, place, before, after, order);
    case Kind::kFailedCas:
      if (event.choice == kSpurious)
        return fmt::format("weak CAS {} fails spuriously: it is {}, as expected", place, before);
      return fmt::format("CAS {} fails: {}, not {}", place, before, after);
    case Kind::kFence:
      return fmt::format("fence{}", order);
    default:
      return event.address != 0 ? fmt::format("{} {}", event.name, place) : event.name;
  }
}

std::vector<Line> Select(const std::vector<Event>& events, Fault fault) {
  const std::vector<bool> relevant = FindRelevant(events, fault);
  std::vector<Line> lines;
  for (const Event& event : events) {
    if (!relevant[&event - events.data()]) continue;
    if (event.kind == Kind::kReturn && !lines.empty() && lines.back().event->kind == Kind::kCall &&
        lines.back().event->fiber == event.fiber && lines.back().result == nullptr) {
      lines.back().result = &event;
    } else {
      lines.push_back({&event});
    }
  }
  return lines;
}

bool IsMarked(const Line& line) { return line.event != nullptr && (line.event->blamed || line.event->choice != 0); }

bool AreAlike(const Line& a, const Line& b) {
  const auto key = [](const Event& e) { return std::tuple(e.thread, e.kind, e.site, e.name, e.blamed, e.choice); };
  return key(*a.event) == key(*b.event);
}

// Of a loop that goes round four times or more, keeps the first round and the last.
std::vector<Line> Fold(const std::vector<Line>& lines) {
  std::vector<Line> folded;
  for (std::size_t at = 0; at < lines.size();) {
    std::size_t period = 1, rounds = 1;
    for (std::size_t length = 1; length <= kLongestLoop; ++length) {
      std::size_t end = at + length;
      while (end < lines.size() && AreAlike(lines[end], lines[end - length])) ++end;
      if (const std::size_t count = (end - at) / length; count >= 4 && count * length > rounds * period) {
        period = length;
        rounds = count;
      }
    }
    std::copy_n(&lines[at], period, std::back_inserter(folded));
    if (rounds > 1) folded.push_back({.rounds = rounds - 2, .period = period});
    at += rounds > 1 ? (rounds - 1) * period : 1;
  }
  return folded;
}

Row RowOf(const Line& line, const EventLog& log) {
  if (line.event == nullptr) {
    return {.text = fmt::format("{} more like the last {}", line.rounds,
                                line.period == 1 ? "line" : fmt::format("{} lines", line.period))};
  }
  const Event& event = *line.event;
  if (event.kind == Kind::kRemark) return {.text = Words(event, log)};
  Row row = {.thread = event.thread,
             .site = event.site,
             .code = event.code,
             .text = Words(event, log) + (line.result != nullptr ? Result(*line.result) : ""),
             .blamed = IsMarked(line)};
  if (IsAmong(event.choice, kReorderings)) {
    row.text += DescribeReordering(event);
    row.cited = event.passed.site;
  }
  return row;
}

}  // namespace

void Narrate(const EventLog& log, Finding& finding) {
  finding.is_stale_link = finding.fault == Fault::kDataRace && IsStaleLink(log.events);
  const std::vector<Line> lines = Fold(Select(log.events, finding.fault));
  std::size_t skipped = 0, marked = 0;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (at >= kFirstRows && at + kLastRows < lines.size() && (!IsMarked(lines[at]) || ++marked > kFirstRows)) {
      ++skipped;
      continue;
    }
    if (skipped > 0) finding.rows.push_back({.text = fmt::format("{} lines left out", std::exchange(skipped, 0))});
    finding.rows.push_back(RowOf(lines[at], log));
  }
}

}  // namespace heaphammer::check
