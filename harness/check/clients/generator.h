// Generates client programs from what the probe has learnt. Each public method makes one family of them.
#pragma once

#include "harness/check/clients/allocator_execution.h"

namespace heaphammer::check {

class Generator {
 public:
  // The profile has at least one size. Some programs are made by running others, so making one can throw a Finding.
  Generator(AllocatorExecution& execution, const Image& image, const Profile& profile, Random& random);

  Program ThreeByTwo();
  // Two or three threads with an operation or two each, small enough to enumerate.
  Program Tiny();
  // Two to four threads with a few operations each.
  Program Small();
  // The same in a region as large as `run` gives.
  Program InLargeRegion();
  // The threads start just where a long history first takes some path: a refill, a flush, running out.
  Program BeforeSlowPath(bool far);
  // One size, and the leak rule at the end.
  Program Draining();
  // One call at a time, with many sizes.
  Program Serial();
  // Some threads do a little while others do hundreds of operations, or in VeryLong up to millions.
  Program Long();
  Program VeryLong();
  // Threads 0 and 1 make the same long run of calls, which takes both through the paths that are seldom taken.
  Program Symmetric(bool far);
  // Thread 0 makes many calls, and each of the others one or two.
  Program Starving();
  Program Mutate(Program program);

  // These six are for mallocs. One thread's blocks are freed by others, near the point where its page is full.
  Program Handover();
  // The owner and others free the last blocks of a page together.
  Program Emptying();
  // Threads start and end all the time.
  Program Storm();
  // The very first calls overlap.
  Program ColdStart();
  // A thread forks, and the child allocates.
  Program Forking();
  // A producer and a consumer keep a steady live set, round after round.
  Program Steady();

  // For tags that wrap: a history that leaves some blocks free, and then, as often as wanted, concurrent operations in
  // which thread 0 makes one call while thread 1 shuffles those blocks and makes over `calls` more.
  Program BeforeWrapping();
  std::vector<Op> Wrapping(std::uint32_t calls);

 private:
  using enum Op::Kind;

  // Where a history first enters some path: the index of the operation, and how many of its repeats come before.
  using SlowPath = std::pair<std::size_t, std::uint32_t>;

  std::optional<SlowPath> FindSlowPath(const Program& program);
  // For a history of one allocating operation: how many blocks, if several, come before some slow path.
  std::optional<std::uint32_t> BlocksBeforeSlowPath(const Program& program);
  Program Start(Profile::Size size, bool one_size);
  Program Start();
  Program StartWithRoomFor(std::uint32_t blocks);
  std::uint32_t FarthestCount();
  Profile::Size PickSize();
  std::uint64_t PickBytes();
  std::uint32_t PickCount(std::uint32_t least, std::uint32_t most);
  std::uint8_t PickThread();

  void Vary(Op& op);
  Op MakeOp(std::uint8_t thread);
  Op MakeLongOp(std::uint8_t thread, std::uint32_t count);
  void AddHistory(Program& program);
  void AddThreads(Program& program, std::uint64_t most_ops);
  void AddClosingCalls(Program& program);
  Program WithLongThreads(std::uint32_t least, std::uint32_t most);

  AllocatorExecution& execution_;
  const Profile& profile_;
  Random& random_;
  const bool has_region_;  // For a malloc, a program's region only guides its sizes and counts.
  std::vector<std::uint32_t> counts_;

  // These describe the program that is being made.
  std::vector<std::uint64_t> sizes_;  // The sizes that it asks for. The first is the commonest.
  std::uint8_t threads_ = 0;
  std::uint16_t variant_ = 0;
};

}  // namespace heaphammer::check
