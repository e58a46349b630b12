// Decides which steps depart from their plainest outcome: which loads are stale, which weak CAS fails, and so on.
#pragma once

#include <bit>

#include "harness/check/machine/scheduler.h"
#include "harness/check/model/random.h"

namespace heaphammer::check {

// Where an execution is to depart at random. Most faults need only one or two departures, at the same place.
struct Aim {
  ChoiceSet choices = 0;
  unsigned most = 0;    // Departures in the execution.
  Site site = kNoSite;  // Any, if there is none.
  unsigned odds = 1;    // One in so many opportunities is taken.
  // Whether a seq_cst operation may go before a seq_cst store. That seldom gives more than another interleaving would.
  bool reorders_seq_cst = false;
  std::uint64_t seed = 0;
};

// A step makes at most one choice. Those that are made are listed, so that the schedule can record them.
class Chooser {
 public:
  struct Departure {
    std::uint64_t step;
    Choice choice;
  };
  struct Opportunity {
    bool operator==(const Opportunity&) const = default;
    Site site;
    ChoiceSet choices;  // kReorderings, kSpuriousEvents or kAlternatives.
  };

  // For the search.

  void TakeAim(const Aim& aim) {
    aim_ = aim;
    aim_.choices &= allowed;
    random_ = Random(aim.seed);
    listed_ = 0;
    is_listing_ = false;
    only_site_ = aim.site;
    UpdateInterest();
  }
  // Has the next step make this choice, if it can.
  void Force(Choice choice) {
    forced_ = {scheduler.steps(), choice};
    interest_ |= ChoiceSet{1} << choice;
    only_site_ = kNoSite;
  }
  // Until the next TakeAim, each step adds to `offered` all of these that it could choose.
  void List(ChoiceSet choices) {
    listed_ = choices & allowed;
    is_listing_ = true;
    only_site_ = kNoSite;
    UpdateInterest();
  }

  // The opportunities that aimed executions have met since the latest call of ForgetOpportunities.
  const std::vector<Opportunity>& opportunities() const { return opportunities_; }
  void ForgetOpportunities(Site site_count);

  ChoiceSet allowed = kAllChoices;
  ChoiceSet offered = 0;
  // The kinds of choice that listing steps have had, listed or not. A reordering among seq_cst operations is left out:
  // by RC11's theorem, a program that has no other has only sequentially consistent executions.
  ChoiceSet met = 0;
  std::vector<Departure> departures;

  // For hooks, on a fiber.

  // A quick test that lets most steps skip the rest.
  bool IsInterestedIn(ChoiceSet choices) const {
    return ((interest_ & choices) != 0) & ((only_site_ == kNoSite) | (only_site_ == scheduler.self().site));
  }
  // Those of `choices` that are worth working out for this step. `among_seq_cst` is as in Aim::reorders_seq_cst.
  ChoiceSet Consider(ChoiceSet choices, bool among_seq_cst = false);

  // Returns one of `candidates`, which Consider has given, or 0. `is_legal` has the last word on each.
  template <class IsLegal>
  Choice Choose(ChoiceSet candidates, IsLegal is_legal) {
    for (ChoiceSet rest = candidates & listed_; rest != 0; rest &= rest - 1) {
      if (is_legal(static_cast<Choice>(std::countr_zero(rest)))) offered |= rest & -rest;
    }
    const Choice choice = Pick(candidates);
    if (choice == 0 || !is_legal(choice)) return 0;
    Depart(choice);
    return choice;
  }
  // For choices that are all legal.
  Choice Choose(ChoiceSet choices) {
    return IsInterestedIn(choices) ? Choose(Consider(choices), [](Choice /*choice*/) { return true; }) : 0;
  }

 private:
  void UpdateInterest() { interest_ = is_listing_ ? kAllChoices : aim_.most > 0 ? aim_.choices : 0; }
  bool IsForced() const { return forced_.step == scheduler.steps() && forced_.choice != 0; }
  Choice Pick(ChoiceSet candidates);
  void Depart(Choice choice);

  ChoiceSet interest_ = 0;
  Site only_site_ = kNoSite;
  ChoiceSet listed_ = 0;
  bool is_listing_ = false;
  ChoiceSet aimed_at_ = 0;  // What Consider last gave for the aim's sake.
  Aim aim_;
  Random random_{0};
  Departure forced_{};
  std::uint64_t last_departure_step_ = ~std::uint64_t{0};
  std::vector<Opportunity> opportunities_;
  std::vector<ChoiceSet> opportunities_by_site_;
};

inline Chooser chooser;

}  // namespace heaphammer::check
