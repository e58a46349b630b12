// One thread hands a plain value to another through the heap's own Monitor.
#include "allocators/heap/locks/monitor.h"

#include <cassert>
#include <thread>

#include "allocators/heap/threads/mutator_thread.h"

// A monitor needs only a mutator's address, and these two calls around a wait. No collection runs here, so they have
// nothing to do, and no heap has to be made.
void heaphammer::MutatorThread::Enter() {}
void heaphammer::MutatorThread::Leave() {}

namespace {

using heaphammer::MutatorThread;

#ifdef TIMED
constexpr std::optional<std::chrono::nanoseconds> kTimeout = std::chrono::milliseconds(1);
#else
constexpr std::optional<std::chrono::nanoseconds> kTimeout;
#endif

struct alignas(MutatorThread) Identity {
  MutatorThread& mutator() { return *reinterpret_cast<MutatorThread*>(bytes); }

  std::byte bytes[sizeof(MutatorThread)];
};

// The heap has a scheduler only in a scenario. Without one, the conditions that a scheduler is given are never reached.
#ifdef SCHEDULED
struct Scheduler : heaphammer::MonitorScheduler {
  void BeforeWaiting(Awaited /*awaited*/, const std::function<bool()>& ready) override { ready(); }
} the_scheduler;
Scheduler* const scheduler = &the_scheduler;
#else
heaphammer::MonitorScheduler* const scheduler = nullptr;
#endif

Identity producer;
Identity consumer;
int message = 0;

void Consume(heaphammer::Monitor& monitor) {
  monitor.Enter(consumer.mutator());
  if (message == 0) {
    const bool notified = monitor.Wait(consumer.mutator(), kTimeout);
    assert(notified || kTimeout);
    assert(notified == (message != 0));
  }
  assert(monitor.IsOwnedBy(consumer.mutator()));
  monitor.Exit();
}

}  // namespace

int main() {
  heaphammer::Monitor monitor(scheduler);
  monitor.Inherit(&producer.mutator(), 1, 0);
  std::thread thread([&] { Consume(monitor); });
  monitor.Exit();

  monitor.Enter(producer.mutator());
  message = 42;
  monitor.NotifyOne();
  monitor.Exit();

  thread.join();
  assert(monitor.idle());
}
