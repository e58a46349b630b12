// The child that runs a trial on the Boehm collector. It is apart so that all else builds and runs without that
// library.
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc.h>

#include <vector>

#include "allocators/platform/clock.h"
#include "allocators/platform/range.h"
#include "harness/measure/child/passes.h"
#include "harness/measure/child/subjects.h"
#include "workloads/native_memory.h"

namespace heaphammer {
namespace {

// Shows the collector this thread's stack for as long as it lives. The main thread is always registered.
class BoehmAllocator {
 public:
  static constexpr bool kFrees = false;

  BoehmAllocator() {
    GC_stack_base stack{};
    registered_ = GC_thread_is_registered() == 0 && GC_get_stack_base(&stack) == GC_SUCCESS &&
                  GC_register_my_thread(&stack) == GC_SUCCESS;
  }
  BoehmAllocator(const BoehmAllocator&) = delete;
  BoehmAllocator& operator=(const BoehmAllocator&) = delete;
  ~BoehmAllocator() {
    if (registered_) GC_unregister_my_thread();
  }

  static void* Allocate(std::size_t bytes, Contents contents) {
    return contents == Contents::kPlain ? GC_malloc_atomic(bytes) : GC_malloc(bytes);
  }
  static void Release(void* /*block*/, std::size_t /*bytes*/) {}

 private:
  bool registered_;
};

class BoehmSubject {
 public:
  // The whole heap is there from the start, which spares it the collections that it would make before growing.
  explicit BoehmSubject(std::size_t heap_bytes) {
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_max_heap_size(heap_bytes);
    const std::size_t growth = AlignDown(Excess(heap_bytes, GC_get_heap_size()), kPageBytes);
    if (growth > 0 && GC_expand_hp(growth) == 0) throw std::bad_alloc();
    GC_allow_register_threads();
    GC_set_on_collection_event(OnEvent);
  }

  static std::uint64_t WithMemory(auto use) {
    NativeMemory<BoehmAllocator> memory;
    return use(memory);
  }

  static void Settle() {
    GC_gcollect();
    pauses_ns_.clear();
  }

  static void Report(Measurement& measured) {
    measured.collections.full = pauses_ns_.size();
    measured.pause_ns = PercentilesOf(pauses_ns_);
  }

 private:
  // Called under the collector's lock. The world runs again by the last event, so it is safe to call malloc.
  static void OnEvent(GC_EventType event) {
    if (event == GC_EVENT_PRE_STOP_WORLD) stopped_at_ns_ = NowNs();
    if (event == GC_EVENT_POST_START_WORLD) pauses_ns_.push_back(NowNs() - stopped_at_ns_);
  }

  static inline std::uint64_t stopped_at_ns_ = 0;
  static inline std::vector<std::uint64_t> pauses_ns_;
};

Measurement MeasureBoehm(const TrialSpec& spec) {
  BoehmSubject subject(spec.test.heap_bytes);
  return WarmUpAndMeasure(spec.test.job, subject);
}

}  // namespace
}  // namespace heaphammer

int main() { return heaphammer::ServeTrial(heaphammer::MeasureBoehm); }
