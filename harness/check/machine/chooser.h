// Decides which steps make a choice other than the default: which loads are stale, which weak CAS fails, and so on.
// The search drives it in three ways: at random under a Bias, exactly with Force, or by having it List what is legal.
#pragma once

#include <bit>

#include "harness/check/machine/scheduler.h"
#include "harness/check/model/random.h"

namespace heaphammer::check {

// Where and how often an execution makes random choices. Most faults need only one or two, at the same site.
struct Bias {
  ChoiceSet choices = 0;
  unsigned max_choices = 0;  // In the whole execution.
  Site site = kNoSite;       // kNoSite allows every site.
  unsigned odds = 1;         // One in so many opportunities is taken.
  // Whether a seq_cst operation may go before a seq_cst store. That seldom gives more than another interleaving would.
  bool reorders_seq_cst = false;
  std::uint64_t seed = 0;
};

// A step makes at most one choice. Those that are made are listed, so that the schedule can record them.
class Chooser {
 public:
  struct MadeChoice {
    std::uint64_t step;
    Choice choice;
  };
  struct Opportunity {
    bool operator==(const Opportunity&) const = default;
    Site site;
    ChoiceSet choices;  // kReorderings, kSpuriousEvents or kAlternatives.
  };

  // For the search.

  void SetBias(const Bias& bias) {
    bias_ = bias;
    bias_.choices &= allowed;
    random_ = Random(bias.seed);
    listed_ = 0;
    is_listing_ = false;
    only_site_ = bias.site;
    UpdateInterest();
  }
  // Has the next step make this choice, if it can.
  void Force(Choice choice) {
    forced_ = {scheduler.steps(), choice};
    interest_ |= ChoiceSet{1} << choice;
    only_site_ = kNoSite;
  }
  // Until the next SetBias, each step adds to `offered` those of `choices` that are legal for it.
  void List(ChoiceSet choices) {
    listed_ = choices & allowed;
    is_listing_ = true;
    only_site_ = kNoSite;
    UpdateInterest();
  }

  // The opportunities that biased executions have met since the latest call of ForgetOpportunities.
  const std::vector<Opportunity>& opportunities() const { return opportunities_; }
  void ForgetOpportunities(Site site_count);

  ChoiceSet allowed = kAllChoices;
  ChoiceSet offered = 0;
  // The kinds of choice that steps have had while List was in force, whether or not List asked for them. A reordering
  // among seq_cst operations is left out: by RC11's theorem, a program that has no other has only sequentially
  // consistent executions.
  ChoiceSet met = 0;
  std::vector<MadeChoice> choices_made;

  // For hooks, on a fiber.

  // A quick test that lets most steps skip the rest.
  bool IsInterestedIn(ChoiceSet choices) const {
    return ((interest_ & choices) != 0) & ((only_site_ == kNoSite) | (only_site_ == scheduler.self().site));
  }
  // Returns those of `choices` that this step might make or must list. `among_seq_cst` is as in Bias::reorders_seq_cst.
  ChoiceSet Consider(ChoiceSet choices, bool among_seq_cst = false);

  // Returns one of `candidates`, which Consider has given, or 0. A choice is made only if `is_legal` accepts it.
  template <class IsLegal>
  Choice Choose(ChoiceSet candidates, IsLegal is_legal) {
    for (ChoiceSet rest = candidates & listed_; rest != 0; rest &= rest - 1) {
      if (is_legal(static_cast<Choice>(std::countr_zero(rest)))) offered |= rest & -rest;
    }
    const Choice choice = Pick(candidates);
    if (choice == 0 || !is_legal(choice)) return 0;
    Make(choice);
    return choice;
  }
  // For choices that are all legal.
  Choice Choose(ChoiceSet choices) {
    return IsInterestedIn(choices) ? Choose(Consider(choices), [](Choice /*choice*/) { return true; }) : 0;
  }

 private:
  void UpdateInterest() { interest_ = is_listing_ ? kAllChoices : bias_.max_choices > 0 ? bias_.choices : 0; }
  bool IsForced() const { return forced_.step == scheduler.steps() && forced_.choice != 0; }
  Choice Pick(ChoiceSet candidates);
  void Make(Choice choice);

  ChoiceSet interest_ = 0;
  Site only_site_ = kNoSite;
  ChoiceSet listed_ = 0;
  bool is_listing_ = false;
  ChoiceSet selected_ = 0;  // The choices that the bias selected in the latest call of Consider.
  Bias bias_;
  Random random_{0};
  MadeChoice forced_{};
  std::uint64_t last_choice_step_ = ~std::uint64_t{0};
  std::vector<Opportunity> opportunities_;
  std::vector<ChoiceSet> opportunities_by_site_;
};

inline Chooser chooser;

}  // namespace heaphammer::check
