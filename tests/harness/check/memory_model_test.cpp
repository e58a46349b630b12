// Holds the machine's memory model, and the search that exhausts it, to an oracle that knows only the axioms.
#include "harness/check/search/exhaustion.h"
#include "harness/check/search/strategies.h"
#include "tests/harness/check/rc11_oracle.h"
#include "tests/harness/check/script.h"

namespace heaphammer::check {
namespace {

int Interpret(const rc11::Instruction& step, Site site) {
  using enum Instruction::Kind;
  Instruction instruction = {
      kModify, step.order, "", static_cast<Word>(step.value), static_cast<Word>(step.expected), step.failure_order};
  instruction.apply = [](Word /*old*/, Word operand, void* /*context*/) { return operand; };
  if (step.operation == rc11::Operation::kFence) return (Fence(site, step.order), 0);
  if (step.operation == rc11::Operation::kLoad) instruction.kind = kLoad;
  if (step.operation == rc11::Operation::kStore) instruction.kind = kStore;
  if (step.operation == rc11::Operation::kCas) instruction.kind = kCas;
  if (step.operation == rc11::Operation::kFetchAdd) {
    instruction.apply = [](Word old, Word operand, void* /*context*/) { return old + operand; };
  }
  return static_cast<int>(Do(site, step.variable, instruction).seen);
}

// The outcomes of the executions that `search` runs.
template <class Search>
std::set<rc11::Outcome> OutcomesOf(const rc11::Litmus& litmus, ChoiceSet choices, Search search) {
  std::set<rc11::Outcome> outcomes;
  rc11::Outcome outcome;
  Script script({}, [&] {
    outcome.finals.assign(WordAt(0), WordAt(litmus.variables));
    outcomes.insert(outcome);
  });
  Site first_site = kFirstSite;
  for (const std::vector<rc11::Instruction>& thread : litmus.threads) {
    script.threads.emplace_back([&, first_site, first_read = outcome.reads.size()] {
      std::size_t read = first_read;
      for (Site site = first_site; const rc11::Instruction& step : thread) {
        const int seen = Interpret(step, site++);
        if (step.reads()) outcome.reads[read++] = seen;
      }
    });
    first_site += thread.size();
    outcome.reads.resize(outcome.reads.size() + std::ranges::count_if(thread, &rc11::Instruction::reads));
  }
  chooser.allowed = choices;
  Execution execution(script);
  execution.Open({});
  search(execution);
  chooser.allowed = kAllChoices;
  return outcomes;
}

void ExhaustWhole(Execution& execution) { EXPECT_TRUE(Exhaust(execution, Always)); }

TEST(MemoryModel, GivesExactlyTheOutcomesThatRc11Allows) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    const rc11::Litmus litmus = rc11::DrawLitmus(seed);
    ASSERT_EQ(OutcomesOf(litmus, kAllChoices, ExhaustWhole), rc11::AllowedOutcomes(litmus)) << "seed " << seed << "\n"
                                                                                            << ToText(litmus);
  }
}

TEST(MemoryModel, GivesExactlyTheInterleavingsWithoutChoices) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    const rc11::Litmus litmus = rc11::DrawLitmus(seed);
    ASSERT_EQ(OutcomesOf(litmus, 0, ExhaustWhole), rc11::SequentiallyConsistentOutcomes(litmus))
        << "seed " << seed << "\n"
        << ToText(litmus);
  }
}

// Sampling takes the machine's quick paths, which exhausting never does.
TEST(MemoryModel, GivesASampledSearchNoForbiddenOutcomeAndMostWeakOnes) {
  std::size_t weak = 0, weak_found = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const rc11::Litmus litmus = rc11::DrawLitmus(seed);
    const std::set<rc11::Outcome> found = OutcomesOf(litmus, kAllChoices, [&](Execution& execution) {
      Random random(seed);
      for (int round = 0; round < 3000; ++round) Sample(execution, random, RunAnyStrategy);
    });
    const std::set<rc11::Outcome> allowed = rc11::AllowedOutcomes(litmus);
    const std::set<rc11::Outcome> plain = rc11::SequentiallyConsistentOutcomes(litmus);
    ASSERT_TRUE(std::ranges::includes(allowed, found)) << "seed " << seed << "\n" << ToText(litmus);
    weak += allowed.size() - plain.size();
    weak_found += std::ranges::count_if(found, [&](const rc11::Outcome& outcome) { return !plain.contains(outcome); });
  }
  EXPECT_GT(weak_found, weak * 3 / 4);
}

}  // namespace
}  // namespace heaphammer::check
