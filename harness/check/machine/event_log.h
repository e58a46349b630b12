// What a replay records, for the table of a finding.
#pragma once

#include <atomic>
#include <vector>

#include "harness/check/machine/scheduler.h"

namespace heaphammer::check {

struct Event {
  enum class Kind : std::uint8_t {
    kCall,    // `text` has the call with its arguments.
    kReturn,  // `after` is the result, unless `bytes` is 0.
    kRead,    // A plain access. It is the client's if the site is kCallSite.
    kWrite,   // `after` is what it wrote, if `has_value`.
    kLoad,
    kStore,
    kModify,
    kFailedCas,  // `after` is what it expected.
    kFence,
    kOther,  // A lock, a wait, a yield or a system call.
    kRemark,
  };

  // The store that a reordered operation went just before.
  struct PassedStore {
    Word value = 0;
    Site site = kNoSite;
    std::uint8_t thread = 0;
  };

  bool is_plain() const { return kind == Kind::kRead || kind == Kind::kWrite; }
  bool is_atomic() const { return kind >= Kind::kLoad && kind <= Kind::kFailedCas; }
  bool writes() const { return kind == Kind::kWrite || kind == Kind::kStore || kind == Kind::kModify; }
  bool Overlaps(Address begin, std::uint64_t size) const { return address < begin + size && begin < address + bytes; }

  Kind kind;
  const char* name = "";
  Address address = 0;
  std::uint64_t bytes = 0;
  Word before = 0;
  Word after = 0;
  std::memory_order order = std::memory_order_seq_cst;
  Site site = kNoSite;
  Address code = 0;  // As in a Row.
  Choice choice = 0;
  PassedStore passed{};
  bool blamed = false;

  // Filled in when it is recorded.
  std::uint8_t thread = 0;
  std::uint8_t fiber = 0;
  bool is_concurrent = false;
  bool has_value = false;
  std::uint32_t text = 0;
};

class EventLog {
 public:
  [[gnu::always_inline]] void Record(const Event& event) {
    if (is_on) [[unlikely]] {
      Append(event, {});
    }
  }
  void Remark(const char* text) { Record({.kind = Event::Kind::kRemark, .name = text}); }
  void Append(Event event, std::string text);

  void Clear() {
    events.clear();
    texts.clear();
  }

  bool is_on = false;
  std::vector<Event> events;
  std::vector<std::string> texts;  // Event::text is an index into these, plus 1.
};

inline EventLog event_log;

// Turns the log off, from the call of Begin to the end of the scope.
class Unlogged {
 public:
  ~Unlogged() { event_log.is_on = was_on_; }
  static void Begin() { event_log.is_on = false; }

 private:
  bool was_on_ = event_log.is_on;
};

}  // namespace heaphammer::check
