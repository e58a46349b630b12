#include "harness/check/search/narrate.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/check/machine/machine.h"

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
  if (IsInSpace(low)) return machine.NameOf(low);
  return low < 1 << 20 ? std::to_string(low) : fmt::format("{:#x}", low);
}

std::string_view OrderName(std::memory_order order) {
  constexpr std::array kNames = {" relaxed", " consume", " acquire", " release", " acq_rel", ""};
  return kNames.at(static_cast<std::size_t>(order));
}

std::string Result(const Event& event) {
  return event.bytes != 0 ? " -> " + machine.NameOf(static_cast<Address>(event.after)) : "";
}

std::string Words(const Event& event) {
  const std::string place = machine.NameOf(event.address);
  const std::string before = Value(event.before, event.bytes);
  const std::string after = Value(event.after, event.bytes);
  const std::string_view order = OrderName(event.order);
  switch (event.kind) {
    case Kind::kCall:
      if (event.address != 0) return fmt::format("{}({}, {})", event.name, place, event.before);
      return event.before != 0 ? fmt::format("{}({})", event.name, event.before) : event.name;
    case Kind::kReturn:
      return fmt::format("{} returns{}", event.name, Result(event));
    case Kind::kRead:
      return "read " + place;
    case Kind::kWrite:
      return "write " + place;
    case Kind::kClientUse:
      return "the client writes " + place;
    case Kind::kLoad:
      return fmt::format("load {} = {}{}", place, before, order);
    case Kind::kStore:
    case Kind::kModify:
      return fmt::format("{} {}: {} -> {}{}", event.name, place, before, after, order);
    case Kind::kFailedCas:
      return fmt::format("CAS {} fails: {}, not {}", place, before, after);
    case Kind::kFence:
      return fmt::format("fence{}", order);
    default:
      return event.address != 0 ? fmt::format("{} {}", event.name, place) : event.name;
  }
}

// What happens inside a call that overlaps no other is shown only if it is the last, where the fault showed.
std::vector<Line> Select(const std::vector<Event>& events, Fault fault) {
  const auto last_call = std::ranges::find(events.rbegin(), events.rend(), Kind::kCall, &Event::kind);
  const bool is_leak = fault == Fault::kLeak;
  std::vector<Line> lines;
  for (const Event& event : events) {
    const bool is_inner = event.kind != Kind::kCall && event.kind != Kind::kReturn && event.kind != Kind::kRemark;
    const bool is_history =
        event.fiber == kSerialFiber && last_call != events.rend() && (is_leak || &event < &*last_call);
    if (!event.blamed && (event.is_plain() || (is_inner && is_history))) continue;
    if (event.kind == Kind::kReturn && !lines.empty() && lines.back().event->kind == Kind::kCall &&
        lines.back().event->fiber == event.fiber && lines.back().result == nullptr) {
      lines.back().result = &event;
    } else {
      lines.push_back({&event});
    }
  }
  return lines;
}

bool AreAlike(const Line& a, const Line& b) {
  const auto key = [](const Event& e) { return std::tuple(e.thread, e.kind, e.code, e.name, e.blamed); };
  return key(*a.event) == key(*b.event) && (a.event->kind != Kind::kCall || a.event->before == b.event->before);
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

Row RowOf(const Line& line) {
  if (line.event == nullptr) {
    return {.text = fmt::format("{} more like the last {}", line.rounds,
                                line.period == 1 ? "line" : fmt::format("{} lines", line.period))};
  }
  const Event& event = *line.event;
  if (event.kind == Kind::kRemark) return {.text = event.name};
  return {event.thread, event.code,
          Words(event) + (line.result != nullptr ? Result(*line.result) : "") + (event.blamed ? "  <<<" : "")};
}

}  // namespace

std::vector<Row> Narrate(const std::vector<Event>& events, Fault fault) {
  const std::vector<Line> lines = Fold(Select(events, fault));
  std::vector<Row> rows;
  std::size_t skipped = 0;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (at >= kFirstRows && at + kLastRows < lines.size() && (lines[at].event == nullptr || !lines[at].event->blamed)) {
      ++skipped;
      continue;
    }
    if (skipped > 0) rows.push_back({.text = fmt::format("{} lines left out", std::exchange(skipped, 0))});
    rows.push_back(RowOf(lines[at]));
  }
  return rows;
}

}  // namespace heaphammer::check
