#include "harness/check/search/strategies.h"

#include <algorithm>
#include <bit>

namespace heaphammer::check {
namespace {

constexpr std::size_t kMostStepsToWord = 64;

void TakeRandomLegs(Examiner& examiner, Random& random, std::uint64_t legs, std::uint64_t longest) {
  for (; legs > 0; --legs) {
    const unsigned ready = examiner.AwaitReady();
    if (ready == 0) return;
    // A thread with no company has nothing to be preempted by.
    [[clang::always_inline]] examiner.Advance(
        {random.BitOf(ready), examiner.Unfinished() == (ready & -ready) ? Leg::kEndless : random.Between(1, longest)});
  }
}

// Choosing among sites, not steps, and leaning to those that few programs reach, finds the paths that are rarely taken.
Leg LegToSomewhere(const Examiner& examiner, Random& random, std::uint8_t thread) {
  if (examiner.sites().empty() || random.OneIn(3)) return {thread, random.Scaled(5)};
  Site site = random.Among(examiner.sites());
  for (std::uint64_t more = random.Below(4); more > 0; --more) {
    if (const Site other = random.Among(examiner.sites()); machine.visits[other] < machine.visits[site]) site = other;
  }
  return {thread, random.OneIn(3) ? random.Scaled(4) : 1, site};
}

bool IsReady(const Examiner& examiner, unsigned thread) { return (examiner.Ready() >> thread & 1) != 0; }

// Stops a thread just before it goes back to a word that it has used, as a CAS does after a load. Returns false if
// there was no such place, or chance passed over them all.
bool StopBeforeReturnToWord(Examiner& examiner, Random& random, std::uint8_t thread) {
  const Fiber& fiber = machine.fibers[thread];
  for (std::vector<Address> used; IsReady(examiner, thread) && used.size() < kMostStepsToWord;) {
    if (fiber.target_bytes != 0 && std::ranges::count(used, fiber.target) > 0 && !random.OneIn(4)) return true;
    used.push_back(fiber.target);
    examiner.Advance({thread, 1});
  }
  return false;
}

// A thread that is made to lose the same race again and again.
struct Starved {
  // Takes it once round its loop. Returns false, and leaves it where it is, if it has turned on to another path.
  bool Retry(Examiner& examiner, bool is_learning) {
    for (std::size_t steps = 0; steps < kMostStepsToWord && IsReady(examiner, thread); ++steps) {
      examiner.Advance({thread, 1});
      const Site now = machine.fibers[thread].site;
      if (now == site) return true;
      if (std::ranges::count(loop, now) > 0) continue;
      if (!is_learning || now == kCallSite) return false;
      loop.push_back(now);
    }
    return false;
  }

  std::uint8_t thread;
  Site site;
  std::vector<Site> loop{};
};

// A choice in the tree of schedules: which thread runs next, and for how long.
struct Choice {
  unsigned untried;  // Other threads that could have run.
  std::uint8_t thread;
  std::uint64_t steps;      // Leg::kEndless: until it finishes, blocks or waits.
  std::uint64_t taken = 0;  // The steps that it took.
  unsigned preemptions_before;
};

// Moves to the next branch. Returns false when there is none.
bool Backtrack(std::vector<Choice>& path, unsigned preemptions) {
  for (; !path.empty(); path.pop_back()) {
    Choice& choice = path.back();
    if (choice.preemptions_before < preemptions && choice.taken > 1) {
      choice.steps = choice.taken - 1;
      return true;
    }
    if (choice.untried != 0) {
      choice.thread = static_cast<std::uint8_t>(std::countr_zero(choice.untried));
      choice.untried &= choice.untried - 1;
      choice.steps = Leg::kEndless;
      return true;
    }
  }
  return false;
}

// Follows the path, and extends it to the end of the execution.
void RunPath(Examiner& examiner, std::vector<Choice>& path) {
  examiner.Begin();
  unsigned preemptions = 0;
  unsigned preempted = 0;
  for (std::size_t depth = 0; unsigned ready = examiner.AwaitReady(); ++depth) {
    if (ready != preempted) ready &= ~preempted;
    if (depth == path.size()) {
      path.push_back(
          {ready & (ready - 1), static_cast<std::uint8_t>(std::countr_zero(ready)), Leg::kEndless, 0, preemptions});
    }
    Choice& choice = path[depth];
    if ((ready >> choice.thread & 1) == 0) break;
    const bool has_company = examiner.Unfinished() != 1U << choice.thread;
    const std::uint64_t first_step = machine.steps;
    examiner.Advance({choice.thread, choice.steps});
    choice.taken = has_company ? std::min(machine.steps - first_step, choice.steps) : 0;
    preempted = choice.steps != Leg::kEndless ? 1U << choice.thread : 0;
    if (preempted != 0) ++preemptions;
  }
  examiner.Conclude();
}

}  // namespace

void RunRandomly(Examiner& examiner, Random& random) {
  examiner.Begin();
  const std::uint64_t longest = random.OneIn(2) ? 2 << random.Below(3) : 2 + examiner.length() / random.Between(2, 16);
  TakeRandomLegs(examiner, random, 400, longest);
  examiner.Conclude();
}

void RunByPriority(Examiner& examiner, Random& random) {
  std::array<std::uint8_t, kMaxThreads> order = {0, 1, 2, 3};
  for (unsigned index = 1; index < kMaxThreads; ++index) std::swap(order[index], order[random.Below(index + 1)]);
  std::array<std::uint64_t, 5> changes{};
  const auto end = changes.begin() + static_cast<std::ptrdiff_t>(random.Between(1, changes.size()));
  std::generate(changes.begin(), end, [&] { return machine.steps + random.Between(1, examiner.length() + 1); });
  std::sort(changes.begin(), end);

  examiner.Begin();
  for (auto change = changes.begin(); const unsigned ready = examiner.AwaitReady();) {
    const auto first = std::ranges::find_if(order, [&](unsigned thread) { return (ready >> thread & 1) != 0; });
    examiner.Advance(
        {*first, change == end ? Leg::kEndless : std::max<std::uint64_t>(Excess(*change, machine.steps), 1)});
    if (change == end || machine.steps < *change) continue;
    ++change;
    std::rotate(first, first + 1, order.end());
  }
  examiner.Conclude();
}

void RunWithStall(Examiner& examiner, Random& random) {
  examiner.Begin();
  if (random.OneIn(3)) TakeRandomLegs(examiner, random, random.Between(1, 3), 1 + examiner.length() / 4);

  unsigned asleep = 0;
  std::uint8_t sleeper = 0;
  for (int count = random.OneIn(4) ? 2 : 1; count > 0 && (examiner.Ready() & ~asleep) != 0; --count) {
    sleeper = random.BitOf(examiner.Ready() & ~asleep);
    examiner.Advance(LegToSomewhere(examiner, random, sleeper));
    if (random.OneIn(4) && IsReady(examiner, sleeper)) examiner.Advance({sleeper, 1});
    asleep |= 1U << sleeper;
  }

  const Fiber& fiber = machine.fibers[sleeper];
  const bool watches = fiber.state == Fiber::State::kRunnable && fiber.target_bytes != 0 && !random.OneIn(3);
  if (watches) machine.Watch(fiber.target, fiber.target_bytes);
  std::uint64_t returns = random.Scaled(3);
  for (std::uint64_t legs = random.Between(1, 6); legs > 0 && (examiner.Ready() & ~asleep) != 0; --legs) {
    const std::uint8_t thread = random.BitOf(examiner.Ready() & ~asleep);
    const Leg leg = legs == 1 && (watches || random.OneIn(2)) ? Leg{thread}
                    : random.OneIn(4)                         ? LegToSomewhere(examiner, random, thread)
                                                              : Leg{thread, random.Scaled(4), kCallSite};
    if (examiner.Advance(leg) != Stop::kWatched) continue;
    if (--returns == 0) break;
    ++legs;
  }
  machine.Watch(0, 0);

  if (IsReady(examiner, sleeper)) {
    examiner.Advance(random.OneIn(2) ? Leg{sleeper, 1, kCallSite} : Leg{sleeper, random.Scaled(3)});
  }
  TakeRandomLegs(examiner, random, random.Below(5), 8);
  examiner.Conclude();
}

void RunUntilWordReturns(Examiner& examiner, Random& random) {
  examiner.Begin();
  if (!StopBeforeReturnToWord(examiner, random, 0)) return;
  machine.Watch(machine.fibers[0].target, machine.fibers[0].target_bytes);
  for (std::uint64_t returns = random.Scaled(1); returns > 0 && IsReady(examiner, 1); --returns) examiner.Advance({1});
  examiner.Conclude();
}

void RunStarving(Examiner& examiner, Random& random) {
  examiner.Begin();
  std::vector<Starved> victims;
  for (std::uint8_t thread = 1; thread < kMaxThreads; ++thread) {
    if (StopBeforeReturnToWord(examiner, random, thread)) victims.push_back({thread, machine.fibers[thread].site});
  }
  const std::uint64_t calls = random.Scaled(1);
  for (unsigned round = 0; !victims.empty() && IsReady(examiner, 0); ++round) {
    examiner.Advance({0, calls, kCallSite});
    std::erase_if(victims, [&](Starved& victim) { return !victim.Retry(examiner, /*is_learning=*/round < 2); });
  }
  TakeRandomLegs(examiner, random, 16, 2 << random.Below(3));
  examiner.Conclude();
}

void RunPeriodically(Examiner& examiner, Random& random) {
  examiner.Begin();
  TakeRandomLegs(examiner, random, random.Below(4), random.Scaled(4));
  const unsigned ready = examiner.Ready();
  if (std::popcount(ready) < 2 || examiner.sites().empty() || random.OneIn(8)) {
    TakeRandomLegs(examiner, random, 400, 4);  // Finds the sites, those of retries among them.
    return examiner.Conclude();
  }
  std::vector<Leg> cycle(random.Among<std::size_t>({2, 2, 2, 3, 4, 4}));
  const bool in_step = random.OneIn(2);  // Threads that run the same loop usually defeat each other at the same place.
  for (std::size_t index = 0; index < cycle.size(); ++index) {
    const std::uint8_t thread = random.BitOf(index == 0 ? ready : ready & ~(1U << cycle[index - 1].thread));
    cycle[index] = random.OneIn(4)
                       ? Leg{thread, random.Scaled(3)}
                       : Leg{thread, random.OneIn(4) ? random.Between(2, 4) : 1, random.Among(examiner.sites())};
    if (in_step && index % 2 == 1) cycle[index] = {thread, cycle[index - 1].count, cycle[index - 1].site};
  }
  try {
    examiner.TestCycle(cycle);
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): a call returned, and the program is still open.
  }
}

void RunSomehow(Examiner& examiner, Random& random) {
  random.Among({RunRandomly, RunByPriority, RunWithStall})(examiner, random);
}

bool RunExhaustively(Examiner& examiner, unsigned preemptions, const std::function<bool()>& may_go_on) {
  struct Repeatable {
    ~Repeatable() { examiner.is_repeatable = false; }
    Examiner& examiner;
  } const repeatable = {examiner};
  examiner.is_repeatable = true;

  std::vector<Choice> path;
  while (may_go_on()) {
    const std::uint64_t lessons = examiner.lessons();
    RunPath(examiner, path);
    if (examiner.lessons() != lessons) {
      path.clear();  // The tree has changed its shape.
    } else if (!Backtrack(path, preemptions)) {
      return true;
    }
  }
  return false;
}

}  // namespace heaphammer::check
