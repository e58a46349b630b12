// The relations have their names from the RC11 paper: sb is program order, rf is reads-from, mo is modification order,
// rb is reads-before, eco is extended coherence order, hb is happens-before and psc is the order on seq_cst events.
#include "tests/harness/check/rc11_oracle.h"

#include <algorithm>
#include <array>
#include <bit>
#include <initializer_list>
#include <random>
#include <sstream>
#include <stdexcept>

namespace heaphammer::check::rc11 {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr auto kAcquire = std::memory_order_acquire;
constexpr auto kRelease = std::memory_order_release;
constexpr auto kAcqRel = std::memory_order_acq_rel;
constexpr auto kSeqCst = std::memory_order_seq_cst;

// Each instruction is one event, even a read-modify-write. The initial values have no events.
using EventSet = std::uint16_t;

constexpr EventSet kAllEvents = 0xffff;
constexpr EventSet Only(int event) { return static_cast<EventSet>(1U << event); }

// A binary relation on events. The operator * composes two of them.
class Relation {
 public:
  static Relation Identity(EventSet events) {
    Relation result;
    for (int event = 0; event < kMaxInstructions; ++event) result.rows_[event] = events & Only(event);
    return result;
  }

  void Add(EventSet sources, int target) {
    for (; sources != 0; sources &= sources - 1) rows_[std::countr_zero(sources)] |= Only(target);
  }

  friend Relation operator|(Relation left, const Relation& right) {
    for (int event = 0; event < kMaxInstructions; ++event) left.rows_[event] |= right.rows_[event];
    return left;
  }

  friend Relation operator*(const Relation& first, const Relation& second) {
    Relation result;
    for (int event = 0; event < kMaxInstructions; ++event) {
      for (EventSet via = first.rows_[event]; via != 0; via &= via - 1) {
        result.rows_[event] |= second.rows_[std::countr_zero(via)];
      }
    }
    return result;
  }

  Relation Within(const Relation& other) const {
    Relation result = *this;
    for (int event = 0; event < kMaxInstructions; ++event) result.rows_[event] &= other.rows_[event];
    return result;
  }

  Relation Closure() const {
    Relation result = *this;
    for (int via = 0; via < kMaxInstructions; ++via) {
      const EventSet onward = result.rows_[via];
      if (onward == 0) continue;
      for (EventSet& row : result.rows_) row |= (row & Only(via)) != 0 ? onward : 0;
    }
    return result;
  }

  Relation Reflexive() const { return *this | Identity(kAllEvents); }
  bool IsIrreflexive() const { return Within(Identity(kAllEvents)) == Relation(); }
  bool IsAcyclic() const { return Closure().IsIrreflexive(); }

  auto operator<=>(const Relation&) const = default;

 private:
  std::array<EventSet, kMaxInstructions> rows_ = {};
};

// Holds what all executions of a program have in common.
struct Program {
  explicit Program(const Litmus& litmus) : variables(litmus.variables) {
    for (const std::vector<Instruction>& thread : litmus.threads) {
      const int first = size();
      for (const Instruction& instruction : thread) Append(instruction, first);
    }
  }

  int size() const { return static_cast<int>(events.size()); }

  void Append(const Instruction& instruction, int first_of_thread) {
    const int event = size();
    if (event == kMaxInstructions) throw std::invalid_argument("the litmus program has too many instructions");
    events.push_back(instruction);
    earlier[event] = Only(event) - Only(first_of_thread);
    EventSet same = 0;
    if (instruction.operation == Operation::kFence) {
      fences |= Only(event);
    } else {
      same = variables.at(instruction.variable) |= Only(event);
    }
    sb.Add(earlier[event], event);
    sb_across_variables.Add(earlier[event] & ~same, event);
    for (int other = 0; other <= event; ++other) {
      if ((same & Only(other)) == 0) continue;
      same_variable.Add(Only(other), event);
      same_variable.Add(Only(event), other);
    }
  }

  std::vector<Instruction> events;
  std::vector<EventSet> variables;                      // These are the accesses to each variable.
  std::array<EventSet, kMaxInstructions> earlier = {};  // These are the events before each one in its thread.
  EventSet fences = 0;
  Relation sb;
  Relation sb_across_variables;
  Relation same_variable;
};

// A candidate execution, or the part of one that concerns some of the variables.
struct Execution {
  Relation rf;
  Relation mo;
  Relation rb;
  EventSet writes = 0;  // A CAS that failed is not among them.
  std::array<int, kMaxInstructions> seen = {};

  auto operator<=>(const Execution&) const = default;
};

Execution Combine(Execution left, const Execution& right) {
  left.rf = left.rf | right.rf;
  left.mo = left.mo | right.mo;
  left.rb = left.rb | right.rb;
  left.writes |= right.writes;
  for (int event = 0; event < kMaxInstructions; ++event) left.seen[event] += right.seen[event];
  return left;
}

// One way in which the accesses to one variable can go.
struct History {
  Execution execution;
  EventSet done = 0;
  EventSet latest_write = 0;
  int value = 0;

  auto operator<=>(const History&) const = default;
};

History Extend(History history, int event, const Instruction& instruction) {
  Execution& execution = history.execution;
  if (instruction.reads()) {
    execution.rf.Add(history.latest_write, event);
    execution.seen[event] = history.value;
  }
  const bool fails = instruction.operation == Operation::kCas && history.value != instruction.expected;
  if (instruction.operation != Operation::kLoad && !fails) {
    execution.mo.Add(execution.writes, event);
    // A read-modify-write also reads before the later writes, but mo relates it to them already.
    execution.rb.Add(history.done & ~execution.writes, event);
    execution.writes |= Only(event);
    history.latest_write = Only(event);
    history.value = instruction.value + (instruction.operation == Operation::kFetchAdd ? history.value : 0);
  }
  history.done |= Only(event);
  return history;
}

// The axioms of coherence and atomicity imply that the accesses to one variable, taken alone, are sequentially
// consistent. So their interleavings give every candidate that is worth testing, and all of those are atomic.
std::set<History> HistoriesOf(const Program& program, EventSet accesses) {
  std::set<History> histories = {History()};
  for (int step = 0; step < std::popcount(accesses); ++step) {
    std::set<History> longer;
    for (const History& history : histories) {
      const EventSet pending = accesses & ~history.done;
      for (int event = 0; event < program.size(); ++event) {
        if ((pending & Only(event)) == 0 || (pending & program.earlier[event]) != 0) continue;
        longer.insert(Extend(history, event, program.events[event]));
      }
    }
    histories = std::move(longer);
  }
  return histories;
}

EventSet EventsWithOrder(const Program& program, const Execution& execution,
                         std::initializer_list<std::memory_order> orders) {
  EventSet events = 0;
  for (int event = 0; event < program.size(); ++event) {
    const Instruction& instruction = program.events[event];
    const bool failed = instruction.operation == Operation::kCas && (execution.writes & Only(event)) == 0;
    const std::memory_order order = failed ? instruction.failure_order : instruction.order;
    if (std::ranges::find(orders, order) != orders.end()) events |= Only(event);
  }
  return events;
}

Relation HappensBefore(const Program& program, const Execution& execution) {
  const Relation fence = Relation::Identity(program.fences);
  const Relation write = Relation::Identity(execution.writes);
  const Relation releasing = Relation::Identity(EventsWithOrder(program, execution, {kRelease, kAcqRel, kSeqCst}));
  const Relation acquiring = Relation::Identity(EventsWithOrder(program, execution, {kAcquire, kAcqRel, kSeqCst}));
  // Since C++20 only read-modify-writes continue a release sequence, so the sequence and its reader are a chain of rf.
  const Relation synchronizes_with = releasing * (fence * program.sb).Reflexive() * write * execution.rf.Closure() *
                                     (program.sb * fence).Reflexive() * acquiring;
  return (program.sb | synchronizes_with).Closure();
}

bool IsSequentiallyConsistent(const Program& program, const Execution& execution) {
  return (program.sb | execution.rf | execution.mo | execution.rb).IsAcyclic();
}

bool IsRc11Consistent(const Program& program, const Execution& execution) {
  if (!(program.sb | execution.rf).IsAcyclic()) return false;

  const Relation hb = HappensBefore(program, execution);
  const Relation eco = (execution.rf | execution.mo | execution.rb).Closure();
  if (!(hb * eco.Reflexive()).IsIrreflexive()) return false;

  const EventSet seq_cst = EventsWithOrder(program, execution, {kSeqCst});
  if (seq_cst == 0) return true;
  const Relation sc = Relation::Identity(seq_cst);
  const Relation sc_fence = Relation::Identity(seq_cst & program.fences);
  const Relation& across = program.sb_across_variables;
  const Relation scb =
      program.sb | across * hb * across | hb.Within(program.same_variable) | execution.mo | execution.rb;
  const Relation psc_base = (sc | sc_fence * hb) * scb * (sc | hb * sc_fence);
  const Relation psc_fences = sc_fence * (hb | hb * eco * hb) * sc_fence;
  return (psc_base | psc_fences).IsAcyclic();
}

// Tries every combination of one history for each variable.
class Enumeration {
 public:
  using Model = bool (*)(const Program&, const Execution&);

  Enumeration(const Litmus& litmus, Model is_consistent) : program_(litmus), is_consistent_(is_consistent) {
    for (const EventSet accesses : program_.variables) histories_.push_back(HistoriesOf(program_, accesses));
    outcome_.finals.resize(histories_.size());
    Choose(0, Execution());
  }

  std::set<Outcome> TakeOutcomes() { return std::move(outcomes_); }

 private:
  void Choose(std::size_t variable, const Execution& execution) {
    if (variable == histories_.size()) return Judge(execution);
    for (const History& history : histories_[variable]) {
      outcome_.finals[variable] = history.value;
      Choose(variable + 1, Combine(execution, history.execution));
    }
  }

  void Judge(const Execution& execution) {
    outcome_.reads.clear();
    for (int event = 0; event < program_.size(); ++event) {
      if (program_.events[event].reads()) outcome_.reads.push_back(execution.seen[event]);
    }
    if (!outcomes_.contains(outcome_) && is_consistent_(program_, execution)) outcomes_.insert(outcome_);
  }

  const Program program_;
  const Model is_consistent_;
  std::vector<std::set<History>> histories_;
  Outcome outcome_;
  std::set<Outcome> outcomes_;
};

// An execution differs from every interleaving only if it has a cycle that passes through threads and variables in
// turn. So each thread is drawn to begin at the variable where the one before it ended, with a conflicting access, and
// the last one ends where the first began. A few stray accesses then make release sequences and longer cycles.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed), strong_percent_(Pick({10, 40, 60, 80, 100})) {}

  Litmus Draw() {
    const int threads = Pick({2, 2, 3, 3, 3, 4});
    const int variables = threads == 2 ? 2 : Pick({2, 3});
    Litmus litmus = {variables, DrawCycle(threads, variables)};
    for (int strays = threads == 4 ? Pick({0, 0, 1}) : Pick({0, 1, 1, 2}); strays > 0; --strays) {
      std::vector<Instruction>& thread = litmus.threads[Below(threads)];
      const int place = Below(thread.size() + 1);
      const int variable = Below(variables);
      thread.insert(thread.begin() + place, Chance(60) ? DrawWrite(variable) : DrawRead(variable));
    }
    for (std::vector<Instruction>& thread : litmus.threads) {
      if (thread.size() < 2 || !Chance(fence_percent_)) continue;
      const int place = 1 + Below(thread.size() - 1);
      const std::memory_order order = Pick({kAcquire, kRelease, kAcqRel, kSeqCst, kSeqCst, kSeqCst});
      thread.insert(thread.begin() + place, {.operation = Operation::kFence, .order = order});
    }
    AssignValues(litmus);
    return litmus;
  }

 private:
  // The standard's distributions differ between libraries, but its engines do not.
  int Below(std::size_t bound) { return static_cast<int>(random_() % bound); }
  bool Chance(int percent) { return Below(100) < percent; }

  template <class T>
  T Pick(std::initializer_list<T> options) {
    return options.begin()[Below(options.size())];
  }

  std::memory_order DrawOrder(std::initializer_list<std::memory_order> strong) {
    if (!Chance(strong_percent_)) return kRelaxed;
    return Chance(seq_cst_percent_) ? kSeqCst : Pick(strong);
  }

  Instruction DrawUpdate(int variable) {
    Instruction update = {Pick({Operation::kExchange, Operation::kFetchAdd, Operation::kCas, Operation::kCas}),
                          variable, DrawOrder({kAcquire, kRelease, kAcqRel})};
    if (update.operation == Operation::kCas) update.failure_order = DrawOrder({kRelaxed, kAcquire});
    return update;
  }

  Instruction DrawRead(int variable) {
    return Chance(15) ? DrawUpdate(variable) : Instruction{Operation::kLoad, variable, DrawOrder({kAcquire})};
  }

  Instruction DrawWrite(int variable) {
    return Chance(25) ? DrawUpdate(variable) : Instruction{Operation::kStore, variable, DrawOrder({kRelease})};
  }

  std::vector<std::vector<Instruction>> DrawCycle(int threads, int variables) {
    std::vector<std::vector<Instruction>> cycle(threads);
    int variable = 0;
    int moves_left = variables;
    bool must_write = true;
    for (int thread = 0; thread < threads; ++thread) {
      const auto append = [&] {
        const bool writes = must_write || Chance(35);
        cycle[thread].push_back(writes ? DrawWrite(variable) : DrawRead(variable));
        return writes;
      };
      bool wrote = append();
      // Each variable is left by one thread, and the last of them returns to variable 0. Other threads stay where they
      // are, as the writers of IRIW do.
      if (Below(threads - thread) < moves_left) {
        --moves_left;
        variable = (variable + 1) % variables;
        must_write = false;
        wrote = append();
      }
      must_write = !wrote;
    }
    return cycle;
  }

  // Each write gets its own bit, so that a value tells which writes made it. A CAS expects 0 or another write's value.
  void AssignValues(Litmus& litmus) {
    std::vector<int> writes(litmus.variables);
    for (std::vector<Instruction>& thread : litmus.threads) {
      for (Instruction& instruction : thread) {
        if (instruction.operation == Operation::kLoad || instruction.operation == Operation::kFence) continue;
        instruction.value = 1 << writes[instruction.variable]++;
      }
    }
    for (std::vector<Instruction>& thread : litmus.threads) {
      for (Instruction& instruction : thread) {
        if (instruction.operation != Operation::kCas) continue;
        const int value = 1 << Below(writes[instruction.variable]);
        instruction.expected = value == instruction.value ? 0 : value;
      }
    }
  }

  std::mt19937_64 random_;
  const int strong_percent_;
  const int seq_cst_percent_ = Pick({10, 50, 85});
  const int fence_percent_ = Pick({0, 30, 90});
};

std::string NameOfVariable(std::size_t variable) {
  return variable < 3 ? std::string(1, "xyz"[variable]) : "v" + std::to_string(variable);
}

const char* NameOf(std::memory_order order) {
  constexpr std::array kNames = {"relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst"};
  return kNames.at(static_cast<std::size_t>(order));
}

void Print(const Instruction& instruction, std::ostream& text) {
  constexpr std::array kNames = {"load", "store", "exchange", "fetch_add", "cas", "fence"};
  const Operation operation = instruction.operation;
  if (operation != Operation::kFence) text << NameOfVariable(instruction.variable) << '.';
  text << kNames.at(static_cast<std::size_t>(operation)) << '(';
  if (operation == Operation::kCas) text << instruction.expected << " -> ";
  if (operation != Operation::kLoad && operation != Operation::kFence) text << instruction.value << ", ";
  text << NameOf(instruction.order);
  if (operation == Operation::kCas) text << ", " << NameOf(instruction.failure_order);
  text << ')';
}

}  // namespace

std::set<Outcome> AllowedOutcomes(const Litmus& litmus) { return Enumeration(litmus, IsRc11Consistent).TakeOutcomes(); }

std::set<Outcome> SequentiallyConsistentOutcomes(const Litmus& litmus) {
  return Enumeration(litmus, IsSequentiallyConsistent).TakeOutcomes();
}

Litmus DrawLitmus(std::uint64_t seed) { return Generator(seed).Draw(); }

std::string ToText(const Litmus& litmus) {
  std::ostringstream text;
  int reads = 0;
  for (std::size_t thread = 0; thread < litmus.threads.size(); ++thread) {
    text << "thread " << thread << ':';
    for (const Instruction& instruction : litmus.threads[thread]) {
      text << ' ';
      if (instruction.reads()) text << 'r' << reads++ << " = ";
      Print(instruction, text);
      text << ';';
    }
    text << '\n';
  }
  return text.str();
}

std::string ToText(const Outcome& outcome) {
  std::ostringstream text;
  for (std::size_t read = 0; read < outcome.reads.size(); ++read) {
    text << 'r' << read << '=' << outcome.reads[read] << ' ';
  }
  for (std::size_t variable = 0; variable < outcome.finals.size(); ++variable) {
    text << (variable == 0 ? "" : " ") << NameOfVariable(variable) << '=' << outcome.finals[variable];
  }
  return text.str();
}

void PrintTo(const Outcome& outcome, std::ostream* stream) { *stream << ToText(outcome); }

}  // namespace heaphammer::check::rc11
