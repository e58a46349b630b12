// Reads trace files. Whatever is wrong with one throws std::invalid_argument, with the file's name and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "workloads/trace/file.h"
#include "workloads/trace/format.h"

namespace heaphammer::trace {

// One process of a trace file.
class Trace {
 public:
  // `name` is FILE, for the process with the most events, or FILE@N for the Nth, counting from 1.
  explicit Trace(const std::string& name);

  const File& file() const { return file_; }
  std::uint64_t version() const { return version_; }
  const std::vector<Process>& processes() const { return processes_; }
  std::size_t chosen() const { return chosen_; }  // An index into processes().
  const Process& process() const { return processes_[chosen_]; }
  std::uint64_t command_cpu_us() const { return command_cpu_us_; }  // Of all processes, recorded or not; 0 if unknown.

 private:
  friend class EventReader;

  // The unread part of a frame.
  class Cursor {
   public:
    Cursor(const Trace& trace, std::string_view bytes) : trace_(&trace), rest_(bytes) {}
    bool empty() const { return rest_.empty(); }
    std::uint64_t Number();
    std::string_view Text();

   private:
    const Trace* trace_;
    std::string_view rest_;
  };

  Extent FindIndex();
  void ReadIndex(Extent extent);
  std::string ReadFrame(Extent extent) const;
  [[noreturn]] void Refuse(const std::string& why) const;

  File file_;
  std::uint64_t version_ = 0;
  std::vector<Process> processes_;
  std::size_t chosen_ = 0;
  std::uint64_t command_cpu_us_ = 0;
};

struct Event {
  EventKind kind = EventKind::kAllocate;  // Never kSwitchThread.
  std::uint32_t thread = 0;               // At most one more than any before it.
  std::uint32_t slot = 0;                 // Likewise. A free or a reallocation names a live block.
  std::uint64_t bytes = 0;                // Of the block that the event makes.
  std::uint64_t alignment = 0;            // Of kAllocateAligned.
};

// The chosen process's events in their order, in memory that follows its live set.
class EventReader {
 public:
  explicit EventReader(const Trace& trace) : trace_(trace), cursor_(trace, {}) {}

  // False after the last.
  bool Next(Event& event);

 private:
  bool NextChunk();
  std::uint32_t NewSlot();
  std::uint32_t LiveSlot(std::uint64_t step);

  const Trace& trace_;
  std::size_t next_chunk_ = 0;
  std::string chunk_;
  Trace::Cursor cursor_;
  SlotNumbers slots_;
  std::vector<std::uint8_t> live_;
  std::uint64_t events_ = 0;
  std::uint32_t threads_ = 0;
  std::uint32_t thread_ = 0;
  std::uint32_t last_slot_ = 0;
};

}  // namespace heaphammer::trace
