#include "harness/check/machine/event_log.h"

#include <cstring>

#include "harness/check/machine/machine.h"

namespace heaphammer::check {

void EventLog::Append(Event event, std::string text) {
  constexpr std::size_t kMaxEvents = std::size_t{1} << 22;
  if (events.size() == kMaxEvents) events.erase(events.begin() + kMaxEvents / 4, events.end() - kMaxEvents / 4);
  // A plain write is reported before it is made, so its value can be read only now.
  if (Event* const last = events.empty() ? nullptr : &events.back();
      last != nullptr && last->kind == Event::Kind::kWrite && last->bytes <= kWordBytes && !last->blamed) {
    std::memcpy(&last->after, At(last->address), last->bytes);
    last->has_value = true;
  }
  if (scheduler.is_running()) {
    event.thread = scheduler.self().thread;
    event.fiber = scheduler.self().index;
  }
  event.is_concurrent = machine.is_concurrent();
  if (!text.empty()) {
    if (texts.empty() || texts.back() != text) texts.push_back(std::move(text));
    event.text = static_cast<std::uint32_t>(texts.size());
  }
  events.push_back(event);
}

}  // namespace heaphammer::check
