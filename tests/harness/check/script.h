// Runs lambdas as a subject's threads, on the real machine.
#pragma once

#include <gmock/gmock.h>

#include <functional>

#include "harness/check/machine/atomics.h"
#include "harness/check/search/execution.h"

extern "C" void heaphammer_arrive(void* word, std::uint32_t bytes, heaphammer::check::Site site);

namespace heaphammer::check {

inline void StartMachine() {
  static const Image image = [] {
    Image made;
    made.site_count = 256;
    made.has_fences = true;
    return made;
  }();
  [[maybe_unused]] static const bool is_started = (machine.Start(image), true);
}

// A word of the space that is 0 when each execution begins.
inline std::uint32_t* WordAt(unsigned index) {
  return At<std::uint32_t>(BaseOf(Area::kZeroedHeap) + kPageBytes) + index;
}

// In a frame of its own, as a hook is, so that a suspended thread's stack holds none of the machine's counters.
inline AtomicResult Perform(unsigned word, const Instruction& instruction) {
  return Execute(WordAt(word), instruction);
}

inline AtomicResult Do(Site site, unsigned word, const Instruction& instruction) {
  heaphammer_arrive(WordAt(word), sizeof(std::uint32_t), site);
  return Perform(word, instruction);
}
inline int Load(Site site, unsigned word, std::memory_order order = std::memory_order_seq_cst) {
  return static_cast<int>(Do(site, word, {Instruction::Kind::kLoad, order, "load"}).seen);
}
inline void Store(Site site, unsigned word, unsigned value, std::memory_order order = std::memory_order_seq_cst) {
  Do(site, word, {Instruction::Kind::kStore, order, "store", value});
}
inline bool Cas(Site site, unsigned word, unsigned expected, unsigned desired, bool is_weak = false) {
  constexpr auto kOrder = std::memory_order_seq_cst;
  return Do(site, word, {Instruction::Kind::kCas, kOrder, "CAS", desired, expected, kOrder, is_weak}).wrote;
}

struct Script : Client {
  explicit Script(
      std::vector<std::function<void()>> bodies, std::function<void()> at_end = [] {})
      : threads(std::move(bodies)), ending(std::move(at_end)) {
    StartMachine();
    machine.RestoreInitialState(0, 0);
  }

  ThreadSet AssignThreads(const Program& /*program*/) override { return (1U << threads.size()) - 1; }
  bool HasEnding(const Program& /*program*/) const override { return true; }
  void End(const Program& /*program*/) override { ending(); }
  bool makes_calls() const override { return is_one_call; }

  void RunThread() override {
    scheduler.self().must_progress = is_one_call;
    threads[scheduler.self().index]();
    machine.EndCall();
  }

  std::vector<std::function<void()>> threads;
  std::function<void()> ending;
  bool is_one_call = false;  // Each thread's body is a call whose progress is judged.
};

// What `search` throws, if anything.
template <class Search>
std::optional<Finding> FindingOf(Search search) {
  try {
    search();
  } catch (const Finding& finding) {
    return finding;
  }
  return std::nullopt;
}

inline bool Always() { return true; }

}  // namespace heaphammer::check
