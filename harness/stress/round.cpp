#include "harness/stress/round.h"

#include <fmt/core.h>

#include "harness/stress/ballast.h"
#include "harness/stress/graph_audit.h"
#include "harness/stress/graph_mutator.h"
#include "harness/stress/out_of_memory_audit.h"

namespace heaphammer {
namespace {

constexpr std::uint64_t kOperationsPerRound = 12'000;
constexpr std::uint64_t kFewestOperationsPerThread = 500;
constexpr std::uint64_t kLongestAttachment = 2'000;

constexpr std::uint64_t kOperationsPerLargeRound = 4'000;
constexpr std::size_t kBallastBytes = 32 * kMiB;
constexpr int kMostBallastThreads = 8;
constexpr std::size_t kLargestTinyHeapBytes = 8 * kMiB;

class EventCounter final : public HeapListener {
 public:
  void OnCollection(const Collection& collection) override {
    if ((collection.scavenge && collection.scavenge->workers > 1) || (collection.live && collection.live->workers > 1))
      ++totals.shared_collections;
    if (collection.after.eden.capacity_bytes > collection.before.eden.capacity_bytes + kLargestTinyHeapBytes)
      ++totals.eden_growths;
    if (collection.given_back_bytes > 0) ++totals.page_returns;
  }

  RoundTotals totals;
};

// Attaches again and again, for a while each time.
template <class M>
RoundTotals RunThread(Heap& heap, GraphModel& graph, const OutOfMemoryAudit& memory_audit, int thread,
                      std::uint64_t operations, std::size_t ballast_bytes, std::uint64_t seed,
                      OperationCount& progress) {
  std::seed_seq seeds = {seed, seed >> 32, static_cast<std::uint64_t>(thread)};
  std::mt19937_64 random(seeds);
  RoundTotals totals;
  std::optional<Ballast<M>> ballast;
  for (; totals.operations < operations; ++totals.attachments) {
    if (random() % 8 == 0) heap.Collect(CollectionKind::kMinor);
    M mutator(heap);
    if (ballast_bytes > 0 && !ballast) ballast.emplace(mutator, ballast_bytes);
    GraphMutator<M> work(mutator, graph, thread, random);
    for (std::uint64_t left = 1 + random() % kLongestAttachment; left > 0; --left, ++totals.operations) {
      if (!work.Step()) ++totals.out_of_memory;
      if (ballast) ballast->Step(mutator, random);
      memory_audit.Check();
      progress.fetch_add(1, std::memory_order_relaxed);
    }
    if (ballast) ballast->CheckAll(mutator);
  }
  return totals;
}

template <class M>
RoundTotals RunRoundWith(const HeapOptions& options, int threads, std::uint64_t seed, OperationCount& progress,
                         PlantedFault fault) {
  EventCounter events;
  OutOfMemoryAudit memory_audit(options);
  HeapWithFault subject(options, fault);
  Heap& heap = subject.heap();
  heap.AddListener(events);
  heap.AddListener(memory_audit);
  GraphModel graph(heap, threads);
  {
    M mutator(heap);
    mutator.Set(graph.queue, mutator.template New<ReferenceQueue>());
  }

  std::vector<RoundTotals> by_thread(static_cast<std::size_t>(threads));
  const bool large = options.heap_bytes > kLargestTinyHeapBytes;
  const std::uint64_t operations =
      std::max((large ? kOperationsPerLargeRound : kOperationsPerRound) / by_thread.size(), kFewestOperationsPerThread);
  const int carriers = large ? std::min(threads, kMostBallastThreads) : 0;
  RunOnThreads(threads, [&](int thread) {
    const std::size_t ballast_bytes = thread < carriers ? kBallastBytes / static_cast<std::size_t>(carriers) : 0;
    by_thread[thread] = RunThread<M>(heap, graph, memory_audit, thread, operations, ballast_bytes, seed, progress);
  });

  M mutator(heap);
  GraphAudit<M>(mutator, graph).Run(/*just_collected=*/false);
  mutator.Collect(CollectionKind::kFull);
  GraphAudit<M>(mutator, graph).Run(/*just_collected=*/true);

  const HeapStats stats = heap.Stats();
  RoundTotals totals = {.minor_collections = stats.minor_collections,
                        .full_collections = stats.full_collections,
                        .promotion_failures = stats.promotion_failures};
  totals += events.totals;
  for (const RoundTotals& own : by_thread) totals += own;
  return totals;
}

}  // namespace

RoundTotals& RoundTotals::operator+=(const RoundTotals& other) {
  operations += other.operations;
  minor_collections += other.minor_collections;
  full_collections += other.full_collections;
  shared_collections += other.shared_collections;
  promotion_failures += other.promotion_failures;
  eden_growths += other.eden_growths;
  page_returns += other.page_returns;
  out_of_memory += other.out_of_memory;
  attachments += other.attachments;
  return *this;
}

bool IsLargeRound(std::uint64_t seed) { return seed % 16 == 15; }

HeapOptions RandomOptions(HeapOptions base, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto one_in = [&](unsigned odds) { return random() % odds == 0; };
  const auto one_of = [&]<class T>(std::initializer_list<T> values) {
    return values.begin()[random() % values.size()];
  };

  HeapOptions options = std::move(base);
  options.heap_bytes = one_of({2U, 2U, 4U, 8U}) * kMiB;
  if (!one_in(3)) {
    options.young_bytes = one_of({192U, 320U, 640U, 1536U}) * kKiB;
    options.survivor_ratio = one_of({1U, 8U});
  }
  options.max_tenuring_threshold = one_of({0U, 1U, 3U, 15U});
  options.pretenure_bytes = one_of({0U, 0U, 0U, 100U, 4096U});
  options.soft_ms_per_free_mib = one_of({0U, 1000U});
  options.policy = one_in(4) ? Policy::kTextbook : Policy::kHotSpot;
  options.collector_threads = one_of({1U, 2U, 2U, 4U});
  options.zero_at_refill = !one_in(3);
  options.buffers.buffer_bytes = one_of({0U, 0U, 256U, 4096U});
  options.buffers.resize_buffers = !one_in(3);
  options.jdk = one_in(4) ? 8 : 17;
  if (one_in(2)) {
    options.force_general_model = true;
    options.compressed_references = one_in(2);
    options.compressed_class_pointers = one_in(2);
    options.object_alignment_bytes = one_of({8U, 8U, 16U, 64U});
    options.access = one_in(3) ? Access::kHandle : Access::kDirect;
    options.biased_locking = one_in(2);
  }
  options.verify_before_collection = options.verify_after_collection = true;
  options.stress.always_share = !one_in(4);
  options.stress.fail_promotion_every = one_of({0U, 3U, 20U});
  options.stress.delay_every = one_of({0U, 8U, 64U});
  options.stress.collect_every_bytes = one_of({0U, 32U, 256U}) * kKiB;
  if (IsLargeRound(seed)) {
    options.heap_bytes = one_of({48U, 64U, 256U}) * kMiB;
    options.young_bytes.reset();
    options.survivor_ratio.reset();
    options.stress.collect_every_bytes = 0;
  }
  return options;
}

std::string DescribeOptions(const HeapOptions& options) {
  const auto flag = [](bool on, const char* text) { return on ? text : ""; };
  return fmt::format(
      "-Xmx{}{} -XX:MaxTenuringThreshold={} -XX:PretenureSizeThreshold={} -XX:ParallelGCThreads={} "
      "-XX:ObjectAlignmentInBytes={}{}{}{}{}{}{}",
      FormatSize(options.heap_bytes), options.young_bytes ? " -Xmn" + FormatSize(*options.young_bytes) : "",
      options.max_tenuring_threshold, options.pretenure_bytes.value_or(0), options.collector_threads,
      options.object_alignment_bytes, flag(!options.zero_at_refill, " -XX:-ZeroTLAB"),
      flag(!options.compressed_references, " -XX:-UseCompressedOops"),
      flag(!options.compressed_class_pointers, " -XX:-UseCompressedClassPointers"),
      flag(options.biased_locking, " -XX:+UseBiasedLocking"),
      flag(options.access == Access::kHandle, " --access handle"),
      flag(options.stress.fail_promotion_every != 0, ", with promotion failures injected"));
}

RoundTotals RunRound(const HeapOptions& options, int threads, std::uint64_t seed, OperationCount& progress,
                     PlantedFault fault) {
  return options.needs_general_model() ? RunRoundWith<GeneralMutator>(options, threads, seed, progress, fault)
                                       : RunRoundWith<Mutator>(options, threads, seed, progress, fault);
}

}  // namespace heaphammer
