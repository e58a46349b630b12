// How a heap is set up. flags.h fills this in from HotSpot's flags.
#pragma once

#include <functional>
#include <iosfwd>
#include <optional>
#include <string>

#include "allocators/backends/catalog.h"
#include "allocators/collectors/generations.h"
#include "allocators/objects/layout.h"
#include "allocators/platform/threads.h"

namespace heaphammer {

class Collectors;
class MonitorScheduler;
class MutatorListener;
struct CollectorSetup;

// Makes rare paths common, for tests. None of it is on a fast path.
struct HeapStress {
  bool always_share = false;            // Collect in parallel, however small the collection.
  unsigned fail_promotion_every = 0;    // Make every nth scavenge run out of room.
  unsigned delay_every = 0;             // Yield or sleep at about each nth step of the safepoint protocol.
  std::size_t collect_every_bytes = 0;  // Collect whenever a thread has allocated about this much.

  // If set, this receives the heap's own collectors and returns the ones to use: a decorator, or a replacement.
  std::function<std::unique_ptr<Collectors>(std::unique_ptr<Collectors> own, const CollectorSetup& setup)>
      replace_collectors{};
};

enum class Policy {
  kHotSpot,
  kTextbook,  // As JVM textbooks tell it: see docs/policy.md.
};

enum class Access { kDirect, kHandle };

enum class OldForm { kCompacted, kSwept };

// HotSpot's -XX:+Use...GC flags. Here they select only the thread count, old's form and the names in logs.
struct CollectorChoice {
  bool serial = false;  // One collector thread.
  bool parallel = false;
  bool par_new = false;
  bool mark_sweep = false;  // A swept old generation, whatever the backend.
};

struct DiagnosticOptions {
  bool print_gc = false;
  bool print_gc_details = false;
  bool print_tlab = false;
  bool print_tenuring_distribution = false;
  bool print_time_stamps = false;
  bool log_gc = false;
  bool log_gc_details = false;
  std::ostream* log = nullptr;  // Outlives the heap; null for standard output.
  bool dump_before_full = false;
  bool dump_on_out_of_memory = false;
  std::string dump_path{};
};

struct HeapOptions {
  static constexpr std::size_t kMinHeapBytes = 2 * kMiB;
  static constexpr std::size_t kMaxHeapBytes = 32 * kGiB;
  static constexpr unsigned kMaxCollectorThreads = 1024;

  // Unless the young generation's size is fixed, the spaces share the heap as the load requires.
  bool adaptive() const { return adaptive_sizing && !young_bytes && !new_ratio; }

  LayoutRules layout_rules() const {
    // JDK 8 compresses class pointers only along with references.
    const bool narrow_class = compressed_class_pointers && (compressed_references || jdk != 8);
    return {.header_bytes = compact_headers ? 8U : (narrow_class ? 12U : 16U),
            .reference_bytes = compressed_references ? 4U : 8U,
            .alignment_bytes = object_alignment_bytes,
            .jdk = static_cast<std::uint16_t>(jdk),
            .allocation_style = static_cast<std::uint16_t>(fields_allocation_style.value_or(1))};
  }

  // Whether threads must use GeneralMutator in place of Mutator.
  bool needs_general_model() const {
    return force_general_model || layout_rules() != LayoutRules{} || access == Access::kHandle || biased_locking;
  }

  // Objects of this size or more are allocated in old; SIZE_MAX if none is.
  std::size_t effective_pretenure_bytes() const {
    const std::size_t bytes = pretenure_bytes.value_or(policy == Policy::kTextbook ? kMiB : 0);
    return bytes == 0 ? SIZE_MAX : bytes;
  }
  bool pretenures(std::size_t bytes) const { return bytes >= effective_pretenure_bytes(); }

  std::size_t heap_bytes = 512 * kMiB;  // All generations together. Rounded up to 2 MiB.
  std::size_t initial_heap_bytes = 0;   // The least size of an adaptive heap. Pages are committed when first used.
  unsigned uncommit_delay_ms = 2000;    // An adaptive heap that is idle for so long gives its pages back; 0 for never.
  std::string backend = "tlab";
  // If set, this makes Eden's backend, and `backend` chooses only the old generation's form. `region` is all the
  // addresses reserved for Eden; the heap then calls Backend::Reset with the part that is in use.
  std::function<std::unique_ptr<Backend>(Range region)> make_backend{};
  BackendOptions buffers{};
  // ZeroTLAB: zero memory in bulk, ahead of allocation. If false, each object is zeroed as it is made, as small
  // instances always are.
  bool zero_at_refill = true;

  bool adaptive_sizing = true;
  std::optional<std::size_t> young_bytes{};
  std::optional<unsigned> new_ratio{};       // Old to young. With fixed sizes the default is 2.
  std::optional<unsigned> survivor_ratio{};  // Eden to one survivor space. With fixed sizes the default is 8.

  Policy policy = Policy::kHotSpot;
  unsigned max_tenuring_threshold = 15;
  unsigned target_survivor_percent = 50;
  std::optional<std::size_t> pretenure_bytes{};  // 0 for none.
  unsigned soft_ms_per_free_mib = 1000;          // SoftRefLRUPolicyMSPerMB.
  bool disable_explicit_collection = false;      // Ignore requests for a full collection.

  std::optional<OldForm> old_form{};  // If not set, swept with a free-list backend or mark_sweep, and else compacted.
  CollectorChoice collectors{};
  unsigned collector_threads = 0;  // 0 for one a core.
  Executor* executor = nullptr;    // Outlives the heap; null for a oneTBB arena of the heap's own.

  bool compressed_references = true;
  bool compressed_class_pointers = true;
  unsigned object_alignment_bytes = 8;
  unsigned jdk = 17;                                  // The JDK to imitate where they differ: 8, 17 or 25.
  std::optional<unsigned> fields_allocation_style{};  // Of JDK 8.
  bool compact_headers = false;                       // Of JDK 25, and only for laying classes out.
  Access access = Access::kDirect;
  bool biased_locking = false;
  // Use GeneralMutator even with the default layout, as a baseline for timing the options above.
  bool force_general_model = false;

  // For an interpreter over this heap, such as that of scenarios. The heap itself does not use them.
  bool escape_analysis = true;
  bool eliminate_allocations = true;

  // These outlive the heap. See mutator_events.h.
  MutatorListener* mutator_listener = nullptr;
  MonitorScheduler* monitor_scheduler = nullptr;

  DiagnosticOptions diagnostics{};
  bool verify_before_collection = false;
  bool verify_after_collection = false;
  HeapStress stress{};
};

// Throws std::invalid_argument, naming the option, unless a heap can be made with these.
void Validate(const HeapOptions& options);

// Checks only the options that layout_rules() reads. It accepts layouts that can be printed but that no Heap supports,
// such as compact headers.
void ValidateLayout(const HeapOptions& options);

// The heap's size after rounding. The largest heap gives up 2 MiB so that no object has the null reference.
std::size_t UsableHeapBytes(const HeapOptions& options);

// HotSpot's division of the heap, for when sizes are fixed.
SpaceSizes FixedSizes(const HeapOptions& options);

}  // namespace heaphammer
