// What the interpreter and the memory under it have in common. heap_store.h documents a store's operations.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

enum class BuiltinKind { kReference, kQueue, kLoader };

// What a store needs of its interpreter.
class StoreClient {
 public:
  virtual std::uint32_t line() const = 0;
  virtual const Instruction& running() const = 0;
  virtual std::uint32_t thread() const = 0;  // An index into Program::threads.
  virtual void RunInitializer(ClassIndex index) = 0;
  virtual std::string NameOfRoot(std::size_t slot) const = 0;

 protected:
  ~StoreClient() = default;
};

// What an interpreter needs for a scenario that has several threads.
class ThreadControl {
 public:
  // Gives that thread the block that starts at `first`, and returns when it has ended it or must wait.
  virtual void RunBlock(std::uint32_t thread, const Instruction* first) = 0;

  // Lets the threads go on that were waiting for what the running one has just done to a monitor.
  virtual void OfferTurn() = 0;

 protected:
  ~ThreadControl() = default;
};

template <class Action>
class ScopeExit {
 public:
  explicit ScopeExit(Action action) : action_(std::move(action)) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { action_(); }

 private:
  Action action_;
};

}  // namespace heaphammer::scenario
