// Each metric of metrics.h, declared once. Its key names it in JSON, and its path of keys in CSV. The end of the key
// gives its unit: _bytes, _ns or _seconds.
#pragma once

#include "harness/measure/metrics.h"

namespace heaphammer {

struct MetricColumn {
  const char* title;
  const char* meaning;
};

// As key(name, value), for a metric that is also a column of the table of results.
void KeyWithColumn(auto&& key, const char* name, auto& value, MetricColumn column) {
  if constexpr (requires { key(name, value, column); }) {
    key(name, value, column);
  } else {
    key(name, value);
  }
}

void Keys(Measures& measures, auto&& key) {
  key("latency", measures.latency);
  key("contention", measures.contention);
  key("memory", measures.memory);
  key("rate", measures.rate);
}

void Keys(Percentiles& percentiles, auto&& key) {
  key("p50", percentiles.p50);
  key("p90", percentiles.p90);
  key("p99", percentiles.p99);
  key("p999", percentiles.p999);
  key("p9999", percentiles.p9999);
  key("max", percentiles.max);
  key("total", percentiles.total);
  key("count", percentiles.count);
}

void Keys(LatencyDetail& latency, auto&& key) {
  key("timer_ns", latency.timer_ns);
  key("fast_ns", latency.fast_ns);
  key("refill_ns", latency.refill_ns);
  key("collection_ns", latency.collection_ns);
  key("release_ns", latency.release_ns);
  key("service_ns", latency.service_ns);
  key("achieved_rate", latency.achieved_rate);
}

void Keys(Utilisation& utilisation, auto&& key) {
  key("window_us", utilisation.window_us);
  key("minimum_permille", utilisation.minimum_permille);
  key("over_time_permille", utilisation.over_time_permille);
}

void Keys(ContendedSite& site, auto&& key) {
  key("attempts", site.attempts);
  key("failures", site.failures);
  key("wait_ns", site.wait_ns);
}

void Keys(Contention& contention, auto&& key) {
  key("cas_attempts", contention.cas_attempts);
  KeyWithColumn(key, "cas_failures", contention.cas_failures,
                {"CAS retry", "Compare-and-swaps that failed because another thread came first"});
  key("other_atomics", contention.other_atomics);
  key("locks", contention.locks);
  KeyWithColumn(key, "lock_waits", contention.lock_waits,
                {"lock wait", "Times that a thread found the backend's lock taken"});
  KeyWithColumn(key, "refills", contention.refills, {"refills", "Thread buffers taken from the backend"});
  key("cas_sites", contention.cas_sites);
  key("mutexes", contention.mutexes);
}

void Keys(Scheduling& scheduling, auto&& key) {
  key("voluntary_switches", scheduling.voluntary_switches);
  key("involuntary_switches", scheduling.involuntary_switches);
  key("running_threads", scheduling.running_threads);
  key("overlap", scheduling.overlap);
  key("fairness", scheduling.fairness);
  key("starved", scheduling.starved);
  key("oversubscribed", scheduling.oversubscribed);
  key("overlapped", scheduling.overlapped);
}

void Keys(Fragmentation& fragmentation, auto&& key) {
  key("allocated_bytes", fragmentation.allocated_bytes);
  key("promoted_bytes", fragmentation.promoted_bytes);
  key("buffer_waste_bytes", fragmentation.buffer_waste_bytes);
  key("free_bytes", fragmentation.free_bytes);
  key("largest_free_bytes", fragmentation.largest_free_bytes);
  key("peak_live_bytes", fragmentation.peak_live_bytes);
  key("peak_held_bytes", fragmentation.peak_held_bytes);
  key("peak_resident_bytes", fragmentation.peak_resident_bytes);
}

void Keys(Breakdown& breakdown, auto&& key) {
  key("payload_bytes", breakdown.payload_bytes);
  key("header_bytes", breakdown.header_bytes);
  key("padding_bytes", breakdown.padding_bytes);
  key("dead_bytes", breakdown.dead_bytes);
  key("idle_bytes", breakdown.idle_bytes);
  key("unused_bytes", breakdown.unused_bytes);
}

void Keys(Holes& holes, auto&& key) {
  key("extent_bytes", holes.extent_bytes);
  key("hole_bytes", holes.hole_bytes);
  key("largest_hole_bytes", holes.largest_hole_bytes);
  key("free_bytes", holes.free_bytes);
  key("largest_free_bytes", holes.largest_free_bytes);
  key("count_by_log2", holes.count_by_log2);
  key("bytes_by_log2", holes.bytes_by_log2);
  key("map_permille", holes.map_permille);
}

void Keys(Timeline& timeline, auto&& key) {
  key("allocations", timeline.allocations);
  key("live_bytes", timeline.live_bytes);
  key("held_bytes", timeline.held_bytes);
  key("resident_bytes", timeline.resident_bytes);
}

void Keys(MemoryDetail& memory, auto&& key) {
  key("timeline", memory.timeline);
  key("breakdown", memory.breakdown);
  key("holes", memory.holes);
}

void Keys(Collections& collections, auto&& key) {
  key("minor", collections.minor);
  key("full", collections.full);
  key("minor_ns", collections.minor_ns);
  key("full_ns", collections.full_ns);
}

void Keys(Measurement& measured, auto&& key) {
  key("seconds", measured.seconds);
  key("cpu_seconds", measured.cpu_seconds);
  key("operations", measured.operations);
  key("peak_rss_bytes", measured.peak_rss_bytes);
  key("cores", measured.cores);
  key("collections", measured.collections);
  key("contention", measured.contention);
  key("fragmentation", measured.fragmentation);
  key("pause_ns", measured.pause_ns);
  key("leaked_bytes", measured.leaked_bytes);
  key("malloc_library", measured.malloc_library);
  key("safepoint_ns", measured.safepoint_ns);
  key("scheduling", measured.scheduling);
  key("frequent_full_cause", measured.frequent_full_cause);
  KeyWithColumn(key, "huge_page_bytes", measured.huge_page_bytes,
                {"huge MiB", "Memory in transparent huge pages as the pass ended"});
  key("process", measured.process);
  key("recorded", measured.recorded);
  key("utilisation", measured.utilisation);
  key("allocations", measured.allocations);
  key("latency_ns", measured.latency_ns);
  key("latency", measured.latency);
  key("memory", measured.memory);
}

}  // namespace heaphammer
