// Every wait that this file emits is for steps that come earlier in the trace's one order, so lanes cannot deadlock.
#include "workloads/trace/script_compiler.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "allocators/platform/range.h"

namespace heaphammer::trace {
namespace {

constexpr std::uint64_t kBlockWordBytes = sizeof(std::uint32_t);
constexpr std::uint64_t kMallocAlignment = 16;
// Lanes take slots in runs, so that they share no cache line of the table and no card of a heap.
constexpr std::uint32_t kSlotRun = 128;
// A slot that another lane emptied is reused only this much later, when the wait for that lane is over long since.
constexpr std::size_t kCoolingSlots = 4096;
// An epoch ends when the lanes' live bytes have swung by this much in all: a share of the peak, or the least.
constexpr std::int64_t kLeastSwingBytes = kMiB;
constexpr std::int64_t kSwingsPerPeak = 16;

using Positions = std::array<std::uint64_t, kMostLanes>;

// The moment after a step.
struct Moment {
  int lane;
  std::uint64_t position;
};

struct LiveBlock {
  std::uint32_t slot = 0;
  std::uint32_t length = 0;  // 0 once it is freed.
  int slot_owner = 0;
  Moment made{};
};

struct Lane {
  struct Cooling {
    std::uint32_t slot;
    Moment emptied;
  };

  int number = 0;
  int threads = 0;  // Recorded threads that are on it now.
  std::uint64_t position = 0;
  Positions awaited{};
  std::vector<std::uint32_t> free_slots{};
  std::deque<Cooling> cooling_slots{};

  std::uint64_t epoch = 0;
  std::int64_t growth_bytes = 0;  // This and its extremes are since the start of `epoch`.
  std::int64_t least_growth_bytes = 0;
  std::int64_t most_growth_bytes = 0;

  std::uint64_t page_offset = 0;
  ScriptPage page{};
};

class ScriptCompiler {
 public:
  ScriptCompiler(const Trace& trace, const File& file) : trace_(trace), file_(file) { lanes_.reserve(kMostLanes); }

  ScriptSummary Compile() {
    EventReader reader(trace_);
    for (Event event; reader.Next(event);) Take(event);
    FreeLeftovers();
    for (Lane& lane : lanes_) WritePage(lane);
    summary_.lanes = static_cast<int>(lanes_.size());
    summary_.program_cpu_us = trace_.process().cpu_us;
    summary_.other_processes = trace_.processes().size() - 1;
    file_.Write(0, &summary_, sizeof summary_);
    return summary_;
  }

 private:
  struct Thread {
    Lane* lane;
    bool ended = false;  // It may still free a few blocks.
  };

  void Take(const Event& event) {
    if (event.thread == threads_.size()) threads_.push_back({&AssignLane()});
    Thread& thread = threads_[event.thread];
    Lane& lane = *thread.lane;
    if (event.kind == EventKind::kEndThread) {
      if (!std::exchange(thread.ended, true)) --lane.threads;
      return;
    }
    if (lane.epoch != epoch_) EnterEpoch(lane);
    if (event.slot == blocks_.size()) blocks_.emplace_back();
    LiveBlock& block = blocks_[event.slot];
    const std::int64_t former_length = block.length;
    if (event.kind == EventKind::kFree) {
      Free(lane, block);
    } else if (event.kind == EventKind::kReallocate) {
      End(lane, block);
      Make(lane, block, StepKind::kReallocate, event);
    } else {
      block = {.slot = TakeSlot(lane), .slot_owner = lane.number};
      const bool zeroed = event.kind == EventKind::kAllocateZeroed;
      Make(lane, block, zeroed ? StepKind::kAllocateZeroed : StepKind::kAllocate, event);
    }
    Grow(lane, BytesOf(block.length) - BytesOf(former_length));
  }

  static std::int64_t BytesOf(std::int64_t length) {
    return length == 0 ? 0 : (length + 1) * std::int64_t{kBlockWordBytes};
  }

  // A thread takes over the lane of one that has ended. Past the limit, threads share.
  Lane& AssignLane() {
    auto lane = std::ranges::min_element(lanes_, {}, &Lane::threads);
    if (lane == lanes_.end() || (lane->threads > 0 && lanes_.size() < kMostLanes)) {
      const int number = static_cast<int>(lanes_.size());
      lane = lanes_.insert(lanes_.end(), {.number = number, .page_offset = ReservePage()});
      summary_.first_pages[number] = lane->page_offset;
    }
    ++lane->threads;
    return *lane;
  }

  std::uint32_t TakeSlot(Lane& lane) {
    if (lane.free_slots.empty() && lane.cooling_slots.size() > kCoolingSlots) {
      const auto [slot, emptied] = lane.cooling_slots.front();
      lane.cooling_slots.pop_front();
      Await(lane, emptied);
      return slot;
    }
    if (lane.free_slots.empty()) {
      if (summary_.slots == 1U << Step::kSlotBits) Refuse("has more than 2^29 blocks live at once");
      summary_.slots += kSlotRun;
      for (std::uint32_t i = 1; i <= kSlotRun; ++i) lane.free_slots.push_back(summary_.slots - i);
    }
    const std::uint32_t slot = lane.free_slots.back();
    lane.free_slots.pop_back();
    return slot;
  }

  void Make(Lane& lane, LiveBlock& block, StepKind kind, const Event& event) {
    // Every allocator aligns to a word, so this padding would hold an aligned block.
    const std::uint64_t bytes = event.bytes + (event.alignment > kMallocAlignment ? event.alignment - kWordBytes : 0);
    const std::uint64_t words = std::max<std::uint64_t>(AlignUp(bytes, kBlockWordBytes) / kBlockWordBytes, 2);
    if (words > std::numeric_limits<std::uint32_t>::max()) Refuse("has a block of 16 GiB or more");
    summary_.largest_block_bytes = std::max(summary_.largest_block_bytes, words * kBlockWordBytes);
    block.length = static_cast<std::uint32_t>(words - 1);
    block.made = Emit(lane, {kind, block.slot, block.length});
    ++summary_.operations;
  }

  void End(Lane& lane, const LiveBlock& block) {
    Await(lane, block.made);
    summary_.checksum += WorthOf(block.slot, block.length);
  }

  void Free(Lane& lane, LiveBlock& block) {
    End(lane, block);
    const Moment emptied = Emit(lane, {StepKind::kFree, block.slot, std::exchange(block.length, 0)});
    ++summary_.operations;
    if (block.slot_owner == lane.number) {
      lane.free_slots.push_back(block.slot);
    } else {
      lanes_[block.slot_owner].cooling_slots.push_back({block.slot, emptied});
    }
  }

  // They stay until every lane has finished, as they did in the program.
  void FreeLeftovers() {
    const Positions ends = Now();
    std::vector<bool> waited(lanes_.size());
    for (LiveBlock& block : blocks_) {
      if (block.length == 0) continue;
      Lane& lane = lanes_[block.made.lane];
      if (!waited[lane.number]) AwaitAll(lane, ends);
      waited[lane.number] = true;
      Free(lane, block);
    }
  }

  // Epochs keep the live set near the recorded one. Without them, a lane that only allocates would run any distance
  // ahead of the lane that frees.
  void Grow(Lane& lane, std::int64_t bytes) {
    live_bytes_ += bytes;
    summary_.peak_live_bytes = std::max<std::uint64_t>(summary_.peak_live_bytes, live_bytes_);
    swing_bytes_ -= lane.most_growth_bytes - lane.least_growth_bytes;
    lane.growth_bytes += bytes;
    lane.least_growth_bytes = std::min(lane.least_growth_bytes, lane.growth_bytes);
    lane.most_growth_bytes = std::max(lane.most_growth_bytes, lane.growth_bytes);
    swing_bytes_ += lane.most_growth_bytes - lane.least_growth_bytes;
    const auto peak_bytes = static_cast<std::int64_t>(summary_.peak_live_bytes);
    if (swing_bytes_ < std::max(kLeastSwingBytes, peak_bytes / kSwingsPerPeak)) return;
    swing_bytes_ = 0;
    ++epoch_;
    former_epoch_start_ = std::exchange(epoch_start_, Now());
  }

  // A lane may be one epoch ahead of another, and no more.
  void EnterEpoch(Lane& lane) {
    lane.epoch = epoch_;
    lane.growth_bytes = lane.least_growth_bytes = lane.most_growth_bytes = 0;
    AwaitAll(lane, former_epoch_start_);
  }

  Positions Now() const {
    Positions positions{};
    for (const Lane& lane : lanes_) positions[lane.number] = lane.position;
    return positions;
  }

  void AwaitAll(Lane& lane, const Positions& positions) {
    for (const Lane& other : lanes_) {
      if (&other != &lane && positions[other.number] > lane.awaited[other.number]) {
        EmitWait(lane, {other.number, positions[other.number]});
      }
    }
  }

  void Await(Lane& lane, Moment moment) {
    if (moment.lane == lane.number || moment.position <= lane.awaited[moment.lane]) return;
    // The other lane would not report before the end of its stride, so one wait may as well cover all of that.
    EmitWait(lane, {moment.lane, std::min(AlignUp(moment.position, kStrideSteps), lanes_[moment.lane].position)});
  }

  void EmitWait(Lane& lane, Moment moment) {
    lane.awaited[moment.lane] = moment.position;
    Emit(lane, Step::Wait(moment.lane, moment.position));
    ++summary_.waits;
  }

  Moment Emit(Lane& lane, Step step) {
    if (lane.page.count == lane.page.steps.size()) {
      lane.page.next = ReservePage();
      WritePage(lane);
      lane.page_offset = std::exchange(lane.page.next, 0);
      lane.page.count = 0;
    }
    lane.page.steps[lane.page.count++] = step;
    summary_.digest = (std::rotl(summary_.digest, 23) ^ std::bit_cast<std::uint64_t>(step)) * 0x9e3779b97f4a7c15;
    summary_.digest += lane.number;
    return {lane.number, ++lane.position};
  }

  std::uint64_t ReservePage() { return std::exchange(end_, end_ + sizeof(ScriptPage)); }
  void WritePage(const Lane& lane) { file_.Write(lane.page_offset, &lane.page, sizeof lane.page); }

  [[noreturn]] void Refuse(const char* why) const {
    throw std::invalid_argument(trace_.file().path().string() + " " + why + ", which is too much to replay");
  }

  const Trace& trace_;
  const File& file_;
  std::uint64_t end_ = sizeof(ScriptSummary);
  ScriptSummary summary_;
  std::vector<Thread> threads_;
  std::vector<Lane> lanes_;        // Never moved.
  std::vector<LiveBlock> blocks_;  // By the trace's slots, which are not the script's.

  std::int64_t live_bytes_ = 0;
  std::int64_t swing_bytes_ = 0;
  std::uint64_t epoch_ = 0;
  Positions epoch_start_{};
  Positions former_epoch_start_{};
};

}  // namespace

ScriptSummary CompileScript(const Trace& trace, const File& file) { return ScriptCompiler(trace, file).Compile(); }

}  // namespace heaphammer::trace
