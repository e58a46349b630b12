// The child that runs a trial on the Boehm collector. It is apart so that all else builds and runs without that
// library.
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <system_error>
#include <vector>

#include "allocators/platform/clock.h"
#include "allocators/platform/range.h"
#include "harness/measure/child/collected_allocator.h"
#include "harness/measure/child/passes.h"
#include "harness/measure/child/pauses.h"
#include "harness/measure/child/probe.h"
#include "harness/measure/child/subjects.h"

namespace heaphammer {
namespace {

// Shows the collector this thread's stack for as long as it lives. The main thread is always registered.
class Registration {
 public:
  Registration() {
    GC_stack_base stack{};
    registered_ = GC_thread_is_registered() == 0 && GC_get_stack_base(&stack) == GC_SUCCESS &&
                  GC_register_my_thread(&stack) == GC_SUCCESS;
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() {
    if (registered_) GC_unregister_my_thread();
  }

 private:
  bool registered_;
};

// The collector carries on when the kernel refuses it memory or a thread, with a smaller heap or fewer markers, and
// tells of it only by a warning.
class Refusals {
 public:
  static void OnWarning(char* format, GC_word /*argument*/) {
    const auto says = [text = std::string_view(format)](std::string_view words) {
      return text.find(words) != std::string_view::npos;
    };
    if (std::ranges::any_of(kOfMemory, says)) memory_ = true;
    if (says("Marker thread creation failed")) thread_ = true;
  }

  static void ThrowIfAny(std::uint64_t heap_bytes) {
    if (memory_) {
      throw std::system_error(std::make_error_code(std::errc::not_enough_memory),
                              "the kernel refuses Boehm the memory for a heap of " + FormatSize(heap_bytes));
    }
    if (thread_) {
      throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                              "Boehm cannot start its marker threads");
    }
  }

 private:
  // Reaching the maximum size of the heap gives none of these.
  static constexpr std::array<std::string_view, 4> kOfMemory = {"Failed to expand heap", "Header allocation failed",
                                                                "Failed to grow mark stack",
                                                                "Out of memory - trying to allocate"};

  static inline std::atomic<bool> memory_ = false;
  static inline std::atomic<bool> thread_ = false;
};

// It cannot tell what is live without collecting, so as a gauge it gives only the blocks in use.
class BoehmSubject : Gauge {
 public:
  // The whole heap is there from the start, which spares it the collections that it would make before growing.
  explicit BoehmSubject(const Case& test) : test_(test) {
    GC_set_warn_proc(Refusals::OnWarning);
    GC_INIT();
    CollectedAllocator::allocate = GC_malloc;
    CollectedAllocator::allocate_plain = GC_malloc_atomic;
    if (GC_get_heap_size() > test.heap_bytes) throw UnsupportedError("GC_INITIAL_HEAP_SIZE is more than --heap");
    GC_set_max_heap_size(test.heap_bytes);
    // When no collection is due by its own rule, the collector tries to grow, and by default returns null if it cannot.
    GC_set_max_retries(1);
    const std::size_t growth = AlignDown(Excess(test.heap_bytes, GC_get_heap_size()), kPageBytes);
    if (growth > 0) GC_expand_hp(growth);
    GC_allow_register_threads();
    Refusals::ThrowIfAny(test.heap_bytes);
    GC_set_on_collection_event(OnEvent);
  }

  std::uint64_t WithMemory(auto use) {
    const Registration registration;
    NativeMemory<CollectedAllocator> memory;
    if (instrument_) probe_ = &instrument_->Attach({.pauses = [] { return stops_.load(); }});
    return use(memory);
  }

  void Settle() {
    GC_gcollect();
    pauses_.clear();
    most_held_bytes_ = 0;
    if (!test_.measures.any()) return;
    instrument_ = MakeInstrument(test_, *this);
    CollectedAllocator::allocate = Probed<GC_malloc>;
    CollectedAllocator::allocate_plain = Probed<GC_malloc_atomic>;
  }

  void Report(Measurement& measured) {
    if (instrument_) return instrument_->Report(measured);
    measured.collections.full = pauses_.size();
    ReportPauses(pauses_, measured);
  }

 private:
  template <auto kAllocate>
  static void* Probed(std::size_t bytes) {
    probe_->BeforeAllocation();
    void* const block = kAllocate(bytes);
    probe_->AfterAllocation();
    return block;
  }

  Reading Read() override {
    GC_word heap_bytes = 0;
    GC_word free_bytes = 0;
    GC_get_heap_usage_safe(&heap_bytes, &free_bytes, nullptr, nullptr, nullptr);
    return {.held_bytes = std::max(heap_bytes - free_bytes, most_held_bytes_.exchange(0))};
  }

  // Called under the collector's lock. The world runs again by the last event, so it is safe to call malloc.
  static void OnEvent(GC_EventType event) {
    if (event == GC_EVENT_PRE_STOP_WORLD) pause_.start_ns = NowNs();
    if (event == GC_EVENT_POST_STOP_WORLD) {
      pause_.time_to_safepoint_ns = NowNs() - pause_.start_ns;
      most_held_bytes_ = std::max(most_held_bytes_.load(), GC_get_heap_size() - GC_get_free_bytes());
      ++stops_;
    }
    if (event == GC_EVENT_POST_START_WORLD) {
      pause_.duration_ns = NowNs() - pause_.start_ns;
      pauses_.push_back(pause_);
    }
  }

  static inline Pause pause_;
  static inline std::vector<Pause> pauses_;
  static inline std::atomic<std::uint64_t> stops_ = 0;
  static inline std::atomic<std::size_t> most_held_bytes_ = 0;  // Since the last reading.
  static inline thread_local Probe* probe_ = nullptr;

  const Case& test_;
  std::unique_ptr<Instrument> instrument_;
};

Measurement MeasureBoehm(const TrialSpec& spec) {
  BoehmSubject subject(spec.test);
  try {
    Measurement measured = WarmUpAndMeasure(spec.test, subject);
    Refusals::ThrowIfAny(spec.test.heap_bytes);
    return measured;
  } catch (const std::bad_alloc&) {
    Refusals::ThrowIfAny(spec.test.heap_bytes);
    throw;
  }
}

}  // namespace
}  // namespace heaphammer

int main() { return heaphammer::ServeTrial(heaphammer::MeasureBoehm); }
