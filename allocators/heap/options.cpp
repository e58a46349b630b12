#include "allocators/heap/options.h"

#include <bit>
#include <stdexcept>

#include "allocators/heap/diagnostics/heap_dumper.h"
#include "allocators/objects/mark_word.h"
#include "allocators/platform/suggestion.h"

namespace heaphammer {
namespace {

constexpr std::size_t kGranule = Generations::kSpaceGranuleBytes;
constexpr std::size_t kSmallestYoungBytes = 3 * kGranule;

void RequireWithin(const std::string& what, std::uint64_t value, std::uint64_t least, std::uint64_t most) {
  if (value >= least && value <= most) return;
  throw std::invalid_argument(what + " is " + FormatSize(value) + ", but must be from " + FormatSize(least) + " to " +
                              FormatSize(most));
}

void RequireBackend(const std::string& name) {
  if (FindBackend(name) != nullptr) return;
  std::string names;
  for (const BackendInfo& backend : BuiltInBackends()) names.append(names.empty() ? "" : ", ").append(backend.name);
  throw std::invalid_argument("unknown backend '" + name + "'" +
                              DidYouMean(name, BuiltInBackends(), &BackendInfo::name) + "; the heap has " + names);
}

void RequireOneCollector(const CollectorChoice& choice) {
  const int young = static_cast<int>(choice.serial) + static_cast<int>(choice.parallel) +
                    static_cast<int>(choice.par_new || choice.mark_sweep);
  if (young > 1) {
    throw std::invalid_argument(
        "conflicting collectors: choose UseSerialGC, UseParallelGC, or UseParNewGC and UseConcMarkSweepGC");
  }
}

void RequireJdk(const HeapOptions& options, const std::string& flag, unsigned jdk) {
  if (options.jdk == jdk) return;
  throw std::invalid_argument(flag + " is a flag of JDK " + std::to_string(jdk) + ", but the JDK is " +
                              std::to_string(options.jdk));
}

// The object model has a class pointer after the mark word, and one base for all arrays.
void RequireLiveLayout(const LayoutRules& rules) {
  if (rules.array_base(FieldType::kByte) == rules.array_base()) return;
  throw std::invalid_argument(std::string(rules.header_bytes == 8 ? "-XX:+UseCompactObjectHeaders"
                                                                  : "-XX:-UseCompressedClassPointers on JDK 25") +
                              " is not modelled on a live heap; `heaphammer layout` takes it");
}

}  // namespace

void ValidateLayout(const HeapOptions& options) {
  if (options.jdk != 8 && options.jdk != 17 && options.jdk != 25) {
    throw std::invalid_argument("the JDK is " + std::to_string(options.jdk) + ", but must be 8, 17 or 25");
  }
  RequireWithin("ObjectAlignmentInBytes", options.object_alignment_bytes, kWordBytes, kBufferGranuleBytes);
  if (!std::has_single_bit(options.object_alignment_bytes)) {
    throw std::invalid_argument("ObjectAlignmentInBytes is " + std::to_string(options.object_alignment_bytes) +
                                ", but must be a power of two");
  }
  if (options.fields_allocation_style) {
    RequireJdk(options, "FieldsAllocationStyle", 8);
    RequireWithin("FieldsAllocationStyle", *options.fields_allocation_style, 0, 2);
  }
  if (options.compact_headers) RequireJdk(options, "UseCompactObjectHeaders", 25);
  if (options.compact_headers && !options.compressed_class_pointers) {
    throw std::invalid_argument("UseCompactObjectHeaders needs UseCompressedClassPointers");
  }
}

void Validate(const HeapOptions& options) {
  RequireBackend(options.backend);
  RequireOneCollector(options.collectors);
  if (options.collectors.mark_sweep && options.old_form == OldForm::kCompacted) {
    throw std::invalid_argument("UseConcMarkSweepGC sweeps the old generation, but old_form is kCompacted");
  }
  RequireDumpFolder(options.diagnostics);
  ValidateLayout(options);
  RequireLiveLayout(options.layout_rules());
  RequireWithin("the heap size", options.heap_bytes, HeapOptions::kMinHeapBytes, HeapOptions::kMaxHeapBytes);
  const std::size_t heap_bytes = UsableHeapBytes(options);
  RequireWithin("the initial heap size (-Xms)", options.initial_heap_bytes, 0, options.heap_bytes);
  if (options.young_bytes) {
    RequireWithin("the young size (-Xmn)", *options.young_bytes, kSmallestYoungBytes, heap_bytes - kGranule);
  } else if (options.new_ratio) {
    RequireWithin("NewRatio", *options.new_ratio, 1, heap_bytes / kSmallestYoungBytes - 1);
  }
  RequireWithin("SurvivorRatio", options.survivor_ratio.value_or(1), 1, kMiB);
  RequireWithin("MaxTenuringThreshold", options.max_tenuring_threshold, 0, MarkWord::kMaxAge + 1);
  RequireWithin("TargetSurvivorRatio", options.target_survivor_percent, 0, 100);
  RequireWithin("TLABSize", options.buffers.buffer_bytes, 0, heap_bytes);
  RequireWithin("TLABWasteTargetPercent", options.buffers.waste_target_percent, 1, 100);
  RequireWithin("ParallelGCThreads", options.collector_threads, 0, HeapOptions::kMaxCollectorThreads);
}

std::size_t UsableHeapBytes(const HeapOptions& options) {
  return std::min(AlignUp(options.heap_bytes, 2 * kMiB), Generations::kMaxReservedBytes);
}

SpaceSizes FixedSizes(const HeapOptions& options) {
  const std::size_t heap = UsableHeapBytes(options);
  const std::size_t young =
      AlignDown(options.young_bytes.value_or(heap / (options.new_ratio.value_or(2) + 1)), kGranule);
  const std::size_t survivor =
      std::max(kGranule, AlignDown(young / (options.survivor_ratio.value_or(8) + 2), kGranule));
  return {.old_bytes = heap - young, .eden_bytes = young - 2 * survivor, .survivor_bytes = survivor};
}

}  // namespace heaphammer
