// Runs one program under one schedule after another.
#pragma once

#include <span>

#include "harness/check/machine/client.h"
#include "harness/check/model/random.h"

namespace heaphammer::check {

// Thrown, along with Finding, by anything that runs the plugin: this execution says nothing more.
struct Abandoned {};

// After Prepare, each execution is a Begin, any number of legs, and a Finish. A fault is thrown as a Finding.
class Execution {
 public:
  // A cycle whose state does not repeat exactly, because it counts its rounds, must last this many steps.
  static constexpr std::uint64_t kProofSteps = std::uint64_t{1} << 26;

  explicit Execution(const Image& image);

  // Creates the allocator and does the operations that come before the concurrent ones.
  void Prepare(const Program& program);
  // Replaces the concurrent operations, with no need to prepare again.
  void Continue(std::vector<Op> concurrent);
  void Begin();

  unsigned Unfinished() const { return ThreadsThatAre(Fiber::State::kFinished) ^ ((1U << kMaxThreads) - 1); }
  // The threads that can run and do not seem to be waiting, a bit each.
  unsigned Ready() const { return ThreadsThatAre(Fiber::State::kRunnable) & ~waiting_; }
  // As Ready, but if all are waiting it first runs them until one gets on. 0 when all have finished.
  unsigned AwaitReady();

  // Runs a leg of a ready thread, which ends early if the thread blocks or seems to wait.
  Stop Advance(const Leg& leg);
  // Runs legs exactly, skipping those of threads that cannot run.
  void Follow(std::span<const Leg> schedule);
  // Repeats the legs, or runs a single thread alone, until a call returns. If none does, throws the witness.
  void TestCycle(std::span<const Leg> cycle);

  // Runs all that is left. Returns how many blocks a drain got.
  std::uint32_t Finish();

  // A Finding about the execution so far.
  Finding Accuse(Fault fault, std::string message) const;

  const Program& program() const { return case_.program; }
  const std::vector<Leg>& schedule() const { return case_.schedule; }
  // The sites that this program's concurrent part has reached so far, and the steps that it last took.
  const std::vector<Site>& sites() const { return sites_; }
  std::uint64_t length() const { return length_; }

  // Work done, in units of about 10 ns that do not depend on the machine.
  std::uint64_t cost() const;
  std::uint64_t schedules() const { return schedules_; }
  std::uint64_t undecided() const { return undecided_; }
  // Changes when something is learnt that alters where legs end.
  std::uint64_t lessons() const { return lessons_; }

  Client client;
  bool judges_blocking = false;
  bool is_repeatable = false;  // Leave nothing to chance, so that the same legs always end in the same places.
  std::uint64_t proof_steps = kProofSteps;

 private:
  enum class Course : std::uint8_t {
    kEnds,     // A call returned, or a thread blocked.
    kRepeats,  // The whole state came round again.
    kCircles,  // It went on to the limit, always over the same addresses.
    kWanders,  // It went on to the limit, like a scan.
  };

  unsigned ThreadsThatAre(Fiber::State state) const;

  template <class Body>
  void RunSerially(Body body);
  void JoinThreads();
  Stop Step(unsigned thread, Limits& limits);
  void Judge(unsigned thread, Stop stop) const;
  Stop Persist(unsigned thread, Limits& limits);
  void Unstick();

  bool RunRound(std::span<const Leg> cycle, std::uint64_t steps_if_alone);
  Course Pursue(std::span<const Leg> cycle, std::uint64_t most_steps);
  Course RunAlone(unsigned thread, std::uint64_t most_steps);
  std::string Evidence(Course course) const;
  [[noreturn]] void GiveUp();
  [[noreturn]] void FailDeadlocked(unsigned fibers, Course course);

  Case case_;
  bool recording_ = false;
  unsigned threads_ = 0;
  unsigned unjoined_ = 0;
  unsigned waiting_ = 0;
  std::array<std::uint64_t, kMaxThreads> waited_in_call_{};

  std::vector<Site> sites_;
  std::uint64_t first_step_ = 0;
  std::uint64_t length_ = 0;
  std::uint64_t pursued_steps_ = 0;

  // The longest wait seen at each site, outside and inside the calls that must progress.
  std::vector<std::array<std::uint64_t, 2>> longest_wait_;
  Random chance_{0};

  std::uint64_t overhead_ = 0;
  std::uint64_t schedules_ = 0;
  std::uint64_t undecided_ = 0;
  std::uint64_t lessons_ = 0;
};

}  // namespace heaphammer::check
