#pragma once

#include "harness/check/model/schedule.h"

namespace heaphammer::check {

// What an execution runs: the calls of the subject, and the checks of what they do. Load, Prepare and End run alone, on
// the main fiber.
class Client {
 public:
  virtual ~Client() = default;

  // Once, before all else.
  virtual void Load() {}
  // Once for all the executions of a program.
  virtual void Prepare(const Program& /*program*/) {}

  // Gives each thread its operations, and returns the threads that start each execution.
  virtual ThreadSet AssignThreads(const Program& program) = 0;
  // Does the operations of the running fiber's thread.
  virtual void RunThread() = 0;

  virtual bool HasEnding(const Program& /*program*/) const { return false; }
  virtual void End(const Program& /*program*/) {}

  // Whether a thread's progress shows in calls that return. If not, it shows in new states of memory.
  virtual bool makes_calls() const { return false; }
};

}  // namespace heaphammer::check
