#include "harness/sweep/rounds.h"

#include <algorithm>

#include "harness/report/summary.h"

namespace heaphammer {
namespace {

// A case is judged again when it has grown by this share, so that judging costs a constant for each trial.
constexpr int kGrowthDivisor = 16;

class Rounds {
 public:
  Rounds(const Plan& plan, std::optional<double> budget_seconds, Journal& journal,
         const std::function<void(const Trial&)>& visit)
      : plan_(plan), budget_seconds_(budget_seconds), journal_(journal), visit_(visit), done_(plan.cases.size()) {}

  void RunPlanned() {
    for (int repeat = 0; repeat < plan_.repeats; ++repeat) {
      for (const std::size_t index : plan_.OrderOfRound(repeat)) {
        if (repeat == 0 || !budget_seconds_ || TimeRemains() || Begun(index)) RunBlock(index);
      }
    }
    for (std::size_t index = 0; index < done_.size(); ++index) {
      while (Begun(index)) RunBlock(index);
    }
  }

  void SpendTheRest() {
    if (!TimeRemains()) return;
    struct Candidate {
      std::size_t index;
      double margin;
    };
    std::vector<Candidate> open;
    for (std::size_t index = 0; index < done_.size(); ++index) {
      if (const std::optional<double> margin = MarginOf(index)) open.push_back({index, *margin});
    }
    const auto repeats_of = [&](const Candidate& candidate) { return done_[candidate.index]; };
    for (bool widest = true; !open.empty() && TimeRemains(); widest = !widest) {
      const auto next = widest ? std::ranges::max_element(open, {}, &Candidate::margin)
                               : std::ranges::min_element(open, {}, repeats_of);
      for (int more = 1 + done_[next->index] / kGrowthDivisor; more > 0 && TimeRemains(); --more) RunBlock(next->index);
      if (const std::optional<double> margin = MarginOf(next->index)) {
        next->margin = *margin;
      } else {
        open.erase(next);
      }
    }
  }

 private:
  bool TimeRemains() const {
    return journal_.spent_seconds() < budget_seconds_.value_or(0) && journal_.trials().size() < kMostTrials;
  }

  bool Begun(std::size_t index) const {
    return std::ranges::any_of(plan_.contenders, [&](const Contender& contender) {
      return journal_.Has({plan_.cases[index], contender, done_[index]});
    });
  }

  void RunBlock(std::size_t index) {
    for (const TrialSpec& spec : plan_.Block(index, done_[index]++)) visit_(journal_.Obtain(spec));
  }

  std::optional<double> MarginOf(std::size_t index) {
    std::vector<Trial> trials;
    for (int repeat = 0; repeat < done_[index]; ++repeat) {
      for (const Contender& contender : plan_.contenders) {
        trials.push_back(journal_.Obtain({plan_.cases[index], contender, repeat}));
      }
    }
    return WidestMargin(Summarize(trials).front());
  }

  const Plan& plan_;
  std::optional<double> budget_seconds_;
  Journal& journal_;
  const std::function<void(const Trial&)>& visit_;
  std::vector<int> done_;  // Repeats, by case.
};

}  // namespace

void RunRounds(const Plan& plan, std::optional<double> budget_seconds, Journal& journal,
               const std::function<void(const Trial&)>& visit) {
  Rounds rounds(plan, budget_seconds, journal, visit);
  rounds.RunPlanned();
  rounds.SpendTheRest();
}

}  // namespace heaphammer
