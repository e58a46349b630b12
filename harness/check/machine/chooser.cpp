#include "harness/check/machine/chooser.h"

namespace heaphammer::check {

void Chooser::ForgetOpportunities(Site site_count) {
  opportunities_by_site_.resize(site_count);
  for (const Opportunity& opportunity : opportunities_) opportunities_by_site_[opportunity.site] = 0;
  opportunities_.clear();
}

ChoiceSet Chooser::Consider(ChoiceSet choices, bool among_seq_cst) {
  aimed_at_ = 0;
  if (is_listing_) met |= choices & allowed & (among_seq_cst ? ~kReorderings : kAllChoices);
  if (last_departure_step_ == scheduler.steps()) return 0;
  if (IsForced()) return choices & (listed_ | ChoiceSet{1} << forced_.choice);
  const ChoiceSet promising =
      choices & allowed & (among_seq_cst && !aim_.reorders_seq_cst ? ~kReorderings : kAllChoices);
  if (aim_.most == 0 || promising == 0) return choices & listed_;

  const Site site = scheduler.self().site;
  if ((promising & ~opportunities_by_site_[site]) != 0) {
    for (const ChoiceSet kind : {kReorderings, kSpuriousEvents, kAlternatives}) {
      if ((promising & kind & ~opportunities_by_site_[site]) == 0) continue;
      opportunities_by_site_[site] |= kind;
      opportunities_.push_back({site, kind});
    }
  }
  if ((aim_.site == kNoSite || aim_.site == site) && random_.OneIn(aim_.odds)) aimed_at_ = promising & aim_.choices;
  return aimed_at_;
}

Choice Chooser::Pick(ChoiceSet candidates) {
  if (IsForced()) return IsAmong(forced_.choice, candidates) ? forced_.choice : 0;
  candidates &= aimed_at_;
  return candidates == 0 ? 0 : random_.BitOf(candidates);
}

void Chooser::Depart(Choice choice) {
  last_departure_step_ = scheduler.steps();
  departures.push_back({last_departure_step_, choice});
  if (!IsForced()) --aim_.most;
  UpdateInterest();
}

}  // namespace heaphammer::check
