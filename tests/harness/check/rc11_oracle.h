// Says which outcomes the C++ memory model allows a small program, by testing every candidate execution against the
// axioms of RC11, with the release sequences of C++20. It shares nothing with the checker, so that it can judge it.
#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <iosfwd>
#include <set>
#include <string>
#include <vector>

namespace heaphammer::check::rc11 {

inline constexpr int kMaxInstructions = 16;  // This is the limit for all the threads of a program together.

enum class Operation { kLoad, kStore, kExchange, kFetchAdd, kCas, kFence };

struct Instruction {
  Operation operation = Operation::kLoad;
  int variable = 0;  // A fence ignores it.
  std::memory_order order = std::memory_order_relaxed;
  int value = 0;  // This is what the instruction writes, or what a fetch_add adds.

  // Only a CAS uses these. It is a strong one, and when it fails it is a load with `failure_order`.
  int expected = 0;
  std::memory_order failure_order = std::memory_order_relaxed;

  bool reads() const { return operation != Operation::kStore && operation != Operation::kFence; }
};

// A program without branches. Its variables are numbered from 0, and each starts with the value 0.
struct Litmus {
  int variables = 0;
  std::vector<std::vector<Instruction>> threads;
};

struct Outcome {
  std::vector<int> reads;   // Each reading instruction saw this value. Thread 0's come first, in program order.
  std::vector<int> finals;  // Each variable has this value once all threads have been joined.

  auto operator<=>(const Outcome&) const = default;
};

// RC11 requires program order and reads-from to form no cycle, so load buffering is not among these outcomes.
std::set<Outcome> AllowedOutcomes(const Litmus& litmus);

// Returns the outcomes that some interleaving gives.
std::set<Outcome> SequentiallyConsistentOutcomes(const Litmus& litmus);

// Returns a program of 2 to 4 threads and up to 3 variables. A seed gives the same one with every standard library.
Litmus DrawLitmus(std::uint64_t seed);

// Both name the values that were read r0, r1 and so on, in the order of Outcome::reads.
std::string ToText(const Litmus& litmus);
std::string ToText(const Outcome& outcome);

// Lets GoogleTest print an outcome.
void PrintTo(const Outcome& outcome, std::ostream* stream);

}  // namespace heaphammer::check::rc11
