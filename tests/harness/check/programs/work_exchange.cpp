// A leader and a helper trace a few objects through the collector's own WorkExchange and Gang. Each object must be
// visited once, and every visit must happen before the exchange ends.
#include "allocators/collectors/work_exchange.h"

#include <cassert>
#include <memory>

#include "tests/harness/check/programs/stand_ins.h"

#ifndef WORKERS
#define WORKERS 2
#endif

namespace {

using heaphammer::Task;
using heaphammer::WorkExchange;
using heaphammer::WorkStack;

constexpr std::size_t kObjects = 4;

int visits[kObjects];

void Work(WorkExchange& exchange, WorkStack& stack) {
  do {
    while (!stack.empty()) {
      exchange.Offer(stack, /*has_spare=*/stack.size() > 1);
      ++visits[stack.Pop().item()];
    }
  } while (exchange.Refill(stack));
}

struct Trace {
  explicit Trace(heaphammer::Gang& gang) : exchange(gang, 0, [this](int /*worker*/) { Help(); }) {}

  void Lead() {
    WorkStack stack;
    for (std::size_t object = 0; object < kObjects; ++object) stack.Push(Task::Item(object));
    Work(exchange, stack);
  }

  void Help() {
    WorkStack stack;
    if (exchange.Join()) Work(exchange, stack);
  }

  WorkExchange exchange;
};

}  // namespace

int main() {
  ThreadExecutor executor;
  const auto gang = heaphammer::Gang::Make(WORKERS, executor);
  // The trace is on the heap, so that a helper that outstays it uses freed memory.
  std::make_unique<Trace>(*gang)->Lead();
  for (const int count : visits) assert(count == 1);
}
