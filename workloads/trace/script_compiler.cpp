// Every wait that this file emits is for steps that come earlier in the trace's one order, so replayers cannot
// deadlock.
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
// Replayers take slots in runs, so that they share no cache line of the table and no card of a heap.
constexpr std::uint32_t kSlotRun = 128;
// A slot that another replayer emptied is reused only this much later, when the wait for that replayer is over long
// since.
constexpr std::size_t kCoolingSlots = 4096;
// An epoch ends when the replayers' live bytes have swung by this much in all: a share of the peak, or the least.
constexpr std::int64_t kLeastSwingBytes = kMiB;
constexpr std::int64_t kSwingsPerPeak = 16;

using Positions = std::array<std::uint64_t, kMostReplayers>;

// The moment after a step.
struct Moment {
  int replayer;
  std::uint64_t position;
};

struct LiveBlock {
  std::uint32_t slot = 0;
  std::uint32_t length = 0;  // 0 once it is freed.
  int slot_owner = 0;
  Moment made{};
};

struct Replayer {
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
  ScriptCompiler(const Trace& trace, const File& file) : trace_(trace), file_(file) {
    replayers_.reserve(kMostReplayers);
  }

  ScriptSummary Compile() {
    EventReader reader(trace_);
    for (Event event; reader.Next(event);) Take(event);
    FreeLeftovers();
    for (Replayer& replayer : replayers_) WritePage(replayer);
    summary_.replayers = static_cast<int>(replayers_.size());
    summary_.program_cpu_us = trace_.process().cpu_us;
    summary_.other_processes = trace_.processes().size() - 1;
    file_.Write(0, &summary_, sizeof summary_);
    return summary_;
  }

 private:
  struct Thread {
    Replayer* replayer;
    bool ended = false;  // It may still free a few blocks.
  };

  void Take(const Event& event) {
    if (event.thread == threads_.size()) threads_.push_back({&AssignReplayer()});
    Thread& thread = threads_[event.thread];
    Replayer& replayer = *thread.replayer;
    if (event.kind == EventKind::kEndThread) {
      if (!std::exchange(thread.ended, true)) --replayer.threads;
      return;
    }
    if (replayer.epoch != epoch_) EnterEpoch(replayer);
    if (event.slot == blocks_.size()) blocks_.emplace_back();
    LiveBlock& block = blocks_[event.slot];
    const std::int64_t former_length = block.length;
    if (event.kind == EventKind::kFree) {
      Free(replayer, block);
    } else if (event.kind == EventKind::kReallocate) {
      End(replayer, block);
      Make(replayer, block, StepKind::kReallocate, event);
    } else {
      block = {.slot = TakeSlot(replayer), .slot_owner = replayer.number};
      const bool zeroed = event.kind == EventKind::kAllocateZeroed;
      Make(replayer, block, zeroed ? StepKind::kAllocateZeroed : StepKind::kAllocate, event);
    }
    Grow(replayer, BytesOf(block.length) - BytesOf(former_length));
  }

  static std::int64_t BytesOf(std::int64_t length) {
    return length == 0 ? 0 : (length + 1) * std::int64_t{kBlockWordBytes};
  }

  // A thread takes over the replayer of one that has ended. Past the limit, threads share.
  Replayer& AssignReplayer() {
    auto replayer = std::ranges::min_element(replayers_, {}, &Replayer::threads);
    if (replayer == replayers_.end() || (replayer->threads > 0 && replayers_.size() < kMostReplayers)) {
      const int number = static_cast<int>(replayers_.size());
      replayer = replayers_.insert(replayers_.end(), {.number = number, .page_offset = ReservePage()});
      summary_.first_pages[number] = replayer->page_offset;
    }
    ++replayer->threads;
    return *replayer;
  }

  std::uint32_t TakeSlot(Replayer& replayer) {
    if (replayer.free_slots.empty() && replayer.cooling_slots.size() > kCoolingSlots) {
      const auto [slot, emptied] = replayer.cooling_slots.front();
      replayer.cooling_slots.pop_front();
      Await(replayer, emptied);
      return slot;
    }
    if (replayer.free_slots.empty()) {
      if (summary_.slots == 1U << Step::kSlotBits) Refuse("has more than 2^29 blocks live at once");
      summary_.slots += kSlotRun;
      for (std::uint32_t i = 1; i <= kSlotRun; ++i) replayer.free_slots.push_back(summary_.slots - i);
    }
    const std::uint32_t slot = replayer.free_slots.back();
    replayer.free_slots.pop_back();
    return slot;
  }

  void Make(Replayer& replayer, LiveBlock& block, StepKind kind, const Event& event) {
    // Every allocator aligns to a word, so this padding would hold an aligned block.
    const std::uint64_t bytes = event.bytes + (event.alignment > kMallocAlignment ? event.alignment - kWordBytes : 0);
    const std::uint64_t words = std::max<std::uint64_t>(AlignUp(bytes, kBlockWordBytes) / kBlockWordBytes, 2);
    if (words > std::numeric_limits<std::uint32_t>::max()) Refuse("has a block of 16 GiB or more");
    summary_.largest_block_bytes = std::max(summary_.largest_block_bytes, words * kBlockWordBytes);
    block.length = static_cast<std::uint32_t>(words - 1);
    block.made = Emit(replayer, {kind, block.slot, block.length});
    ++summary_.operations;
  }

  void End(Replayer& replayer, const LiveBlock& block) {
    Await(replayer, block.made);
    summary_.checksum += WorthOf(block.slot, block.length);
  }

  void Free(Replayer& replayer, LiveBlock& block) {
    End(replayer, block);
    const Moment emptied = Emit(replayer, {StepKind::kFree, block.slot, std::exchange(block.length, 0)});
    ++summary_.operations;
    if (block.slot_owner == replayer.number) {
      replayer.free_slots.push_back(block.slot);
    } else {
      replayers_[block.slot_owner].cooling_slots.push_back({block.slot, emptied});
    }
  }

  // They stay until every replayer has finished, as they did in the program.
  void FreeLeftovers() {
    const Positions ends = Now();
    std::vector<bool> waited(replayers_.size());
    for (LiveBlock& block : blocks_) {
      if (block.length == 0) continue;
      Replayer& replayer = replayers_[block.made.replayer];
      if (!waited[replayer.number]) AwaitAll(replayer, ends);
      waited[replayer.number] = true;
      Free(replayer, block);
    }
  }

  // Epochs keep the live set near the recorded one. Without them, a replayer that only allocates would run any distance
  // ahead of the replayer that frees.
  void Grow(Replayer& replayer, std::int64_t bytes) {
    live_bytes_ += bytes;
    summary_.peak_live_bytes = std::max<std::uint64_t>(summary_.peak_live_bytes, live_bytes_);
    swing_bytes_ -= replayer.most_growth_bytes - replayer.least_growth_bytes;
    replayer.growth_bytes += bytes;
    replayer.least_growth_bytes = std::min(replayer.least_growth_bytes, replayer.growth_bytes);
    replayer.most_growth_bytes = std::max(replayer.most_growth_bytes, replayer.growth_bytes);
    swing_bytes_ += replayer.most_growth_bytes - replayer.least_growth_bytes;
    const auto peak_bytes = static_cast<std::int64_t>(summary_.peak_live_bytes);
    if (swing_bytes_ < std::max(kLeastSwingBytes, peak_bytes / kSwingsPerPeak)) return;
    swing_bytes_ = 0;
    ++epoch_;
    former_epoch_start_ = std::exchange(epoch_start_, Now());
  }

  // A replayer may be one epoch ahead of another, and no more.
  void EnterEpoch(Replayer& replayer) {
    replayer.epoch = epoch_;
    replayer.growth_bytes = replayer.least_growth_bytes = replayer.most_growth_bytes = 0;
    AwaitAll(replayer, former_epoch_start_);
  }

  Positions Now() const {
    Positions positions{};
    for (const Replayer& replayer : replayers_) positions[replayer.number] = replayer.position;
    return positions;
  }

  void AwaitAll(Replayer& replayer, const Positions& positions) {
    for (const Replayer& other : replayers_) {
      if (&other != &replayer && positions[other.number] > replayer.awaited[other.number]) {
        EmitWait(replayer, {other.number, positions[other.number]});
      }
    }
  }

  void Await(Replayer& replayer, Moment moment) {
    if (moment.replayer == replayer.number || moment.position <= replayer.awaited[moment.replayer]) return;
    // The other replayer would not report before the end of its stride, so one wait may as well cover all of that.
    EmitWait(replayer,
             {moment.replayer, std::min(AlignUp(moment.position, kStrideSteps), replayers_[moment.replayer].position)});
  }

  void EmitWait(Replayer& replayer, Moment moment) {
    replayer.awaited[moment.replayer] = moment.position;
    Emit(replayer, Step::Wait(moment.replayer, moment.position));
    ++summary_.waits;
  }

  Moment Emit(Replayer& replayer, Step step) {
    if (replayer.page.count == replayer.page.steps.size()) {
      replayer.page.next = ReservePage();
      WritePage(replayer);
      replayer.page_offset = std::exchange(replayer.page.next, 0);
      replayer.page.count = 0;
    }
    replayer.page.steps[replayer.page.count++] = step;
    summary_.digest = (std::rotl(summary_.digest, 23) ^ std::bit_cast<std::uint64_t>(step)) * 0x9e3779b97f4a7c15;
    summary_.digest += replayer.number;
    return {replayer.number, ++replayer.position};
  }

  std::uint64_t ReservePage() { return std::exchange(end_, end_ + sizeof(ScriptPage)); }
  void WritePage(const Replayer& replayer) { file_.Write(replayer.page_offset, &replayer.page, sizeof replayer.page); }

  [[noreturn]] void Refuse(const char* why) const {
    throw std::invalid_argument(trace_.file().path().string() + " " + why + ", which is too much to replay");
  }

  const Trace& trace_;
  const File& file_;
  std::uint64_t end_ = sizeof(ScriptSummary);
  ScriptSummary summary_;
  std::vector<Thread> threads_;
  std::vector<Replayer> replayers_;  // Never moved.
  std::vector<LiveBlock> blocks_;    // By the trace's slots, which are not the script's.

  std::int64_t live_bytes_ = 0;
  std::int64_t swing_bytes_ = 0;
  std::uint64_t epoch_ = 0;
  Positions epoch_start_{};
  Positions former_epoch_start_{};
};

}  // namespace

ScriptSummary CompileScript(const Trace& trace, const File& file) { return ScriptCompiler(trace, file).Compile(); }

}  // namespace heaphammer::trace
