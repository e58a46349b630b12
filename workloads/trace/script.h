// A trace worked out ahead of time, so that the timed replay neither decodes nor looks anything up.
//
// Each replaying thread, or replayer, gets a list of fixed-width steps. The lists lie in a nameless temporary file,
// which a replayer reads a page at a time. The layout is private to one build.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "workloads/trace/file.h"

namespace heaphammer::trace {

inline constexpr int kMostReplayers = 256;
// A replayer tells the others how far it is after this many steps, and whenever it stops.
inline constexpr std::size_t kStrideSteps = 256;

enum class StepKind : std::uint32_t { kAllocate, kFree, kAllocateZeroed, kReallocate, kWait };

// A block is an array of 32-bit words. With the array's own length word, it is as large as the recorded block.
struct Step {
  static constexpr int kSlotBits = 29;

  static Step Wait(int replayer, std::uint64_t position) {
    return Step{StepKind::kWait, static_cast<std::uint32_t>((position >> 32) * kMostReplayers + replayer),
                static_cast<std::uint32_t>(position)};
  }
  int awaited_replayer() const { return static_cast<int>(slot % kMostReplayers); }
  std::uint64_t awaited_position() const { return std::uint64_t{slot} / kMostReplayers << 32 | length; }

  StepKind kind : 3;
  std::uint32_t slot : kSlotBits;  // In the table of live blocks.
  std::uint32_t length;            // Of the block that is made or, for kFree, dropped.
};

// What a block's first and last words hold. No two live blocks have the same, and none has 0.
inline std::uint32_t StampOf(std::uint32_t slot) { return (slot + 1) * 0x9e3779b1U; }

// What a block adds to the checksum if it is intact when it ends. Never 0, so no two faults cancel.
inline std::uint64_t WorthOf(std::uint32_t slot, std::uint32_t length) { return std::uint64_t{StampOf(slot)} + length; }

struct ScriptPage {
  std::array<Step, 16 * kStrideSteps> steps;
  std::uint64_t count;  // Less than a full page only on a replayer's last.
  std::uint64_t next;   // The offset of the replayer's next page, or 0.
};

struct ScriptSummary {
  int replayers = 0;
  std::uint32_t slots = 0;
  std::uint64_t operations = 0;  // The events, and a closing free for each block that the program left.
  std::uint64_t waits = 0;
  std::uint64_t checksum = 0;
  std::uint64_t digest = 0;  // Of every step: traces that replay differently differ in it.
  std::uint64_t peak_live_bytes = 0;
  std::uint64_t largest_block_bytes = 0;
  std::uint64_t program_cpu_us = 0;   // Of the recorded process, or 0 if the trace does not say.
  std::uint64_t other_processes = 0;  // In the trace's file.
  std::array<std::uint64_t, kMostReplayers> first_pages{};
};

class Script {
 public:
  // The environment variable by which a child is given its parent's script, as a File::SharedPath.
  static constexpr const char* kVariable = "HEAPHAMMER_SCRIPT";

  // The script of the trace FILE or FILE@N, made on first use and kept until the process ends. It is made under
  // $TMPDIR, or else /var/tmp. Throws std::invalid_argument.
  static const Script& Of(const std::string& name);

  const File& file() const { return file_; }
  const ScriptSummary& summary() const { return summary_; }

 private:
  Script(const std::filesystem::path& path, int flags) : file_(path, flags) {}
  explicit Script(const File::Temporary& where) : file_(where) {}

  File file_;
  ScriptSummary summary_;
};

}  // namespace heaphammer::trace
