// Invents programs from what the probe has learnt.
#pragma once

#include "harness/check/clients/examiner.h"

namespace heaphammer::check {

class Generator {
 public:
  // The profile has at least one size. Some programs are made by running others, so making one can throw a Finding.
  Generator(Examiner& examiner, const Image& image, const Profile& profile, Random& random);

  Program ThreeByTwo();
  // Two or three threads with an operation or two each, small enough to enumerate.
  Program Tiny();
  // Two to four threads with a few operations each.
  Program Small();
  // The same in a region as large as `run` gives.
  Program InLargeRegion();
  // The threads start just where a long history first takes some path: a refill, a flush, running out.
  Program AtTheBrink(bool far);
  // One size, and the leak rule at the end.
  Program Draining();
  // One call at a time, with many sizes.
  Program Serial();
  // Some threads do a little while others do hundreds of operations; or, in a marathon, up to millions.
  Program Long();
  Program Marathon();
  // Threads 0 and 1 do the same, often enough to reach what happens only now and then.
  Program Rivals(bool far);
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

  // The index of an operation of the history, and how many of its repeats come first.
  using Brink = std::pair<std::size_t, std::uint32_t>;

  std::optional<Brink> FindBrink(const Program& program);
  // For a history of one allocating operation: how many blocks, if several, come before some slow path.
  std::optional<std::uint32_t> BlocksAtBrink(const Program& program);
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
  void AddAftermath(Program& program);
  Program WithLongThreads(std::uint32_t least, std::uint32_t most);

  Examiner& examiner_;
  const Profile& profile_;
  Random& random_;
  const bool has_region_;  // For a malloc, a program's region only guides its sizes and counts.
  std::vector<std::uint32_t> counts_;

  // Of the program being made.
  std::vector<std::uint64_t> palette_;  // The first is its main size.
  std::uint8_t threads_ = 0;
  std::uint16_t variant_ = 0;
};

}  // namespace heaphammer::check
