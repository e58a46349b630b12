// Traces whose every event the test chooses.
#pragma once

#include <fcntl.h>

#include <random>
#include <tuple>
#include <vector>

#include "tests/harness/scratch_folder.h"
#include "workloads/trace/reader.h"
#include "workloads/trace/writer.h"

namespace heaphammer::trace {

// A trace of one process, whose events come from `fill(ProcessWriter&)`.
class MadeTrace {
 public:
  explicit MadeTrace(auto fill) {
    const File file(path(), O_WRONLY | O_CREAT);
    TraceWriter trace(file);
    ProcessWriter process(trace, 1);
    fill(process);
    process.Finish();
    trace.Finish();
  }

  std::string path() const { return folder_.path() / "made.hht"; }

 private:
  ScratchFolder folder_;
};

using EventFields = std::tuple<EventKind, std::uint32_t, std::uint32_t, std::uint64_t, std::uint64_t>;

inline std::vector<EventFields> EventsOf(const std::string& name) {
  const Trace trace(name);
  EventReader reader(trace);
  std::vector<EventFields> events;
  for (Event e; reader.Next(e);) events.emplace_back(e.kind, e.thread, e.slot, e.bytes, e.alignment);
  return events;
}

// Events of every kind, on blocks of under 2^size_bits bytes that any thread may end. Returns what it wrote.
inline std::vector<EventFields> WriteRandomEvents(ProcessWriter& out, unsigned seed, int count, unsigned threads,
                                                  unsigned size_bits) {
  std::mt19937_64 random(seed);
  std::vector<EventFields> events;
  std::vector<std::uint32_t> live;
  std::uint32_t thread = 0;
  std::uint32_t started = 1;
  for (int i = 0; i < count; ++i) {
    if (i > 0 && random() % 16 == 0) thread = random() % std::min(threads, started + 1);
    started = std::max(started, thread + 1);
    const std::uint64_t bytes = random() % (std::uint64_t{2} << random() % size_bits);
    const std::uint64_t choice = random() % (live.empty() ? 4 : 9);
    if (choice < 2) {
      events.emplace_back(EventKind::kAllocate, thread, live.emplace_back(out.Allocate(thread, bytes)), bytes, 0);
    } else if (choice == 2) {
      live.push_back(out.AllocateZeroed(thread, bytes));
      events.emplace_back(EventKind::kAllocateZeroed, thread, live.back(), bytes, 0);
    } else if (choice == 3) {
      const std::uint64_t alignment = 1U << random() % 10;
      live.push_back(out.AllocateAligned(thread, bytes, alignment));
      events.emplace_back(EventKind::kAllocateAligned, thread, live.back(), bytes, alignment);
    } else if (std::swap(live[random() % live.size()], live.back()); choice == 4) {
      out.Reallocate(thread, live.back(), bytes);
      events.emplace_back(EventKind::kReallocate, thread, live.back(), bytes, 0);
    } else {
      out.Free(thread, live.back());
      events.emplace_back(EventKind::kFree, thread, live.back(), 0, 0);
      live.pop_back();
    }
  }
  return events;
}

}  // namespace heaphammer::trace
