#include <fmt/core.h>

#include <limits>

#include "harness/measure/child/called_allocator.h"
#include "harness/measure/child/holes.h"
#include "harness/measure/child/malloc_statistics.h"
#include "harness/measure/child/probed_source.h"
#include "harness/measure/child/releasing_backend.h"
#include "harness/measure/child/subjects.h"

namespace heaphammer {
namespace {

class BackendSource final : public CalledSource {
 public:
  explicit BackendSource(const TrialSpec& spec) : backend_(spec) {}

  std::uint64_t WithAllocator(const Use& use) override {
    return backend_.WithClient([&](Backend::Client& client) {
      const auto [allocate, release] = client.calls();
      return use({allocate, release, &client, backend_.region(), &client.stats});
    });
  }
  void Settle() override { backend_.Settle(); }
  void Report(Measurement& measured) override { backend_.Report(measured); }

  std::optional<std::size_t> UsableBytes(void* /*block*/, std::size_t bytes) const override {
    return backend_.backend().BlockBytes(bytes);
  }

  // What has left the wilderness is held, holes and all, for no page goes back to the kernel.
  void Survey(Reading& reading) const override {
    const Range region = backend_.region();
    reading.held_bytes = backend_.backend().used_bytes();
    reading.breakdown->unused_bytes = region.size() - *reading.held_bytes;
    if (const RangePool* pool = backend_.backend().free_memory()) reading.holes = SurveyHoles(*pool, region.begin);
  }

 private:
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
  void Settle() override { counters.emplace(); }
  void Report(Measurement& measured) override { measured.contention = counters->Read(); }

  std::optional<std::size_t> UsableBytes(void* block, std::size_t /*bytes*/) const override {
    return MallocUsableBytes(block);
  }
  void Survey(Reading& reading) const override { reading.held_bytes = MallocHeldBytes(); }

  std::optional<MallocCounters> counters;
};

Measurement MeasureOn(const TrialSpec& spec, CalledSource&& source) {
  const auto measure = spec.contender.reclaim == Reclaim::kCount ? MeasureCounted : MeasureCalled;
  if (!spec.test.measures.any()) return measure(spec.test, source);
  ProbedSource probed(spec.test, source);
  return measure(spec.test, probed);
}

bool RefusesWhenEmpty(const Plugin& plugin, std::size_t heap_bytes, std::size_t bytes) {
  return PluginSource(plugin, heap_bytes).WithAllocator([&](CalledAllocator calls) {
    return calls.allocate(calls.thread, bytes) == nullptr;
  }) != 0;
}

}  // namespace

Measurement MeasureCalledBackend(const TrialSpec& spec) { return MeasureOn(spec, BackendSource(spec)); }

Measurement MeasureCalledMalloc(const TrialSpec& spec) { return MeasureOn(spec, MallocSource()); }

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
