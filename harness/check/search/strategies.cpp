#include "harness/check/search/strategies.h"

#include <algorithm>
#include <bit>

namespace heaphammer::check {
namespace {

constexpr std::size_t kMostStepsToWord = 64;

void TakeRandomSegments(Execution& execution, Random& random, std::uint64_t segments, std::uint64_t longest) {
  for (; segments > 0; --segments) {
    const ThreadSet ready = execution.AwaitReady();
    if (ready == 0) return;
    // A thread with no company has nothing to be preempted by.
    execution.Advance({random.BitOf(ready),
                       scheduler.unfinished() == (ready & -ready) ? Segment::kEndless : random.Between(1, longest)});
  }
}

// Choosing among sites, not steps, and leaning to those that few programs reach, finds the paths that are rarely taken.
Segment SegmentToSomewhere(const Execution& execution, Random& random, std::uint8_t thread) {
  if (execution.sites().empty() || random.OneIn(3)) return {thread, random.Scaled(5)};
  Site site = random.Among(execution.sites());
  for (std::uint64_t more = random.Below(4); more > 0; --more) {
    if (const Site other = random.Among(execution.sites()); site_coverage.visits(other) < site_coverage.visits(site))
      site = other;
  }
  return {thread, random.OneIn(3) ? random.Scaled(4) : 1, site};
}

bool IsReady(const Execution& execution, unsigned thread) { return (execution.Ready() >> thread & 1) != 0; }

// Stops a thread just before it goes back to a word that it has used, as a CAS does after a load. Returns false if
// there was no such place, or chance passed over them all.
bool StopBeforeReturnToWord(Execution& execution, Random& random, std::uint8_t thread) {
  const Fiber& fiber = scheduler.fiber(thread);
  for (std::vector<Address> used; IsReady(execution, thread) && used.size() < kMostStepsToWord;) {
    if (fiber.target_bytes != 0 && std::ranges::count(used, fiber.target) > 0 && !random.OneIn(4)) return true;
    used.push_back(fiber.target);
    execution.Advance({thread, 1});
  }
  return false;
}

// A thread that is made to lose the same race again and again.
struct Starved {
  // Takes it once round its loop. Returns false, and leaves it where it is, if it has turned on to another path.
  bool Retry(Execution& execution, bool is_learning) {
    for (std::size_t steps = 0; steps < kMostStepsToWord && IsReady(execution, thread); ++steps) {
      execution.Advance({thread, 1});
      const Site now = scheduler.fiber(thread).site;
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

}  // namespace

void RunRandomly(Execution& execution, Random& random) {
  const std::uint64_t longest = random.OneIn(2) ? 2 << random.Below(3) : 2 + execution.length() / random.Between(2, 16);
  TakeRandomSegments(execution, random, 400, longest);
  execution.Conclude();
}

void RunByPriority(Execution& execution, Random& random) {
  std::array<std::uint8_t, kThreads> order{};
  for (std::uint8_t thread = 0; thread < kThreads; ++thread) {
    order[thread] = thread;
    std::swap(order[thread], order[random.Below(thread + 1)]);
  }
  std::array<std::uint64_t, 5> changes{};
  const auto end = changes.begin() + static_cast<std::ptrdiff_t>(random.Between(1, changes.size()));
  std::generate(changes.begin(), end, [&] { return scheduler.steps() + random.Between(1, execution.length() + 1); });
  std::sort(changes.begin(), end);

  for (auto change = changes.begin(); const ThreadSet ready = execution.AwaitReady();) {
    const auto first = std::ranges::find_if(order, [&](unsigned thread) { return (ready >> thread & 1) != 0; });
    execution.Advance(
        {*first, change == end ? Segment::kEndless : std::max<std::uint64_t>(Excess(*change, scheduler.steps()), 1)});
    if (change == end || scheduler.steps() < *change) continue;
    ++change;
    std::rotate(first, first + 1, order.end());
  }
  execution.Conclude();
}

void RunWithStall(Execution& execution, Random& random) {
  if (random.OneIn(3)) TakeRandomSegments(execution, random, random.Between(1, 3), 1 + execution.length() / 4);

  ThreadSet asleep = 0;
  std::uint8_t sleeper = 0;
  for (int count = random.OneIn(4) ? 2 : 1; count > 0 && (execution.Ready() & ~asleep) != 0; --count) {
    sleeper = random.BitOf(execution.Ready() & ~asleep);
    execution.Advance(SegmentToSomewhere(execution, random, sleeper));
    if (random.OneIn(4) && IsReady(execution, sleeper)) execution.Advance({sleeper, 1});
    asleep |= 1U << sleeper;
  }

  const Fiber& fiber = scheduler.fiber(sleeper);
  const bool watches = IsReady(execution, sleeper) && fiber.target_bytes != 0 && !random.OneIn(3);
  if (watches) machine.Watch(fiber.target, fiber.target_bytes);
  std::uint64_t returns = random.Scaled(3);
  for (std::uint64_t segments = random.Between(1, 6); segments > 0 && (execution.Ready() & ~asleep) != 0; --segments) {
    const std::uint8_t thread = random.BitOf(execution.Ready() & ~asleep);
    const Segment segment = segments == 1 && (watches || random.OneIn(2)) ? Segment{thread}
                            : random.OneIn(4) ? SegmentToSomewhere(execution, random, thread)
                                              : Segment{thread, random.Scaled(4), kCallSite};
    if (execution.Advance(segment) != Stop::kWatched) continue;
    if (--returns == 0) break;
    ++segments;
  }
  machine.Watch(0, 0);

  if (IsReady(execution, sleeper)) {
    execution.Advance(random.OneIn(2) ? Segment{sleeper, 1, kCallSite} : Segment{sleeper, random.Scaled(3)});
  }
  TakeRandomSegments(execution, random, random.Below(5), 8);
  execution.Conclude();
}

void RunUntilWordReturns(Execution& execution, Random& random) {
  if (!StopBeforeReturnToWord(execution, random, 0)) return;
  machine.Watch(scheduler.fiber(0).target, scheduler.fiber(0).target_bytes);
  for (std::uint64_t returns = random.Scaled(1); returns > 0 && IsReady(execution, 1); --returns)
    execution.Advance({1});
  execution.Conclude();
}

void RunStarving(Execution& execution, Random& random) {
  std::vector<Starved> victims;
  for (std::uint8_t thread = 1; thread < kClientThreads; ++thread) {
    if (StopBeforeReturnToWord(execution, random, thread)) victims.push_back({thread, scheduler.fiber(thread).site});
  }
  const std::uint64_t calls = random.Scaled(1);
  for (unsigned round = 0; !victims.empty() && IsReady(execution, 0); ++round) {
    execution.Advance({0, calls, kCallSite});
    std::erase_if(victims, [&](Starved& victim) { return !victim.Retry(execution, /*is_learning=*/round < 2); });
  }
  TakeRandomSegments(execution, random, 16, 2 << random.Below(3));
  execution.Conclude();
}

void RunPeriodically(Execution& execution, Random& random) {
  TakeRandomSegments(execution, random, random.Below(4), random.Scaled(4));
  const ThreadSet ready = execution.Ready();
  if (std::popcount(ready) < 2 || execution.sites().empty() || random.OneIn(8)) {
    TakeRandomSegments(execution, random, 400, 4);  // Finds the sites, those of retries among them.
    return execution.Conclude();
  }
  std::vector<Segment> cycle(random.Among<std::size_t>({2, 2, 2, 3, 4, 4}));
  const bool in_step = random.OneIn(2);  // Threads that run the same loop usually defeat each other at the same place.
  for (std::size_t index = 0; index < cycle.size(); ++index) {
    const std::uint8_t thread = random.BitOf(index == 0 ? ready : ready & ~(1U << cycle[index - 1].thread));
    cycle[index] = random.OneIn(4)
                       ? Segment{thread, random.Scaled(3)}
                       : Segment{thread, random.OneIn(4) ? random.Between(2, 4) : 1, random.Among(execution.sites())};
    if (in_step && index % 2 == 1) cycle[index] = {thread, cycle[index - 1].count, cycle[index - 1].site};
  }
  try {
    execution.TestCycle(cycle);
  } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): a call returned, and the program is still open.
  }
}

void RunAnyStrategy(Execution& execution, Random& random) {
  random.Among({RunRandomly, RunByPriority, RunWithStall})(execution, random);
}

Bias DrawBias(Random& random) {
  const std::uint64_t bits = random.Next();
  constexpr std::array<unsigned, 8> kMost = {1, 1, 1, 1, 2, 2, 3, 4};
  Bias bias = {
      .choices = kAllChoices, .max_choices = kMost[bits % 8], .reorders_seq_cst = (bits >> 3) % 16 == 0, .seed = bits};
  if (chooser.opportunities().empty() || (bits >> 7) % 4 == 0) {
    bias.odds = 1U << (bits >> 9) % 4;
    bias.max_choices = std::min(bias.max_choices, 3U);
    if ((bits >> 11) % 2 == 0) bias.choices = kReorderings;
  } else {
    const Chooser::Opportunity opportunity = random.Among(chooser.opportunities());
    bias.choices = opportunity.choices;
    bias.site = opportunity.site;
    bias.odds = (bits >> 9) % 2 == 0 ? 1 : 2U << (bits >> 10) % 2;
    // Now and then a word stays stale, or a CAS keeps failing, through a whole bounded loop.
    if ((bits >> 12) % (bias.choices == kReorderings ? 4 : 64) == 0) bias.max_choices = 8U << (bits >> 18) % 6;
  }
  return bias;
}

void RunReversed(Execution& execution, Random& random, std::span<const Segment> schedule, std::uint64_t steps,
                 const SiteCoverage::Communication& communication) {
  execution.Begin({}, /*follows=*/true);
  for (Segment segment : schedule) {
    segment.count = std::min(segment.count, steps);
    if (segment.count == 0) break;
    execution.Follow({&segment, 1});
    steps -= segment.count;
  }
  const auto advance = [&](const Segment& segment) {
    if (IsReady(execution, segment.thread)) execution.Advance(segment);
  };
  if (scheduler.fiber(communication.thread).site != communication.site)
    advance({communication.thread, 1, communication.site});
  advance(random.OneIn(2) ? Segment{communication.thread, random.Scaled(3)}
                          : Segment{communication.thread, random.Scaled(2), kCallSite});
  advance({communication.store_thread, 1, kCallSite});
  TakeRandomSegments(execution, random, random.Below(5), 8);
  execution.Conclude();
}

void Sample(Execution& execution, Random& random, Strategy strategy, std::span<const Segment> start) {
  execution.Begin(random.OneIn(3) ? Bias{} : DrawBias(random), /*follows=*/!start.empty());
  if (!start.empty()) {
    const std::size_t whole = random.Below(start.size());
    execution.Follow(start.first(whole));
    Segment last = start[whole];
    last.count = random.Between(1, last.count);
    execution.Follow({&last, 1});
  }
  strategy(execution, random);
}

}  // namespace heaphammer::check
