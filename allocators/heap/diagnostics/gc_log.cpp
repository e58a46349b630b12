#include "allocators/heap/diagnostics/gc_log.h"

#include <sys/resource.h>

#include <algorithm>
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

// The names of the HotSpot collectors whose log is imitated.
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
  if (collection.cause == kIdle) return "Idle";  // The collectors that are imitated have no such cause.
  if (collection.cause == kOldGrowth) return "Ergonomics";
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

std::string AddressList(std::initializer_list<const std::byte*> addresses, const char* separator) {
  std::string text;
  for (const std::byte* const address : addresses) {
    text += Printed("%s0x%016" PRIxPTR, text.empty() ? "[" : separator, reinterpret_cast<std::uintptr_t>(address));
  }
  return text + ")";
}

// The lines that HotSpot prints at exit, up to those of Metaspace.
std::vector<std::string> HeapSummary(Generations& spaces, const Dialect& dialect) {
  std::vector<std::string> lines = {"Heap"};
  const auto add_generation = [&](GenerationName name, SpaceUsage usage, Range reserved) {
    lines.push_back(Printed(" %-*s total %zuK, used %zuK ", dialect.parallel ? 15 : 20, name.summary,
                            usage.capacity_bytes / kKiB, usage.used_bytes / kKiB) +
                    AddressList({reserved.begin, reserved.end, reserved.end}, ", "));
  };
  const auto add_space = [&](const std::string& name, const Space& space) {
    const std::size_t percent = 100 * space.used_bytes() / std::max<std::size_t>(space.capacity_bytes(), 1);
    const Range extent = space.extent();
    const std::byte* const end = space.wilderness().end;
    // Tenured also gives how far its offset table reaches.
    lines.push_back(Printed("  %s space %zuK, %*zu%% used ", name.c_str(), space.capacity_bytes() / kKiB,
                            dialect.parallel ? 1 : 3, percent) +
                    (name == " the" ? AddressList({extent.begin, extent.end, extent.end, end}, ", ")
                                    : AddressList({extent.begin, extent.end, end}, dialect.parallel ? "," : ", ")));
  };
  const Space& old = spaces.old();
  add_generation(dialect.young,
                 {spaces.eden().used_bytes() + spaces.from().used_bytes(),
                  spaces.eden().capacity_bytes() + spaces.from().capacity_bytes()},
                 {old.reserved().end, spaces.spaces().back().reserved().end});
  add_space("eden", spaces.eden());
  add_space("from", spaces.from());
  add_space("to  ", spaces.to());
  add_generation(dialect.old, {old.used_bytes(), old.capacity_bytes()}, old.reserved());
  if (dialect.parallel || !spaces.swept()) add_space(dialect.parallel ? "object" : " the", old);
  return lines;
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
      out_ << (options_.print_gc ? Brief(collection, failed ? "--" : ages) : ages);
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
    for (const std::string& line : HeapSummary(view.generations(), dialect_)) out_ << line << '\n';
    out_ << " Metaspace       used 0K, capacity 0K, committed 0K, reserved 0K\n"
         << "  class space    used 0K, capacity 0K, committed 0K, reserved 0K\n"
         << std::flush;
  }

 private:
  // Classes are not kept in a space of their own, but parsers look for this.
  static constexpr const char* kMetaspace = ", [Metaspace: 0K->0K(0K)]";

  std::string Brief(const Collection& collection, const std::string& note) const {
    return Opening(collection.kind == CollectionKind::kMinor ? "GC" : "Full GC", collection) + note +
           Printed(" %s, %.7f secs]\n", Transition(WholeOf(collection.before), WholeOf(collection.after)).c_str(),
                   InSeconds(collection.duration_ns));
  }

  std::string Minor(const Collection& minor, const std::string& ages) const {
    return Opening("GC", minor) + YoungPart(minor, ages) + " " + Closing(minor, minor);
  }

  // A full collection that follows a refused or failed minor one is logged within the minor one's record.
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

  const DiagnosticOptions options_;
  const Dialect dialect_;
  std::ostream& out_;
  const std::uint64_t made_ns_ = NowNs();
  CpuSeconds cpu_at_start_;
  std::optional<Collection> failed_minor_;  // Until the full collection that follows it.
};

// JDK 17 has no ParNew or CMS. Their records were those of Serial.
Dialect UnifiedDialectOf(const CollectorChoice& choice) {
  return DialectOf({.serial = choice.serial || choice.par_new || choice.mark_sweep}, /*swept=*/false);
}

class UnifiedLog final : public HeapListener {
 public:
  UnifiedLog(const HeapOptions& options, std::ostream& out)
      : details_(options.diagnostics.log_gc_details), dialect_(UnifiedDialectOf(options.collectors)), out_(out) {
    Line(made_ns_, "gc", dialect_.parallel ? "Using Parallel" : "Using Serial");
  }

  void BeforeCollection() override {
    if (details_) cpu_at_start_ = CpuSeconds::OfProcess();
  }

  void OnCollection(const Collection& collection) override {
    if (collection.cause == CollectionCause::kGuaranteeRefused && !dialect_.parallel) {
      Record({.start_ns = collection.start_ns, .before = collection.before, .after = collection.before});
    }
    Record(collection);
  }

  void OnHeapEnd(const HeapView& view) override {
    if (!details_) return;
    std::vector<std::string> lines = HeapSummary(view.generations(), dialect_);
    lines.emplace_back(" Metaspace       used 0K, committed 0K, reserved 0K");
    lines.emplace_back("  class space    used 0K, committed 0K, reserved 0K");
    for (const std::string& line : lines) Line(NowNs(), "gc,heap,exit", line);
  }

 private:
  static std::string Change(const char* name, SpaceUsage before, SpaceUsage after) {
    return Printed("%s: %zuK(%zuK)->%zuK(%zuK)", name, before.used_bytes / kKiB, before.capacity_bytes / kKiB,
                   after.used_bytes / kKiB, after.capacity_bytes / kKiB);
  }

  void Record(const Collection& collection) {
    const HeapUsage& before = collection.before;
    const HeapUsage& after = collection.after;
    const std::uint64_t end_ns = collection.start_ns + collection.duration_ns;
    const std::string id = Printed("GC(%" PRIu64 ") ", records_++);
    const std::string pause =
        id + Printed("Pause %s (%s)", collection.kind == CollectionKind::kMinor ? "Young" : "Full",
                     HotSpotCause(collection, dialect_.parallel));
    const bool ran = collection.scavenge || collection.live;
    if (details_) Line(collection.start_ns, "gc,start", pause);
    if (details_ && ran) {
      Line(end_ns, "gc,heap",
           id + Change(dialect_.young.brief, YoungOf(before), YoungOf(after)) + " " +
               Change("Eden", before.eden, after.eden) + " " + Change("From", before.from, after.from));
      Line(end_ns, "gc,heap", id + Change(dialect_.old.brief, before.old, after.old));
      Line(end_ns, "gc,metaspace",
           id + Change("Metaspace", {}, {}) + " " + Change("NonClass", {}, {}) + " " + Change("Class", {}, {}));
    }
    Line(end_ns, "gc",
         pause + Printed(" %s %.3fms", Transition(WholeOf(before), WholeOf(after), kMiB).c_str(),
                         1e3 * InSeconds(collection.duration_ns)));
    if (!details_) return;
    const CpuSeconds cpu = ran ? CpuSeconds::OfProcess() : cpu_at_start_;
    Line(end_ns, "gc,cpu",
         id + Printed("User=%.2fs Sys=%.2fs Real=%.2fs", cpu.user - cpu_at_start_.user,
                      cpu.system - cpu_at_start_.system, InSeconds(collection.duration_ns)));
  }

  // HotSpot pads the tags to the widest that it has printed so far.
  void Line(std::uint64_t at_ns, std::string tags, const std::string& text) {
    tags_width_ = std::max(tags_width_, tags.size());
    tags.resize(tags_width_, ' ');
    out_ << Printed("[%.3fs][info][%s] %s\n", InSeconds(at_ns - made_ns_), tags.c_str(), text.c_str()) << std::flush;
  }

  const bool details_;
  const Dialect dialect_;
  std::ostream& out_;
  const std::uint64_t made_ns_ = NowNs();
  CpuSeconds cpu_at_start_;
  std::uint64_t records_ = 0;
  std::size_t tags_width_ = 0;
};

// In HotSpot's words, a "slow alloc" is an object made beside the TLAB, "gc" waste is a tail lost at a collection, and
// "slow" waste is one lost at a refill. Only compiled code that refills by itself has "fast" waste.
class TlabLog final : public HeapListener {
 public:
  TlabLog(const Backend& eden, std::ostream& out) : eden_(eden), out_(out) {}

  void OnCollection(const Collection& collection) override {
    // After a failed promotion, Eden is not reset until the full collection has run.
    if (collection.kind == CollectionKind::kMinor && collection.scavenge->promotion_failed()) return;
    const std::vector<BufferUsage> threads = eden_.buffer_usage();
    if (threads.empty()) return;
    BufferUsage sum;
    BufferUsage most;
    for (const BufferUsage& thread : threads) {
      out_ << Printed(
          "TLAB: gc thread: 0x%016zx [id: %2zu] desired_size: %zuKB slow allocs: %zu  refill waste: %zuB "
          "alloc:%8.5f %8.0fKB refills: %zu waste %4.1f%% gc: %zuB slow: %zuB fast: 0B\n",
          thread.thread, thread.thread, thread.desired_bytes / kKiB, thread.outside_blocks, thread.waste_limit_bytes,
          thread.share, thread.share * static_cast<double>(collection.before.eden.used_bytes) / kKiB, thread.refills,
          WastePercent(thread), thread.final_waste_bytes, thread.refill_waste_bytes);
      for (const auto count : {&BufferUsage::buffer_bytes, &BufferUsage::refills, &BufferUsage::outside_blocks,
                               &BufferUsage::refill_waste_bytes, &BufferUsage::final_waste_bytes}) {
        sum.*count += thread.*count;
        most.*count = std::max(most.*count, thread.*count);
      }
    }
    out_ << Printed(
                "TLAB totals: thrds: %zu  refills: %zu max: %zu slow allocs: %zu max %zu waste: %4.1f%% "
                "gc: %zuB max: %zuB slow: %zuB max: %zuB fast: 0B max: 0B\n",
                threads.size(), sum.refills, most.refills, sum.outside_blocks, most.outside_blocks, WastePercent(sum),
                sum.final_waste_bytes, most.final_waste_bytes, sum.refill_waste_bytes, most.refill_waste_bytes)
         << std::flush;
  }

 private:
  static double WastePercent(const BufferUsage& usage) {
    return 100.0 * static_cast<double>(usage.final_waste_bytes + usage.refill_waste_bytes) /
           static_cast<double>(usage.buffer_bytes);
  }

  const Backend& eden_;
  std::ostream& out_;
};

}  // namespace

std::unique_ptr<HeapListener> MakeJdk8Log(const HeapOptions& options, bool swept, std::ostream& out) {
  return std::make_unique<Jdk8Log>(options, swept, out);
}

std::unique_ptr<HeapListener> MakeUnifiedLog(const HeapOptions& options, std::ostream& out) {
  return std::make_unique<UnifiedLog>(options, out);
}

std::unique_ptr<HeapListener> MakeTlabLog(const Backend& eden, std::ostream& out) {
  return std::make_unique<TlabLog>(eden, out);
}

}  // namespace heaphammer
