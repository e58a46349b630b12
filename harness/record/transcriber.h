#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "harness/record/ring.h"
#include "workloads/trace/writer.h"

namespace heaphammer::record {

// Turns the ring's notes, which speak of addresses, into a trace's events, which speak of blocks.
class Transcriber {
 public:
  explicit Transcriber(trace::TraceWriter& trace);
  ~Transcriber();

  // Takes what is in the ring, and returns how many notes that was.
  std::uint64_t Drain(Ring& ring);

  // Drains the ring, then reads the processor time of each process, since one that is killed or calls _exit never
  // tells.
  void ReadClocks(Ring& ring);

  // Drains the ring, then finishes the processes that have ended, so that memory follows those that run.
  void Reap(Ring& ring);

  // Drains the ring, then finishes every process.
  void Finish(Ring& ring);

 private:
  class Process;
  struct Thread;

  void Take(Note note);
  void StartProcess(Note start);
  void FinishProcess(std::uint32_t number);

  trace::TraceWriter& trace_;
  std::map<std::uint32_t, std::unique_ptr<Process>> processes_;
  std::vector<Thread> threads_;  // By the ring's numbers.
};

}  // namespace heaphammer::record
