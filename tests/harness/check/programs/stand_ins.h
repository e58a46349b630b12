// Stands in for the two things that the collector's code takes from its platform, so that a program needs neither
// oneTBB nor the files that describe the machine. Only the file with `main` includes it.
#pragma once

#include <thread>
#include <vector>

#include "allocators/platform/threads.h"

#ifndef CORES
#define CORES 2
#endif

int heaphammer::UsableCores() { return CORES; }  // NOLINT(misc-definitions-in-headers)

// Gives each task a thread of its own, and joins them all when it ends.
class ThreadExecutor final : public heaphammer::Executor {
 public:
  ~ThreadExecutor() override {
    for (std::thread& thread : threads_) thread.join();
  }

  void Submit(std::function<void()> task) override { threads_.emplace_back(std::move(task)); }

 private:
  std::vector<std::thread> threads_;
};
