#pragma once

#include <exception>
#include <thread>

#include "workloads/scenario/heap_store.h"
#include "workloads/scenario/machine.h"
#include "workloads/scenario/turns.h"

namespace heaphammer::scenario {

// Runs a scenario's threads: each is a real thread with a mutator and an interpreter of its own, and they take turns.
// Main keeps the turn until it reaches a `thread` block. That thread keeps it until its block ends or it must wait on
// a monitor. A thread that waited goes on as soon as main has made that possible.
//
// It is made before the heap, which needs its address. Run's caller must call Stop before destroying main's mutator.
template <class M>
class ScenarioThreads final : public MonitorScheduler, public ThreadControl {
 public:
  using Store = HeapStore<M>;

  ScenarioThreads(const Program& program, Observer& observer)
      : program_(program), observer_(observer), threads_(program.threads.size()) {}

  // Runs the top level on the calling thread. Throws what any thread's Machine throws.
  void Run(M& mutator, Store& store, Machine<Store>& machine) {
    threads_[Turns::kMain].Attach(mutator, store, machine);
    machine.set_threads(*this);
    store.TakeTurn();
    try {
      machine.Run();
    } catch (const Unwind&) {
      std::rethrow_exception(failure_);
    }
    for (std::size_t index = 1; index < threads_.size(); ++index) {
      if (threads_[index].block != nullptr) Say(index, "is still waiting when the scenario ends");
    }
  }

  // Unwinds the other threads, one at a time, wherever they are waiting.
  void Stop() {
    stopping_ = true;
    const Blocking blocked(*threads_[Turns::kMain].mutator);
    for (std::size_t index = 1; index < threads_.size(); ++index) {
      if (!threads_[index].thread.joinable()) continue;
      turns_.Give(index);
      threads_[index].thread.join();
    }
  }

  // Of the statement that is running, or that failed.
  std::uint32_t line() const { return failure_ ? failure_line_ : threads_[running_].machine->line(); }

  void RunBlock(std::uint32_t index, const Instruction* first) override {
    Thread& thread = threads_[index];
    if (thread.block != nullptr && !Yield([&] { return thread.block == nullptr; })) {
      throw Fault(
          fmt::format("thread {} is still blocked at line {}", program_.threads[index], thread.machine->line()));
    }
    thread.block = first;
    if (!thread.thread.joinable()) return Start(index);
    Yield([] { return true; });
  }

  void OfferTurn() override {
    if (running_ == Turns::kMain && !running().initializing() && turns_.AnyReady()) Yield([] { return true; });
  }

  void BeforeWaiting(Awaited awaited, const std::function<bool()>& ready) override {
    const bool may_time_out = awaited == Awaited::kNotification;
    // A thread that then used the class would wait for it outside this schedule, and for ever.
    if (running().initializing()) {
      if (may_time_out) return;
      throw Fault("a thread cannot block on a lock while it initialises a class");
    }
    Say(running_, may_time_out ? "waits to be notified" : "blocks until the lock is free");
    const bool got_it = Yield(ready, may_time_out);
    if (!got_it && !may_time_out) throw Fault("deadlock: main waits for a lock that no thread will release");
    Say(running_, !may_time_out ? "goes on with the lock"
                  : got_it      ? "was notified"
                                : "was not notified, and its wait times out");
  }

 private:
  // Ends a thread's interpreter because another thread failed, or because the scenario is over. It is no
  // std::exception, so that nothing on the way takes it for its own.
  struct Unwind {};

  struct Thread {
    void Attach(M& its_mutator, Store& its_store, Machine<Store>& its_machine) {
      mutator = &its_mutator;
      store = &its_store;
      machine = &its_machine;
    }

    M* mutator = nullptr;
    Store* store = nullptr;
    Machine<Store>* machine = nullptr;
    const Instruction* block = nullptr;  // The one that it has been given and has not finished.
    std::thread thread;
  };

  Machine<Store>& running() const { return *threads_[running_].machine; }

  void Say(std::size_t index, std::string_view what) {
    observer_.OnRemark(threads_[index].machine->line(), Remark::kThread,
                       fmt::format("{} {}", program_.threads[index], what));
  }

  // Returns whether `ready` holds now that the turn has come back.
  bool Yield(const std::function<bool()>& ready, bool may_time_out = false) {
    const std::size_t index = running_;
    Away([&] { turns_.Yield({index, ready, may_time_out}); });
    return ready();
  }

  // Gives up the turn for the length of `wait`. The top level's variables go with the turn.
  template <class Wait>
  void Away(Wait wait) {
    const std::size_t index = running_;
    Thread& thread = threads_[index];
    thread.machine->GiveUpVariables();
    {
      const Blocking blocked(*thread.mutator);
      wait();
    }
    if (stopping_ || failure_) throw Unwind();
    running_ = index;
    thread.store->TakeTurn();
    thread.machine->TakeVariables();
  }

  void Start(std::uint32_t index) {
    Away([&] {
      threads_[index].thread = std::thread([this, index] {
        turns_.Await(index);
        Work(index);
        turns_.Give(Turns::kMain);
      });
      turns_.Yield({Turns::kMain, [] { return true; }}, index);
    });
  }

  void Work(std::uint32_t index) {
    Thread& thread = threads_[index];
    const Thread& main = threads_[Turns::kMain];
    failure_line_ = main.machine->line();
    try {
      M mutator(main.mutator->heap());
      Store store(*main.store, mutator);
      Machine<Store> machine(*main.machine, store, index);
      const ScopeExit note_line([&] { failure_line_ = stopping_ ? failure_line_ : machine.line(); });
      thread.Attach(mutator, store, machine);
      running_ = index;
      store.TakeTurn();
      machine.TakeVariables();
      while (true) {
        machine.RunBlock(thread.block);
        thread.block = nullptr;
        Yield([&] { return thread.block != nullptr; });
      }
    } catch (const Unwind&) {
      return;
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  const Program& program_;
  Observer& observer_;
  Turns turns_;
  std::vector<Thread> threads_;
  std::size_t running_ = Turns::kMain;
  bool stopping_ = false;
  std::exception_ptr failure_;  // Of a thread other than main.
  std::uint32_t failure_line_ = 0;
};

}  // namespace heaphammer::scenario
