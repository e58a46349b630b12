#pragma once

#include <zstd.h>

#include <memory>
#include <string>
#include <vector>

#include "workloads/trace/file.h"
#include "workloads/trace/format.h"

namespace heaphammer::trace {

// Writes a trace to an empty file. The chunks of several processes may interleave.
class TraceWriter {
 public:
  explicit TraceWriter(const File& file);

  // Writes the index, without which the file does not open. Every ProcessWriter has finished. The time is that of the
  // whole command, with the processes that were not recorded, or 0 if it is not known.
  void Finish(std::uint64_t command_cpu_us = 0);

  // After Finish: in the order of their starts, without those that had no events.
  const std::vector<Process>& processes() const { return processes_; }

 private:
  friend class ProcessWriter;

  void Append(std::string_view bytes);
  Extent AppendFrame(std::string_view content);

  const File& file_;
  std::uint64_t end_ = 0;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string frame_;
  std::vector<Process> processes_;
};

// Takes one process's events in their order. Threads are numbered from 0, in the order of their first events.
class ProcessWriter {
 public:
  ProcessWriter(TraceWriter& trace, std::uint64_t pid);

  // These return the new block's slot. `alignment` is a power of two.
  std::uint32_t Allocate(std::uint32_t thread, std::uint64_t bytes);
  std::uint32_t AllocateZeroed(std::uint32_t thread, std::uint64_t bytes);
  std::uint32_t AllocateAligned(std::uint32_t thread, std::uint64_t bytes, std::uint64_t alignment);

  void Free(std::uint32_t thread, std::uint32_t slot);
  void Reallocate(std::uint32_t thread, std::uint32_t slot, std::uint64_t bytes);  // The block keeps its slot.
  void EndThread(std::uint32_t thread);

  void CountUnknownFree() { ++process_.unknown_frees; }
  void ExtendCommand(std::string_view text) { process_.command += text; }
  void SetCpuTime(std::uint64_t us) { process_.cpu_us = us; }
  void SetResidentLimit(std::uint64_t bytes) { process_.resident_limit_bytes = bytes; }

  void Finish();

 private:
  void Begin(std::uint32_t thread, EventKind kind, std::uint64_t value);
  std::uint64_t StepTo(std::uint32_t slot);
  void Flush();

  TraceWriter& trace_;
  std::size_t place_;
  Process process_;
  SlotNumbers slots_;
  std::string chunk_;
  std::uint32_t thread_ = 0;
  std::uint32_t last_slot_ = 0;
};

}  // namespace heaphammer::trace
