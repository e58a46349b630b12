#include "allocators/heap/flags.h"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "allocators/platform/suggestion.h"

namespace heaphammer {
namespace {

using enum Flag::Kind;

template <class T>
void Assign(T& option, Flag::Value value) {
  option = static_cast<T>(value.number);
}

template <class T>
void Assign(std::optional<T>& option, Flag::Value value) {
  Assign(option.emplace(), value);
}

void Assign(std::string& option, Flag::Value value) { option = value.text; }

// Sets options.*first.*second and so on.
template <auto... kPath>
void Set(HeapOptions& options, Flag::Value value) {
  Assign((options.*....*kPath), value);
}

template <auto kOption>
constexpr auto kSetBuffers = Set<&HeapOptions::buffers, kOption>;
template <auto kOption>
constexpr auto kSetCollector = Set<&HeapOptions::collectors, kOption>;
template <auto kOption>
constexpr auto kSetDiagnostic = Set<&HeapOptions::diagnostics, kOption>;

constexpr std::array kHeapFlags = {
    Flag{"Xmx", kAttachedSize, "the size of all generations together", Set<&HeapOptions::heap_bytes>},
    Flag{"Xms", kAttachedSize, "the least size of an adaptive heap; pages are committed on first use",
         Set<&HeapOptions::initial_heap_bytes>},
    Flag{"UncommitDelay", kNumber, "idle milliseconds until an adaptive heap gives its pages back (2000; 0: never)",
         Set<&HeapOptions::uncommit_delay_ms>},
    Flag{"Xmn", kAttachedSize, "fixes the size of the young generation", Set<&HeapOptions::young_bytes>},
    Flag{"MaxHeapSize", kSize, "the same as -Xmx", Set<&HeapOptions::heap_bytes>},
    Flag{"InitialHeapSize", kSize, "the same as -Xms", Set<&HeapOptions::initial_heap_bytes>},
    Flag{"MaxNewSize", kSize, "the same as -Xmn", Set<&HeapOptions::young_bytes>},
    Flag{"NewSize", kSize, "the same, unless an earlier -Xmn or MaxNewSize is larger",
         [](HeapOptions& options, Flag::Value value) {
           options.young_bytes = std::max<std::size_t>(options.young_bytes.value_or(0), value.number);
         }},
    Flag{"NewRatio", kNumber, "fixes old at this many times young", Set<&HeapOptions::new_ratio>},
    Flag{"SurvivorRatio", kNumber, "Eden is this many times a survivor space (8 when sizes are fixed)",
         Set<&HeapOptions::survivor_ratio>},
    Flag{"UseAdaptiveSizePolicy", kSwitch, "size Eden by what survives, unless young is fixed (on)",
         Set<&HeapOptions::adaptive_sizing>},
    Flag{"MaxTenuringThreshold", kNumber,
         "the age at which a survivor is promoted at the latest; 16: never by age (15)",
         Set<&HeapOptions::max_tenuring_threshold>},
    Flag{"TargetSurvivorRatio", kNumber, "percent of a survivor space above which the threshold falls (50)",
         Set<&HeapOptions::target_survivor_percent>},
    Flag{"PretenureSizeThreshold", kSize, "objects of this size or more are made old (0: none)",
         Set<&HeapOptions::pretenure_bytes>},
    Flag{"SoftRefLRUPolicyMSPerMB", kNumber, "milliseconds that an unused soft reference holds, per free MiB (1000)",
         Set<&HeapOptions::soft_ms_per_free_mib>},
    Flag{"DisableExplicitGC", kSwitch, "ignore requests for a full collection (off)",
         Set<&HeapOptions::disable_explicit_collection>},
    Flag{"UseTLAB", kSwitch, "let tlab and lab-freelist grant buffers (on)", kSetBuffers<&BackendOptions::use_buffers>},
    Flag{"TLABSize", kSize, "the size of lab-freelist's buffers, and of tlab's until it resizes them (0: automatic)",
         kSetBuffers<&BackendOptions::buffer_bytes>},
    Flag{"ResizeTLAB", kSwitch, "size each thread's TLAB by its share of allocation (on)",
         kSetBuffers<&BackendOptions::resize_buffers>},
    Flag{"TLABWasteTargetPercent", kNumber, "the share of Eden that TLAB tails may waste (1)",
         kSetBuffers<&BackendOptions::waste_target_percent>},
    Flag{"UseEdenLanes", kSwitch, "under adaptive sizing, start each busy thread of tlab in its own part of Eden (on)",
         kSetBuffers<&BackendOptions::use_lanes>},
    Flag{"ZeroTLAB", kSwitch, "zero buffers ahead of use, not each array or large object as it is made (on)",
         Set<&HeapOptions::zero_at_refill>},
    Flag{"ParallelGCThreads", kNumber, "the most threads in a collection (0: one a core)",
         Set<&HeapOptions::collector_threads>},
    Flag{"UseSerialGC", kSwitch, "collect on one thread (off)", kSetCollector<&CollectorChoice::serial>},
    Flag{"UseParallelGC", kSwitch, "collect on ParallelGCThreads, as by default",
         kSetCollector<&CollectorChoice::parallel>},
    Flag{"UseParNewGC", kSwitch, "the same, and may go with UseConcMarkSweepGC",
         kSetCollector<&CollectorChoice::par_new>},
    Flag{"UseConcMarkSweepGC", kSwitch, "sweep the old generation with any backend; it stops the world (off)",
         kSetCollector<&CollectorChoice::mark_sweep>},
    Flag{"server", kBare, "accepted, and changes nothing, as on any 64-bit JVM",
         [](HeapOptions& /*options*/, Flag::Value /*value*/) {}},
    Flag{"UseBiasedLocking", kSwitch, "bias an object to the first thread that locks it (off)",
         Set<&HeapOptions::biased_locking>},
    Flag{"DoEscapeAnalysis", kSwitch, "in scenarios, keep small objects that do not escape in the frame (on)",
         Set<&HeapOptions::escape_analysis>},
    Flag{"EliminateAllocations", kSwitch, "in scenarios, replace such objects by their fields (on)",
         Set<&HeapOptions::eliminate_allocations>},
    Flag{"UseCompressedOops", kSwitch, "4-byte references, not 8 (on)", Set<&HeapOptions::compressed_references>},
    Flag{"UseCompressedClassPointers", kSwitch, "12-byte headers, not 16 (on)",
         Set<&HeapOptions::compressed_class_pointers>},
    Flag{"ObjectAlignmentInBytes", kNumber, "a power of two from 8 to 256 (8)",
         Set<&HeapOptions::object_alignment_bytes>},
    Flag{"FieldsAllocationStyle", kNumber,
         "on JDK 8, references go first (0), last (1), or next to inherited ones (2) (1)",
         Set<&HeapOptions::fields_allocation_style>},
    Flag{"UseCompactObjectHeaders", kSwitch, "on JDK 25, 8-byte headers; only for `layout` (off)",
         Set<&HeapOptions::compact_headers>},
    Flag{"UseGeneralObjectModel", kSwitch,
         "look offsets up at run time, as other layouts, handles and biased locking must (off)",
         Set<&HeapOptions::force_general_model>},
    Flag{"PrintGC", kSwitch, "log one line a collection, in JDK 8's format (off)",
         kSetDiagnostic<&DiagnosticOptions::print_gc>},
    Flag{"verbose:gc", kBare, "the same as -XX:+PrintGC", kSetDiagnostic<&DiagnosticOptions::print_gc>},
    Flag{"PrintTLAB", kSwitch, "log each thread's use of tlab's buffers at each collection, in JDK 8's format (off)",
         kSetDiagnostic<&DiagnosticOptions::print_tlab>},
    Flag{"PrintGCDetails", kSwitch, "log collections in JDK 8's format (off)",
         kSetDiagnostic<&DiagnosticOptions::print_gc_details>},
    Flag{"PrintTenuringDistribution", kSwitch, "log the survivors' ages in JDK 8's format (off)",
         kSetDiagnostic<&DiagnosticOptions::print_tenuring_distribution>},
    Flag{"PrintGCTimeStamps", kSwitch,
         "start each record of PrintGC or PrintGCDetails with the heap's age in seconds (off)",
         kSetDiagnostic<&DiagnosticOptions::print_time_stamps>},
    Flag{"Xlog:gc", kBare, "log one line a collection, in JDK 17's format", kSetDiagnostic<&DiagnosticOptions::log_gc>},
    Flag{"Xlog:gc*", kBare, "the same, with each space's sizes and the heap at exit",
         kSetDiagnostic<&DiagnosticOptions::log_gc_details>},
    Flag{"HeapDumpBeforeFullGC", kSwitch, "write an HPROF dump before each full collection (off)",
         kSetDiagnostic<&DiagnosticOptions::dump_before_full>},
    Flag{"HeapDumpOnOutOfMemoryError", kSwitch, "write an HPROF dump when memory first runs out (off)",
         kSetDiagnostic<&DiagnosticOptions::dump_on_out_of_memory>},
    Flag{"HeapDumpPath", kText, "the file or folder for dumps, which never overwrite a file",
         kSetDiagnostic<&DiagnosticOptions::dump_path>},
    Flag{"VerifyBeforeGC", kSwitch, "check every live object before each collection (off)",
         Set<&HeapOptions::verify_before_collection>},
    Flag{"VerifyAfterGC", kSwitch, "check every live object after each collection (off)",
         Set<&HeapOptions::verify_after_collection>},
};

// A flag's parts as they were typed. ApplyFlag checks them against the kind of flag that the name stands for.
struct Spelling {
  std::string_view name;
  std::string_view value{};
  char sign = 0;
  bool extended = false;  // It began with -XX:
};

Spelling TakeApart(std::string_view flag) {
  constexpr std::string_view kExtended = "-XX:";
  if (!flag.starts_with(kExtended)) {
    if (!flag.starts_with('-')) return {};
    return flag.starts_with("-Xm") && flag.size() >= 4 ? Spelling{flag.substr(1, 3), flag.substr(4)}
                                                       : Spelling{flag.substr(1)};
  }
  flag.remove_prefix(kExtended.size());
  Spelling spelling = {.name = flag, .extended = true};
  if (flag.starts_with('+') || flag.starts_with('-')) {
    spelling.sign = flag.front();
    spelling.name.remove_prefix(1);
  }
  if (const std::size_t equals = spelling.name.find('='); equals != std::string_view::npos) {
    spelling.value = spelling.name.substr(equals + 1);
    spelling.name = spelling.name.substr(0, equals);
  }
  return spelling;
}

}  // namespace

std::string Flag::Usage() const {
  const std::string text(name);
  if (kind == kAttachedSize) return "-" + text + "SIZE";
  if (kind == kSwitch) return "-XX:[+|-]" + text;
  if (kind == kBare) return "-" + text;
  if (kind == kText) return "-XX:" + text + "=PATH";
  return "-XX:" + text + (kind == kSize ? "=SIZE" : "=N");
}

std::span<const Flag> HeapFlags() { return kHeapFlags; }

void ApplyFlag(HeapOptions& options, std::string_view flag) {
  const Spelling spelling = TakeApart(flag);
  const auto known = std::ranges::find(kHeapFlags, spelling.name, &Flag::name);
  if (known == kHeapFlags.end()) {
    throw std::invalid_argument("heap flag '" + std::string(flag) + "'" +
                                DidYouMean(spelling.name, kHeapFlags, &Flag::name) +
                                " is not modelled; `heaphammer list` shows those that are");
  }
  const bool extended = known->kind != kAttachedSize && known->kind != kBare;
  const bool valued = known->kind != kSwitch && known->kind != kBare;
  if (spelling.extended != extended || (spelling.sign != 0) != (known->kind == kSwitch) ||
      spelling.value.empty() == valued) {
    throw std::invalid_argument("heap flag '" + std::string(flag) + "' is written " + known->Usage());
  }
  const std::uint64_t value = valued && known->kind != kText ? ParseSize(spelling.value, flag) : spelling.sign != '-';
  if (known->kind == kNumber && value > std::numeric_limits<int>::max()) {
    throw std::invalid_argument("heap flag '" + std::string(flag) + "' is too large");
  }
  known->apply(options, {value, spelling.value});
}

}  // namespace heaphammer
