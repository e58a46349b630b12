// Adds up what the workers of a check did, and says what that leaves unexamined.
#pragma once

#include <map>
#include <set>

#include "harness/check/driver/check.h"
#include "harness/check/driver/places.h"
#include "harness/check/driver/workers.h"

namespace heaphammer::check {

class Summary {
 public:
  void Add(const Instrumented& subject, const Answers& answers);

  // Writes the bounds of the search. If it ran to its end, that includes what it left out, and whether it was enough.
  void Write(const Request& request, bool ran_to_end, Verdict& verdict) const;

 private:
  void Add(const Answer& answer, bool is_sanitized);
  void WriteGaps(const Request& request, Verdict& verdict) const;

  struct Operation {
    std::string function;
    bool is_reached = false;
  };

  // By place and column, since the compiler may copy an operation.
  std::map<std::pair<Place, unsigned>, Operation> operations_;
  std::array<Effort, 2> total_;  // Plain, then sanitized.
  std::array<Effort, 2> three_by_two_;
  Effort enumerated_;
  std::set<std::string> notes_;
  std::uint64_t undecided_ = 0;
  std::uint64_t cut_short_ = 0;
  std::uint32_t done_percent_ = 100;
  bool is_exhaustive_ = false;
  bool keeps_memory_back_ = false;
  bool lacks_sanitizer_ = false;
};

// Writes which entry points the subject has, and which of the functions that it calls are taken to be lock-free.
void DescribeSubject(const Instrumented& subject, const Request& request, Verdict& verdict);

}  // namespace heaphammer::check
