// The choices that make one execution. Replay tokens hold these structures, so a change to their fields or meaning
// needs a new token version.
#pragma once

#include <algorithm>

#include "harness/check/model/image.h"
#include "harness/check/model/program.h"

namespace heaphammer::check {

// The main thread runs a program's main function. When the subject is an allocator, it makes the calls that overlap no
// others.
inline constexpr unsigned kThreads = 16;
inline constexpr unsigned kMainThread = kThreads - 1;

// A bit for each thread.
using ThreadSet = unsigned;

// A nondeterministic outcome of one step. 0 is the default, which is what a plain interleaving would give.
//   1 to kMaxReordering  An atomic operation goes before so many of its word's newest stores, in modification order.
//   kSpurious            A weak CAS fails, or a wait returns, for no reason.
//   kFirstAlternative..  The kernel does another thing that it may do, such as waking a different waiter.
using Choice = std::uint8_t;
inline constexpr Choice kMaxReordering = 15;
inline constexpr Choice kSpurious = 16;
inline constexpr Choice kFirstAlternative = 17;
inline constexpr Choice kChoices = 32;

// A bit for each choice.
using ChoiceSet = std::uint32_t;
inline constexpr ChoiceSet kReorderings = (ChoiceSet{2} << kMaxReordering) - 2;
inline constexpr ChoiceSet kSpuriousEvents = ChoiceSet{1} << kSpurious;
inline constexpr ChoiceSet kAlternatives = ~ChoiceSet{0} << kFirstAlternative;
inline constexpr ChoiceSet kAllChoices = kReorderings | kSpuriousEvents | kAlternatives;

constexpr bool IsAmong(Choice choice, ChoiceSet set) { return (set >> choice & 1) != 0; }

// One thread runs until it has arrived `count` times at `site`, or for `count` steps if there is no site. A step takes
// a thread from one scheduling point to the next.
struct Segment {
  static constexpr std::uint64_t kEndless = std::uint64_t{1} << 40;

  auto Fields() { return std::tie(thread, count, site, choice); }
  bool operator==(const Segment&) const = default;

  std::uint8_t thread = 0;
  std::uint64_t count = kEndless;
  Site site = kNoSite;
  Choice choice = 0;  // Applies to the segment's first step, and is ignored if that step does not allow it.
};

// Everything that is needed to repeat one execution.
struct Case {
  auto Fields() { return std::tie(program, schedule, cycle, suppressed); }
  bool operator==(const Case&) const = default;

  bool Uses(ChoiceSet choices) const {
    return std::ranges::any_of(schedule, [&](const Segment& segment) { return IsAmong(segment.choice, choices); });
  }

  Program program{};
  std::vector<Segment> schedule{};  // When it runs out, the threads finish one after another.
  std::vector<Segment> cycle{};     // Follows the schedule for ever, in a witness against lock-freedom.
  std::vector<Site> suppressed{};   // Accesses whose races were reported already. Each is a scheduling point.
};

}  // namespace heaphammer::check
