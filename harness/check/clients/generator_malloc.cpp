// The part of Generator that only a malloc needs.
#include <algorithm>

#include "harness/check/clients/generator.h"

namespace heaphammer::check {
namespace {

// Larger blocks go through calloc and realloc only among the edge cases.
constexpr std::uint64_t kLargestVariedBytes = 2 * kMiB;

}  // namespace

// Gives an operation what only a malloc's interface and surroundings have.
void Generator::Vary(Op& op) {
  if (op.kind == kDetach) {
    op.kind = random_.Among({kExit, kExit, kLateExit, kWait, kWait, kRefusePages});
    if (op.kind == kWait) {
      op.wait_ms = static_cast<std::uint32_t>(random_.Scaled(16));
    } else if (op.kind == kRefusePages) {
      op.refusals = static_cast<std::uint8_t>(random_.Scaled(3));
    } else {
      op.bytes = PickBytes();
    }
    return;
  }
  if (op.kind == kRelease && random_.OneIn(8))
    op = {kReallocate, op.thread, std::min(PickBytes(), kLargestVariedBytes), 1, op.owner, op.pick};
  if (op.bytes > kWordBytes && random_.OneIn(4)) op.bytes -= random_.Below(kWordBytes);
  if (op.bytes <= kLargestVariedBytes && random_.OneIn(2))
    op.variant = random_.OneIn(2) ? variant_ : static_cast<std::uint16_t>(random_.Next());
}

Program Generator::Handover() {
  const Profile::Size size = PickSize();
  Program program = Start(size, /*one_size=*/!random_.OneIn(4));
  // Enough blocks to fill a page, a span or a cache, whichever the malloc has.
  const std::uint64_t volume = std::uint64_t{4096} << random_.Below(11);
  auto count = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(volume / size.bytes, 1, 2048) + random_.Below(3));
  const auto variant = [&] { return random_.OneIn(2) ? std::uint16_t{0} : static_cast<std::uint16_t>(random_.Next()); };
  const auto few = [&] { return static_cast<std::uint32_t>(random_.Scaled(2)); };
  const auto pick = [&] { return random_.Among({Op::Pick::kNewest, Op::Pick::kOldest, Op::Pick::kScattered}); };
  program.before = {{kAllocate, 0, size.bytes, count, 0, pick(), random_.OneIn(4) ? variant_ : std::uint16_t{0}}};
  if (const std::optional<std::uint32_t> full = random_.OneIn(3) ? std::nullopt : BlocksBeforeSlowPath(program)) {
    program.before.front().count = count = *full - random_.Among({0, 0, 1});
  }
  // The threads then take the last blocks, which is when a page changes hands or is given back.
  if (random_.OneIn(2)) {
    program.before.push_back(
        {kRelease, PickThread(), 0, static_cast<std::uint32_t>(Excess(count, random_.Scaled(3))), 0, pick()});
  }
  // In the plainest form, the owner takes the page's last blocks while the others free some and then want them back.
  const bool is_plain = random_.OneIn(2);
  if (is_plain) program.before.resize(1);
  if (!is_plain && random_.OneIn(3)) program.before.push_back({kExit, 0});
  for (std::uint8_t thread = 0; thread < threads_; ++thread) {
    if (thread != 0 && !random_.OneIn(4))
      program.before.push_back({kChurn, thread, random_.OneIn(4) ? PickBytes() : kWordBytes, 1, thread});
    if (is_plain) {
      const auto some = static_cast<std::uint32_t>(random_.OneIn(2) ? few() : random_.Between(1, std::min(count, 64U)));
      if (thread != 0) program.concurrent.push_back({kRelease, thread, 0, some, 0, Op::Pick::kOldest});
      program.concurrent.push_back(
          {kAllocate, thread, size.bytes, few(), 0, pick(), thread == 0 ? variant_ : variant()});
      continue;
    }
    for (std::uint64_t ops = random_.Between(1, 3); ops > 0; --ops) {
      const Op release = {kRelease, thread, 0, random_.OneIn(16) ? count : few(), 0, pick()};
      const Op allocate = {kAllocate, thread, size.bytes, random_.OneIn(16) ? count : few(), 0, pick(), variant()};
      program.concurrent.push_back(
          random_.Among({release, release, release, allocate, allocate, Op{kExit, thread}, MakeOp(thread)}));
    }
  }
  // Damage shows when the blocks are freed, and when as many are handed out again.
  for (std::uint8_t thread = 0; thread < threads_; ++thread) program.after.push_back({kRelease, thread, 0, 4, thread});
  program.after.push_back({kFill, 0, size.bytes, random_.OneIn(2) ? std::min(2 * count, 64U) + 4 : 4});
  program.ending = Program::Ending::kNothing;
  return program;
}

std::optional<std::uint32_t> Generator::BlocksBeforeSlowPath(const Program& program) {
  const std::optional<SlowPath> slow_path = FindSlowPath(program);
  return slow_path && slow_path->second > 1 ? std::optional(slow_path->second) : std::nullopt;
}

Program Generator::Emptying() {
  const Profile::Size size = PickSize();
  Program program = Start(size, /*one_size=*/true);
  program.ending = Program::Ending::kNothing;
  program.before = {
      {kAllocate, 0, size.bytes, static_cast<std::uint32_t>(std::clamp<std::uint64_t>(kMiB / size.bytes, 8, 1024))}};
  const std::uint32_t count = BlocksBeforeSlowPath(program).value_or(4);
  // One block more retires the page, and the threads free one of its last blocks each.
  program.before.front().count = count + 1;
  program.before.push_back({kRelease, 0, 0, static_cast<std::uint32_t>(Excess(count, threads_)), 0, Op::Pick::kOldest});
  for (std::uint8_t thread = 0; thread < threads_; ++thread) {
    if (thread != 0) program.before.push_back({kChurn, thread, kWordBytes, 1, thread});
    program.concurrent.push_back({kRelease, thread, 0, 1, 0, Op::Pick::kOldest});
  }
  // The owner then uses the page again.
  const auto again = static_cast<std::uint32_t>(std::min(count, 64U) + random_.Below(3));
  program.concurrent.push_back({kAllocate, 0, size.bytes, again});
  program.after = {{kFill, 0, size.bytes, 2 * again + 2}};
  return program;
}

Program Generator::Storm() {
  Program program = Start(PickSize(), /*one_size=*/true);
  threads_ = random_.Among<std::uint8_t>({3, 4, 4});
  const std::uint64_t bytes = sizes_.front();
  // Threads that were alive together and have ended leave several heaps for the next ones to take over.
  const auto gone = static_cast<std::uint8_t>(random_.Between(0, kClientThreads));
  for (const Op::Kind kind : {kAllocate, kExit}) {
    for (std::uint8_t thread = 0; thread < gone; ++thread)
      program.before.push_back({kind, thread, kind == kExit ? 0 : bytes});
  }
  for (std::uint8_t thread = 0; thread < threads_; ++thread) {
    for (std::uint64_t lives = random_.Among({0, 0, 1, 1, 2}); lives > 0; --lives) {
      program.concurrent.push_back({random_.OneIn(8) ? kLateExit : kExit, thread, bytes});
    }
    program.concurrent.push_back({random_.OneIn(3) ? kChurn : kAllocate, thread, bytes,
                                  static_cast<std::uint32_t>(random_.Between(1, 2)), PickThread()});
    program.after.push_back({kAllocate, thread, bytes, 2});
  }
  program.ending = Program::Ending::kNothing;
  return program;
}

Program Generator::ColdStart() {
  Program program = Start();
  program.starts_cold = true;
  for (std::uint8_t thread = 0; thread < threads_; ++thread)
    program.concurrent.push_back({kChurn, thread, PickBytes(), 1, thread});
  return program;
}

Program Generator::Forking() {
  Program program = random_.OneIn(2) ? Small() : Handover();
  std::vector<Op>& ops = program.concurrent;
  const std::uint8_t thread = PickThread();
  ops.insert(random_.OneIn(2) ? ops.begin() : ops.end(), Op{random_.OneIn(4) ? kForkAsParent : kFork, thread});
  // The child needs what the other threads were using.
  for (const Op& op : std::vector(ops)) {
    if (op.kind <= kChurn)
      ops.push_back({op.kind, thread, op.bytes, std::min(op.count, 300U), op.owner, op.pick, op.variant});
  }
  for (const std::uint64_t bytes : sizes_) ops.push_back({kChurn, thread, bytes, 1, thread});
  return program;
}

Program Generator::Steady() {
  const Profile::Size size = random_.OneIn(2) ? random_.Among(profile_.edges) : random_.Among(profile_.sizes);
  Program program = Start(size, /*one_size=*/true);
  program.ending = Program::Ending::kRepeat;
  const auto count = static_cast<std::uint32_t>(random_.Scaled(3));
  const std::uint8_t consumer = random_.OneIn(4) ? 0 : 1;
  program.after = {
      {kAllocate, 0, size.bytes, count, 0, Op::Pick::kOldest, random_.OneIn(3) ? variant_ : std::uint16_t{0}},
      {.kind = kWait, .wait_ms = 1},
      {kRelease, consumer, 0, count, 0, Op::Pick::kOldest}};
  if (random_.OneIn(3)) program.after.insert(program.after.begin() + 1 + 2 * random_.OneIn(2), Op{kExit, 0});
  if (random_.OneIn(4))
    program.after.push_back(random_.OneIn(2) ? Op{kExit, consumer} : Op{kLateExit, consumer, size.bytes});
  // That exit allocates once more, and leaves the block behind.
  if (program.after.back().kind == kLateExit) program.after.push_back({kRelease, 2, 0, 1, consumer});
  return program;
}

}  // namespace heaphammer::check
