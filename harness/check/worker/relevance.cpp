#include "harness/check/worker/relevance.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

namespace heaphammer::check {
namespace {

using Kind = Event::Kind;

constexpr std::size_t kMostUnfoldedCalls = 6;
constexpr std::size_t kMostShownWrites = 16;
// A wider access is followed by its front alone.
constexpr std::uint64_t kMostFollowedBytes = 64;
constexpr std::size_t kMostFollowedEvents = 1 << 16;

bool Reads(const Event& event) {
  return event.kind == Kind::kRead || (event.is_atomic() && event.kind != Kind::kStore);
}

// For each event, the index of the call that it is part of. What a thread does outside any call counts as one.
std::vector<std::size_t> CallsOf(const std::vector<Event>& events) {
  std::vector<std::size_t> calls(events.size());
  std::array<std::size_t, kThreads> current{};
  for (unsigned fiber = 0; fiber < kThreads; ++fiber) current[fiber] = events.size() + fiber;
  for (std::size_t index = 0; index < events.size(); ++index) {
    if (events[index].kind == Kind::kCall) current[events[index].fiber] = index;
    calls[index] = current[events[index].fiber];
  }
  return calls;
}

}  // namespace

std::vector<bool> FindRelevant(const std::vector<Event>& events, Fault fault) {
  if (events.empty()) return {};
  const std::vector<std::size_t> calls = CallsOf(events);
  // A leak shows only at the end of a long drain, whose last call says nothing.
  std::set<std::size_t> unfolded;
  if (fault != Fault::kLeak) unfolded.insert(calls.back());
  for (std::size_t index = 0; index < events.size(); ++index) {
    if (events[index].blamed) unfolded.insert(calls[index]);
  }

  // Going backwards, each byte that an unfolded call has read waits for the write that it came from.
  std::vector<bool> relevant(events.size());
  std::unordered_map<Address, std::size_t> reader_of;
  std::size_t shown_writes = 0;
  for (std::size_t index = events.size(); index-- > Excess(events.size(), kMostFollowedEvents);) {
    const Event& event = events[index];
    const auto bytes = std::views::iota(event.address, event.address + std::min(event.bytes, kMostFollowedBytes));
    bool matters = false;
    for (const Address byte : bytes) {
      const auto reader = event.writes() ? reader_of.find(byte) : reader_of.end();
      if (reader == reader_of.end()) continue;
      matters |= reader->second != calls[index];
      reader_of.erase(reader);
    }
    // Creation sets up everything, and so explains nothing.
    const bool is_creation = event.thread == kMainThread && !event.is_concurrent;
    if (matters && !is_creation && (unfolded.contains(calls[index]) || unfolded.size() < kMostUnfoldedCalls)) {
      unfolded.insert(calls[index]);
      relevant[index] = event.is_plain() && shown_writes++ < kMostShownWrites;
    }
    if (!Reads(event) || event.site == kCallSite || !unfolded.contains(calls[index])) continue;
    for (const Address byte : bytes) reader_of[byte] = calls[index];
  }

  for (std::size_t index = 0; index < events.size(); ++index) {
    const Event& event = events[index];
    const bool is_outer = event.kind == Kind::kCall || event.kind == Kind::kReturn || event.kind == Kind::kRemark;
    relevant[index] = relevant[index] || is_outer || event.blamed ||
                      (!event.is_plain() && (event.is_concurrent || unfolded.contains(calls[index])));
  }
  return relevant;
}

bool IsStaleLink(const std::vector<Event>& events) {
  const auto blamed = [&](bool writes) {
    return std::find_if(events.rbegin(), events.rend(),
                        [&](const Event& e) { return e.blamed && e.writes() == writes; });
  };
  const auto latest_before = [&](auto event, Kind kind) {
    return std::find_if(event, events.rend(),
                        [&](const Event& e) { return e.fiber == event->fiber && e.kind == kind; });
  };
  const auto read = blamed(false), write = blamed(true);
  if (read == events.rend() || write == events.rend() || write->site != kCallSite) return false;
  const auto call = latest_before(read, Kind::kCall);
  if (call == events.rend() || latest_before(write, Kind::kReturn) >= call) return false;
  const std::string_view name = call->name;
  return name.find("alloc") != std::string_view::npos || name.find("new") != std::string_view::npos;
}

}  // namespace heaphammer::check
