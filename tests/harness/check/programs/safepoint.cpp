// Two mutators use the heap's own Safepoint. Each writes a plain word while it runs, and each stops the world once to
// collect both words, so a stop that misses a running thread is a data race.
#include "allocators/heap/threads/safepoint.h"

#include <cassert>
#include <thread>

#include "tests/harness/check/programs/stand_ins.h"

namespace {

using heaphammer::Safepoint;

struct Mutator {
  Safepoint::Running running = false;
  int allocated = 0;
};

int collected = 0;

void Park(Safepoint& safepoint, Mutator& self) {
  safepoint.Leave(self.running);
  safepoint.AwaitResume();
  safepoint.Enter(self.running);
}

void Run(Safepoint& safepoint, Mutator& self, Mutator& other) {
  safepoint.Enter(self.running);
  ++self.allocated;

  while (!safepoint.TryRequest()) Park(safepoint, self);
  safepoint.AwaitStopped(other.running);
  collected += self.allocated + other.allocated;
  self.allocated = other.allocated = 0;
  safepoint.Resume();

  if (safepoint.requested()) Park(safepoint, self);
  ++self.allocated;
  safepoint.Leave(self.running);
}

}  // namespace

int main() {
  ThreadExecutor executor;
  const auto gang = heaphammer::Gang::Make(1, executor);
  Safepoint safepoint(*gang, 0);
  safepoint.SetThreadCount(2);
  Mutator first;
  Mutator second;
  std::thread thread([&] { Run(safepoint, second, first); });
  Run(safepoint, first, second);
  thread.join();
  assert(collected + first.allocated + second.allocated == 4);
}
