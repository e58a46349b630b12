#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "harness/measure/child/called_allocator.h"
#include "harness/measure/child/probe.h"

namespace heaphammer {

// Another source with a probe around each call after the warm-up. Its allocators are CalledAllocators too, so workloads
// need not be compiled for it. In a memory pass it also keeps account of the bytes asked for.
class ProbedSource final : public CalledSource, Gauge {
 public:
  ProbedSource(const Case& test, CalledSource& inner);
  ~ProbedSource() override;

  std::uint64_t WithAllocator(const Use& use) override;
  void Settle() override;
  void Report(Measurement& measured) override;

 private:
  class Thread;

  Reading Read() override;

  const Case& test_;
  CalledSource& inner_;
  std::unique_ptr<Instrument> instrument_;
  std::mutex membership_;
  std::list<Thread> threads_;
  // Relaxed, since they carry no other data. Threads post to them in batches.
  std::atomic<std::int64_t> live_bytes_ = 0;
  std::atomic<std::int64_t> most_live_bytes_ = 0;  // Since the last reading.
  std::atomic<std::int64_t> notable_live_bytes_ = 0;
};

}  // namespace heaphammer
