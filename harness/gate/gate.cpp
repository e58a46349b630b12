#include "harness/gate/gate.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <random>
#include <stdexcept>

#include "allocators/platform/cores.h"
#include "harness/gate/pairs.h"
#include "harness/gate/starvation.h"
#include "harness/measure/trial_runner.h"
#include "harness/support/text.h"
#include "harness/sweep/origin.h"
#include "harness/sweep/progress.h"

namespace heaphammer {
namespace {

constexpr std::chrono::milliseconds kShortTrialTimeout = std::chrono::seconds(30);

// A head that hangs must not hold up CI for minutes where base takes milliseconds.
std::chrono::milliseconds TimeoutOf(const Gate& gate, const GatePlan& plan) {
  const bool any_long = std::ranges::any_of(plan.cases, [](const GateCase& one) { return one.timed && !one.scaled; });
  return any_long ? gate.cases.timeout : std::min(gate.cases.timeout, kShortTrialTimeout);
}

// Moves this thread, and leaves it and its children free to use every core that they could before. If the kernel
// refuses, the thread stays where it is.
void MoveToCore(int core) {
  cpu_set_t allowed{};
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t one{};
  CPU_SET(core, &one);
  sched_setaffinity(0, sizeof one, &one);
  sched_setaffinity(0, sizeof allowed, &allowed);
}

class ThisMachine final : public Testbed {
 public:
  ThisMachine(const Plan& plan, std::chrono::milliseconds timeout) : runner_(plan.Round(0), timeout) {}

  Trial Run(const TrialSpec& spec) override {
    progress_.Starting(spec);
    // A child starts on an idle core, and its parent wakes there, so the trials of a pair would take turns on two
    // cores. In a virtual machine one is often far slower than the other. Children of one core tend to get the same
    // one.
    MoveToCore(home_core_);
    Trial trial = runner_.Run(spec);
    progress_.Finished();
    return trial;
  }

  double ProbeStarvation() override { return StarvedShareOfBusyThreads(std::min(UsableCores(), 2)); }
  bool TossCoin() override { return std::bernoulli_distribution()(coin_); }
  std::chrono::duration<double> elapsed() const override { return std::chrono::steady_clock::now() - began_; }

  std::string description() const { return OriginOf(runner_.conditions()).machine; }

 private:
  TrialRunner runner_;
  ProgressLine progress_{"trial"};
  std::random_device coin_;
  int home_core_ = sched_getcpu();
  // After the runner is made, so that compiling a plugin takes none of the budget.
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

}  // namespace

GateResult RunGate(const Gate& gate) {
  GatePlan plan = PlanGate(gate.base, gate.head, gate.cases, UsableCores());
  ThisMachine machine(plan.AsSweep(), TimeoutOf(gate, plan));
  SizeCases(plan, [&](const TrialSpec& spec) { return machine.Run(spec); });
  std::vector<Comparison> comparisons = RunPairs(plan, gate.allowances, gate.budget, machine);
  for (const Comparison& comparison : comparisons) {
    if (comparison.failure()) std::fputs(comparison.failure()->log.c_str(), stderr);
  }
  return {
      plan.base, plan.head, gate.allowances, std::move(comparisons), machine.elapsed().count(), machine.description()};
}

double ParseAllowance(const std::string& text, std::string_view option) {
  const std::string trimmed = Trimmed(text);
  const std::string number = Trimmed(trimmed.substr(0, trimmed.size() - 1));
  double percent = 0;
  const char* const end = std::from_chars(number.data(), number.data() + number.size(), percent).ptr;
  const bool plausible = percent > 0 && percent <= 1000;
  // Without its sign, 0.5 could be a half or half a percent.
  if (!trimmed.ends_with('%') || end != number.data() + number.size() || !plausible) {
    throw std::invalid_argument(
        fmt::format("{}: '{}' is not a percentage above 0 and up to 1000, such as 5%", option, text));
  }
  return percent / 100;
}

}  // namespace heaphammer
