#include <fmt/core.h>

#include <limits>

#include "allocators/backends/lab_freelist_releasing.h"
#include "harness/measure/child/called_allocator.h"
#include "harness/measure/child/releasing_backend.h"
#include "harness/measure/child/subjects.h"

namespace heaphammer {
namespace {

class BackendSource final : public CalledSource {
 public:
  explicit BackendSource(const TrialSpec& spec) : backend_(spec) {}

  std::uint64_t WithAllocator(const Use& use) override {
    return backend_.WithClient([&](Backend::Client& client) {
      // The others take a lock, beside which a second, virtual call is nothing.
      auto* const lock_free = dynamic_cast<ReleasingLabFreeList::Client*>(&client);
      return use(lock_free != nullptr ? CallsOn(*lock_free) : CallsOn(client));
    });
  }
  void Settle() override { backend_.Settle(); }
  void Report(Measurement& measured) override { backend_.Report(measured); }

 private:
  template <class Client>
  CalledAllocator CallsOn(Client& client) const {
    return {[](void* thread, std::size_t bytes) { return static_cast<Client*>(thread)->Allocate(bytes); },
            [](void* thread, void* block, std::size_t bytes) { static_cast<Client*>(thread)->Release(block, bytes); },
            &client, backend_.region()};
  }

  ReleasingBackend backend_;
};

class PluginSource final : public CalledSource {
 public:
  PluginSource(const Plugin& plugin, std::size_t heap_bytes)
      : plugin_(plugin),
        region_(AlignDown(heap_bytes, kPageBytes), Pages::kHuge),
        allocator_(plugin.create(region_.range().begin, region_.range().size())) {
    if (allocator_ == nullptr) {
      throw UnsupportedError(fmt::format("hh_create refuses a region of {}", FormatSize(region_.range().size())));
    }
  }
  PluginSource(const PluginSource&) = delete;
  PluginSource& operator=(const PluginSource&) = delete;
  ~PluginSource() override {
    if (plugin_.destroy != nullptr) plugin_.destroy(allocator_);
  }

  std::uint64_t WithAllocator(const Use& use) override {
    const auto detach = [this](void* thread) {
      if (plugin_.detach != nullptr) plugin_.detach(thread);
    };
    const std::unique_ptr<void, decltype(detach)> handle(plugin_.Attach(allocator_), detach);
    if (handle != nullptr) return use({plugin_.allocate, plugin_.release, handle.get(), region_.range()});
    // Other threads may be waiting for this one, so it takes part until it fails in a way that they hear of.
    use({Unattached, [](void* /*thread*/, void* /*block*/, std::size_t /*bytes*/) {}, nullptr, {}});
    Unattached(nullptr, 0);
  }

 private:
  [[noreturn]] static void* Unattached(void* /*thread*/, std::size_t /*bytes*/) {
    throw UnsupportedError("hh_attach refuses one of the threads");
  }

  const Plugin plugin_;
  const Reservation region_;
  void* const allocator_;
};

struct MallocSource final : CalledSource {
  std::uint64_t WithAllocator(const Use& use) override {
    const Range anywhere = {reinterpret_cast<std::byte*>(kWordBytes),
                            reinterpret_cast<std::byte*>(std::numeric_limits<std::intptr_t>::max())};
    return use({[](void* /*thread*/, std::size_t bytes) { return MallocAllocator::allocate(bytes); },
                [](void* /*thread*/, void* block, std::size_t /*bytes*/) { MallocAllocator::release(block); }, nullptr,
                anywhere});
  }
};

Measurement MeasureOn(const TrialSpec& spec, CalledSource&& source) {
  return (spec.contender.reclaim == Reclaim::kCount ? MeasureCounted : MeasureCalled)(spec.test.job, source);
}

bool RefusesWhenEmpty(const Plugin& plugin, std::size_t heap_bytes, std::size_t bytes) {
  return PluginSource(plugin, heap_bytes).WithAllocator([&](CalledAllocator calls) {
    return calls.allocate(calls.thread, bytes) == nullptr;
  }) != 0;
}

}  // namespace

void CalledAllocator::Reject(void* block, std::size_t bytes) {
  if (block == nullptr) throw RefusedError(bytes);
  throw BadBlockError(block, bytes);
}

Measurement MeasureCalledBackend(const TrialSpec& spec) { return MeasureOn(spec, BackendSource(spec)); }

Measurement MeasureCountedMalloc(const TrialSpec& spec) { return MeasureOn(spec, MallocSource()); }

Measurement MeasureReleasingPlugin(const TrialSpec& spec, const Plugin& plugin) {
  const std::size_t heap_bytes = spec.test.heap_bytes;
  try {
    return MeasureOn(spec, PluginSource(plugin, heap_bytes));
  } catch (const RefusedError& refused) {
    if (refused.bytes > heap_bytes / 2 || !RefusesWhenEmpty(plugin, heap_bytes, refused.bytes)) throw;
    throw UnsupportedError(fmt::format("the backend refuses {} bytes from an empty region", refused.bytes));
  }
}

}  // namespace heaphammer
