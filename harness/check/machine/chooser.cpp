#include "harness/check/machine/chooser.h"

namespace heaphammer::check {

void Chooser::ForgetOpportunities(Site site_count) {
  opportunities_by_site_.resize(site_count);
  for (const Opportunity& opportunity : opportunities_) opportunities_by_site_[opportunity.site] = 0;
  opportunities_.clear();
}

ChoiceSet Chooser::Consider(ChoiceSet choices, bool among_seq_cst) {
  selected_ = 0;
  if (is_listing_) met |= choices & allowed & (among_seq_cst ? ~kReorderings : kAllChoices);
  if (last_choice_step_ == scheduler.steps()) return 0;
  if (IsForced()) return choices & (listed_ | ChoiceSet{1} << forced_.choice);
  const ChoiceSet promising =
      choices & allowed & (among_seq_cst && !bias_.reorders_seq_cst ? ~kReorderings : kAllChoices);
  if (bias_.max_choices == 0 || promising == 0) return choices & listed_;

  const Site site = scheduler.self().site;
  if ((promising & ~opportunities_by_site_[site]) != 0) {
    for (const ChoiceSet kind : {kReorderings, kSpuriousEvents, kAlternatives}) {
      if ((promising & kind & ~opportunities_by_site_[site]) == 0) continue;
      opportunities_by_site_[site] |= kind;
      opportunities_.push_back({site, kind});
    }
  }
  if ((bias_.site == kNoSite || bias_.site == site) && random_.OneIn(bias_.odds)) selected_ = promising & bias_.choices;
  return selected_;
}

Choice Chooser::Pick(ChoiceSet candidates) {
  if (IsForced()) return IsAmong(forced_.choice, candidates) ? forced_.choice : 0;
  candidates &= selected_;
  return candidates == 0 ? 0 : random_.BitOf(candidates);
}

void Chooser::Make(Choice choice) {
  last_choice_step_ = scheduler.steps();
  choices_made.push_back({last_choice_step_, choice});
  if (!IsForced()) --bias_.max_choices;
  UpdateInterest();
}

}  // namespace heaphammer::check
