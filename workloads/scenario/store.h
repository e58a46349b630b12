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
  virtual void RunInitializer(ClassIndex index) = 0;
  virtual std::string NameOfRoot(std::size_t slot) const = 0;

 protected:
  ~StoreClient() = default;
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
