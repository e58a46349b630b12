#include "harness/check/clients/allocator_execution.h"

#include <fmt/core.h>

namespace heaphammer::check {
namespace {

// A bounded reserve must have filled up within this many calls, and must leave some of this many blocks.
constexpr std::uint64_t kCallsToSettle = 8192;
constexpr std::uint32_t kRoomyCapacity = 512;

}  // namespace

std::uint32_t AllocatorExecution::Drain(const Program& program) {
  Execution::Open(program);
  Begin();
  Execution::Conclude();
  return client.drained();
}

std::uint32_t AllocatorExecution::Capacity(std::uint64_t region_bytes, unsigned skew_pages, std::uint64_t bytes) {
  const std::tuple key(region_bytes, skew_pages, bytes);
  if (const auto known = capacities_.find(key); known != capacities_.end()) return known->second;
  const std::uint32_t drained = Drain({.region_bytes = region_bytes,
                                       .skew_pages = static_cast<std::uint8_t>(skew_pages),
                                       .ending = Program::Ending::kDrain,
                                       .drain_bytes = bytes});
  return capacities_[key] = drained == AllocatorClient::kUndrained ? 0 : drained;
}

void AllocatorExecution::Open(const Program& program) {
  const bool drains = program.ending == Program::Ending::kDrain && client.can_release();
  capacity_ = drains ? Capacity(program.region_bytes, program.skew_pages, program.drain_bytes) : 0;
  Execution::Open(program);
}

// The same operations in the order in which they began, one call at a time.
Program AllocatorExecution::WithoutOverlap(const Case& original) {
  Program serial = original.program;
  Execution::Open(original.program);
  Begin({}, /*follows=*/true);
  const AllocatorClient::Observation observation(client, [&](Op op) {
    op.count = 1;
    serial.before.push_back(op);
  });
  Follow(original.schedule);
  Execution::Conclude();
  serial.concurrent.clear();
  serial.after.clear();
  return serial;
}

bool AllocatorExecution::LossGrows(const Program& serial) {
  Program repeated = serial;
  const auto capacity = [&] { return Capacity(repeated.region_bytes, repeated.skew_pages, repeated.drain_bytes); };
  while (capacity() < kRoomyCapacity &&
         repeated.region_bytes < std::min(serial.region_bytes * 256, kMaxRegionBytes / 4)) {
    repeated.region_bytes *= 4;
  }
  std::vector<Op> round = serial.before;
  for (const Op::Kind kind : {Op::Kind::kRelease, Op::Kind::kExit}) {
    for (std::uint8_t thread = 0; thread < kClientThreads; ++thread) {
      round.push_back({kind, thread, 0, kind == Op::Kind::kRelease ? kUntilDone : 1, thread, Op::Pick::kOldest});
    }
  }
  std::uint64_t calls = 1;
  for (const Op& op : serial.before) calls += std::min(op.count, capacity());
  const auto drain_after_more = [&] {
    for (std::uint64_t index = 0; index < 4 + kCallsToSettle / calls; ++index) {
      repeated.before.insert(repeated.before.end(), round.begin(), round.end());
    }
    return Drain(repeated);
  };
  repeated.before.clear();
  const std::uint32_t settled = drain_after_more();
  const std::uint32_t later = drain_after_more();
  return later < settled || later < (capacity() + 7) / 8;
}

void AllocatorExecution::Conclude() {
  Execution::Conclude();
  const std::uint32_t drained = client.drained();
  const std::uint32_t capacity = capacity_;
  if (drained >= capacity) return;
  Finding leak =
      MakeFinding(Fault::kLeak, fmt::format("with every block released and every thread detached, {} blocks of {} "
                                            "bytes can be had, but a fresh allocator gives {}",
                                            drained, program().drain_bytes, capacity));
  leak.call = "allocate";
  if (!runs_controls) throw leak;

  EventLog log = std::exchange(event_log, {});
  const Program serial = WithoutOverlap(leak.witness);
  const bool needs_overlap = Drain(serial) >= capacity;
  const bool is_leak = needs_overlap ? !keeps_memory_back : LossGrows(serial);
  event_log = std::move(log);
  if (!is_leak) {
    keeps_memory_back = true;
    throw Abandoned();
  }
  leak.message += needs_overlap ? "; nothing is lost when the same calls do not overlap"
                                : "; no calls need overlap, and the loss grows as they are repeated";
  throw leak;
}

}  // namespace heaphammer::check
