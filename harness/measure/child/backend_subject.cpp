#include <memory>
#include <mutex>

#include "allocators/backends/catalog.h"
#include "allocators/backends/lab_freelist_releasing.h"
#include "allocators/platform/reservation.h"
#include "harness/measure/child/passes.h"
#include "harness/measure/child/subjects.h"
#include "workloads/native_memory.h"

namespace heaphammer {
namespace {

// With a final class as Client the calls are inlined; with Backend::Client they are virtual.
template <class Client>
struct ClientAllocator {
  static constexpr bool kFrees = true;
  explicit ClientAllocator(Backend::Client& attached) : client(static_cast<Client&>(attached)) {}

  void* Allocate(std::size_t bytes, Contents /*contents*/) { return client.Allocate(AlignUp(bytes, kWordBytes)); }
  void Release(void* block, std::size_t bytes) { client.Release(block, AlignUp(bytes, kWordBytes)); }

  Client& client;
};

template <class Client>
class BackendSubject {
 public:
  explicit BackendSubject(Backend& backend) : backend_(backend) {}

  std::uint64_t WithMemory(auto use) {
    const std::unique_ptr<Backend::Client> client = backend_.Attach();
    NativeMemory<ClientAllocator<Client>> memory(*client);
    const std::uint64_t checksum = use(memory);
    client->Retire();
    const std::lock_guard lock(mutex_);
    stats_ += client->stats;
    return checksum;
  }

  void Settle() { stats_ = {}; }
  void Report(Measurement& measured) const { measured.contention = ContentionOf(stats_); }

 private:
  Backend& backend_;
  std::mutex mutex_;
  AllocationStats stats_;
};

template <class Client>
Measurement MeasureThrough(const Job& job, Backend& backend) {
  BackendSubject<Client> subject(backend);
  return WarmUpAndMeasure(job, subject);
}

}  // namespace

Measurement MeasureReleasingBackend(const TrialSpec& spec) {
  const Reservation region(AlignDown(spec.test.heap_bytes, kPageBytes), Pages::kHuge);
  const std::unique_ptr<Backend> backend = FindBackend(spec.contender.backend)->make_releasing(region.range(), {});
  // A runtime would inline a fast path this short. The others take a lock, beside which a call is nothing.
  if (dynamic_cast<ReleasingLabFreeList*>(backend.get()) != nullptr) {
    return MeasureThrough<ReleasingLabFreeList::Client>(spec.test.job, *backend);
  }
  return MeasureThrough<Backend::Client>(spec.test.job, *backend);
}

}  // namespace heaphammer
