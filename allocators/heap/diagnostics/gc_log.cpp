#include "allocators/heap/diagnostics/gc_log.h"

#include <sys/resource.h>

#include <cinttypes>
#include <ostream>

#include "allocators/heap/diagnostics/printed.h"
#include "allocators/heap/heap_view.h"
#include "allocators/platform/clock.h"

namespace heaphammer {
namespace {

// What a generation is called in a collection's record, and in the summary at exit.
struct GenerationName {
  const char* brief;
  const char* summary;
};

// The HotSpot collectors that a log passes for.
struct Dialect {
  GenerationName young;
  GenerationName old;
  bool parallel = false;  // Parallel Scavenge, whose records have a shape of their own.
};

Dialect DialectOf(const CollectorChoice& choice, bool swept) {
  if (choice.parallel || !(choice.serial || choice.par_new || swept)) {
    return {{"PSYoungGen", "PSYoungGen"}, {"ParOldGen", "ParOldGen"}, true};
  }
  return {
      choice.serial ? GenerationName{"DefNew", "def new generation"} : GenerationName{"ParNew", "par new generation"},
      swept ? GenerationName{"CMS", "concurrent mark-sweep generation"}
            : GenerationName{"Tenured", "tenured generation"}};
}

const char* HotSpotCause(const Collection& collection, bool parallel) {
  using enum CollectionCause;
  if (collection.cause == kExplicit) return "System.gc()";
  const bool needed = collection.cause == kAllocationFailure || collection.cause == kLastDitch;
  return parallel && !needed ? "Ergonomics" : "Allocation Failure";
}

// HotSpot leaves the to-space out of its sums.
SpaceUsage YoungOf(const HeapUsage& usage) {
  return {usage.eden.used_bytes + usage.from.used_bytes, usage.eden.capacity_bytes + usage.from.capacity_bytes};
}
SpaceUsage WholeOf(const HeapUsage& usage) {
  return {YoungOf(usage).used_bytes + usage.old.used_bytes, YoungOf(usage).capacity_bytes + usage.old.capacity_bytes};
}

std::string Transition(SpaceUsage before, SpaceUsage after, std::size_t unit_bytes = kKiB) {
  const char unit = unit_bytes == kKiB ? 'K' : 'M';
  return Printed("%zu%c->%zu%c(%zu%c)", before.used_bytes / unit_bytes, unit, after.used_bytes / unit_bytes, unit,
                 after.capacity_bytes / unit_bytes, unit);
}

double InSeconds(std::uint64_t ns) { return static_cast<double>(ns) / 1e9; }

struct CpuSeconds {
  static CpuSeconds OfProcess() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const auto seconds = [](timeval time) {
      return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    };
    return {seconds(usage.ru_utime), seconds(usage.ru_stime)};
  }

  double user = 0;
  double system = 0;
};

std::string TenuringDistribution(const Collection& collection) {
  const Tenuring& tenuring = collection.tenuring;
  std::string text = Printed("\nDesired survivor size %zu bytes, new threshold %u (max %u)\n", tenuring.target_bytes,
                             tenuring.threshold, tenuring.max_threshold);
  std::size_t total_bytes = 0;
  for (std::size_t age = 1; age <= MarkWord::kMaxAge; ++age) {
    if (const std::size_t bytes = collection.scavenge->ages[age]) {
      total_bytes += bytes;
      text += Printed("- age %3zu: %10zu bytes, %10zu total\n", age, bytes, total_bytes);
    }
  }
  return text;
}

class Jdk8Log final : public HeapListener {
 public:
  Jdk8Log(const HeapOptions& options, bool swept, std::ostream& out)
      : options_(options.diagnostics), dialect_(DialectOf(options.collectors, swept)), out_(out) {}

  void BeforeCollection() override {
    if (!failed_minor_) cpu_at_start_ = CpuSeconds::OfProcess();
  }

  void OnCollection(const Collection& collection) override {
    const bool minor = collection.kind == CollectionKind::kMinor;
    const bool failed = minor && collection.scavenge->self_forwarded_bytes > 0;
    const std::string ages =
        minor && !failed && options_.print_tenuring_distribution ? TenuringDistribution(collection) : "";
    if (!options_.print_gc_details) {
      out_ << ages;
    } else if (dialect_.parallel) {
      out_ << (minor ? ParallelMinor(collection, failed ? "--" : ages) : ParallelFull(collection));
    } else if (failed) {
      failed_minor_ = collection;
    } else {
      out_ << (minor ? Minor(collection, ages) : Full(collection));
      failed_minor_.reset();
    }
    out_.flush();
  }

  void OnHeapEnd(const HeapView& view) override {
    if (!options_.print_gc_details) return;
    Generations& spaces = view.generations();
    const Space& old = spaces.old();
    const SpaceUsage young = {spaces.eden().used_bytes() + spaces.from().used_bytes(),
                              spaces.eden().capacity_bytes() + spaces.from().capacity_bytes()};
    std::string text = "Heap\n";
    text += GenerationLine(dialect_.young, young, {old.reserved().end, spaces.spaces().back().reserved().end});
    text += SpaceLine("eden", spaces.eden()) + SpaceLine("from", spaces.from()) + SpaceLine("to  ", spaces.to());
    text += GenerationLine(dialect_.old, {old.used_bytes(), old.capacity_bytes()}, old.reserved());
    if (dialect_.parallel || !spaces.swept()) text += SpaceLine(dialect_.parallel ? "object" : " the", old);
    out_ << text << " Metaspace       used 0K, capacity 0K, committed 0K, reserved 0K\n"
         << "  class space    used 0K, capacity 0K, committed 0K, reserved 0K\n"
         << std::flush;
  }

 private:
  // Classes are not kept in a space of their own, but parsers look for this.
  static constexpr const char* kMetaspace = ", [Metaspace: 0K->0K(0K)]";

  std::string Minor(const Collection& minor, const std::string& ages) const {
    return Opening("GC", minor) + YoungPart(minor, ages) + " " + Closing(minor, minor);
  }

  // One that replaces or rescues a minor collection shares that one's record.
  std::string Full(const Collection& full) const {
    const std::string old = Part(dialect_.old.brief, full, Transition(full.before.old, full.after.old)) + " ";
    if (failed_minor_) {
      const bool serial = std::string_view(dialect_.young.brief) == "DefNew";
      return Opening("GC", *failed_minor_) +
             YoungPart(*failed_minor_, serial ? " (promotion failed) " : " (promotion failed)") + old +
             Closing(*failed_minor_, full);
    }
    if (full.cause != CollectionCause::kGuaranteeRefused) return Opening("Full GC", full) + old + Closing(full, full);
    const Collection refused = {.start_ns = full.start_ns, .before = full.before, .after = full.before};
    return Opening("GC", full) + YoungPart(refused, "") + old + Closing(full, full);
  }

  std::string ParallelMinor(const Collection& minor, const std::string& note) const {
    return Opening("GC", minor) + note + ParallelYoungPart(minor) + Closing(minor, minor);
  }

  std::string ParallelFull(const Collection& full) const {
    return Opening("Full GC", full) + ParallelYoungPart(full) + "[" + dialect_.old.brief + ": " +
           Transition(full.before.old, full.after.old) + "] " + Closing(full, full);
  }

  std::string ParallelYoungPart(const Collection& collection) const {
    return std::string("[") + dialect_.young.brief + ": " +
           Transition(YoungOf(collection.before), YoungOf(collection.after)) + "] ";
  }

  std::string YoungPart(const Collection& minor, const std::string& note) const {
    return Part(dialect_.young.brief + note, minor, Transition(YoungOf(minor.before), YoungOf(minor.after)));
  }

  std::string Part(const std::string& name, const Collection& collection, const std::string& transition) const {
    return Stamp(collection) +
           Printed("[%s: %s, %.7f secs]", name.c_str(), transition.c_str(), InSeconds(collection.duration_ns));
  }

  std::string Opening(const char* kind, const Collection& collection) const {
    return Stamp(collection) + Printed("[%s (%s) ", kind, HotSpotCause(collection, dialect_.parallel));
  }

  std::string Closing(const Collection& first, const Collection& last) const {
    const double seconds = InSeconds(last.duration_ns + (&first == &last ? 0 : first.duration_ns));
    const CpuSeconds cpu = CpuSeconds::OfProcess();
    return Transition(WholeOf(first.before), WholeOf(last.after)) +
           Printed("%s, %.7f secs] [Times: user=%.2f sys=%.2f, real=%.2f secs] \n",
                   last.kind == CollectionKind::kFull ? kMetaspace : "", seconds, cpu.user - cpu_at_start_.user,
                   cpu.system - cpu_at_start_.system, seconds);
  }

  std::string Stamp(const Collection& collection) const {
    return options_.print_time_stamps ? Printed("%.3f: ", InSeconds(collection.start_ns - made_ns_)) : "";
  }

  static std::string Addresses(std::initializer_list<const std::byte*> addresses, const char* separator) {
    std::string text;
    for (const std::byte* const address : addresses) {
      text += Printed("%s0x%016" PRIxPTR, text.empty() ? "[" : separator, reinterpret_cast<std::uintptr_t>(address));
    }
    return text + ")\n";
  }

  std::string GenerationLine(GenerationName name, SpaceUsage usage, Range reserved) const {
    return Printed(" %-*s total %zuK, used %zuK ", dialect_.parallel ? 15 : 20, name.summary,
                   usage.capacity_bytes / kKiB, usage.used_bytes / kKiB) +
           Addresses({reserved.begin, reserved.end, reserved.end}, ", ");
  }

  std::string SpaceLine(const std::string& name, const Space& space) const {
    const std::size_t percent = 100 * space.used_bytes() / std::max<std::size_t>(space.capacity_bytes(), 1);
    const Range extent = space.extent();
    const std::byte* const end = space.wilderness().end;
    // Tenured also gives how far its offset table reaches.
    return Printed("  %s space %zuK, %*zu%% used ", name.c_str(), space.capacity_bytes() / kKiB,
                   dialect_.parallel ? 1 : 3, percent) +
           (name == " the" ? Addresses({extent.begin, extent.end, extent.end, end}, ", ")
                           : Addresses({extent.begin, extent.end, end}, dialect_.parallel ? "," : ", "));
  }

  const DiagnosticOptions options_;
  const Dialect dialect_;
  std::ostream& out_;
  const std::uint64_t made_ns_ = NowNs();
  CpuSeconds cpu_at_start_;
  std::optional<Collection> failed_minor_;  // Until the full collection that follows it.
};

class UnifiedLog final : public HeapListener {
 public:
  // JDK 17 has no ParNew or CMS. Their records were those of Serial.
  UnifiedLog(const CollectorChoice& choice, std::ostream& out)
      : parallel_(!choice.serial && !choice.par_new && !choice.mark_sweep), out_(out) {
    Line(made_ns_, parallel_ ? "Using Parallel" : "Using Serial");
  }

  void OnCollection(const Collection& collection) override {
    if (collection.cause == CollectionCause::kGuaranteeRefused && !parallel_) {
      Record({.start_ns = collection.start_ns, .before = collection.before, .after = collection.before});
    }
    Record(collection);
  }

 private:
  void Record(const Collection& collection) {
    Line(collection.start_ns + collection.duration_ns,
         Printed("GC(%" PRIu64 ") Pause %s (%s) %s %.3fms", records_++,
                 collection.kind == CollectionKind::kMinor ? "Young" : "Full", HotSpotCause(collection, parallel_),
                 Transition(WholeOf(collection.before), WholeOf(collection.after), kMiB).c_str(),
                 1e3 * InSeconds(collection.duration_ns)));
  }

  void Line(std::uint64_t at_ns, const std::string& text) {
    out_ << Printed("[%.3fs][info][gc] %s\n", InSeconds(at_ns - made_ns_), text.c_str()) << std::flush;
  }

  const bool parallel_;
  std::ostream& out_;
  const std::uint64_t made_ns_ = NowNs();
  std::uint64_t records_ = 0;
};

}  // namespace

std::unique_ptr<HeapListener> MakeJdk8Log(const HeapOptions& options, bool swept, std::ostream& out) {
  return std::make_unique<Jdk8Log>(options, swept, out);
}

std::unique_ptr<HeapListener> MakeUnifiedLog(const HeapOptions& options, std::ostream& out) {
  return std::make_unique<UnifiedLog>(options.collectors, out);
}

}  // namespace heaphammer
