// What every workload declares, and what it is told.
//
// A workload is a class, built once for each pass and shared by the pass's threads:
//
//   static WorkloadInfo Info();
//   explicit W(const Job& job);  // Throws std::invalid_argument for parameters that do not go together.
//   template <Memory M> std::uint64_t Run(M& memory, int thread) const;  // That thread's part of the checksum.
//   std::uint64_t Expected(int thread) const;  // Over all threads the same sum, with no allocator under test.
//   std::uint64_t Operations() const;          // What each thread really does; about job.ops.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace heaphammer {

struct Parameter {
  std::string_view name;
  std::string_view meaning;
  std::uint64_t default_value;
  std::uint64_t min;
  std::uint64_t max;
};

// What a workload's memory must do beyond Memory. Its Run is constrained to match.
enum class Needs { kNothing, kAutomaticReclamation, kGenerationalHeap };

// What a workload's results say. The first two families are also written in Java.
enum class Family {
  kReference,  // Little but allocation, so the allocator's fast paths decide.
  kOrdinary,   // A program that does real work between allocations.
  kOther,      // Each shows one effect.
};

struct WorkloadInfo {
  std::string_view name;
  std::string_view operation;  // What one operation is.
  std::string_view stresses;
  std::uint64_t default_ops;
  std::vector<Parameter> parameters;
  Needs needs = Needs::kNothing;
  Family family = Family::kOther;
};

using ParameterValues = std::map<std::string, std::uint64_t>;

// The work of one pass. It is the same on every backend.
struct Job {
  std::string workload;
  ParameterValues parameters;  // A value for each that the workload declares.
  int threads = 1;
  std::uint64_t ops = 0;  // For each thread.
  std::uint64_t seed = 0;

  auto operator<=>(const Job&) const = default;
};

}  // namespace heaphammer
