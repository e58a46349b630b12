#include "allocators/platform/threads.h"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <fstream>
#include <mutex>
#include <stdexcept>
#include <string>

#include "allocators/platform/tbb_boundary.h"

namespace heaphammer {
namespace {

class TbbExecutor final : public Executor {
 public:
  explicit TbbExecutor(int workers) : workers_(workers) {}
  TbbExecutor(const TbbExecutor&) = delete;
  TbbExecutor& operator=(const TbbExecutor&) = delete;
  ~TbbExecutor() override {
    if (arena_ != nullptr) tbb_boundary::CloseArena(arena_);
  }

  void Submit(std::function<void()> task) override {
    using Task = std::function<void()>;
    if (arena_ == nullptr) arena_ = tbb_boundary::OpenArena(workers_);
    const auto run = [](void* context, int /*index*/) noexcept {
      const std::unique_ptr<Task> owned(static_cast<Task*>(context));
      (*owned)();
    };
    tbb_boundary::Enqueue(arena_, {run, new Task(std::move(task))});
  }

 private:
  int workers_;
  tbb_boundary::Arena* arena_ = nullptr;
};

}  // namespace

int UsableCores() {
  cpu_set_t allowed;
  long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  long quota_us = 0;  // The file says "max" when there is none.
  long period_us = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota_us >> period_us) {
    cores = std::min(cores, (quota_us + period_us - 1) / period_us);
  }
  return static_cast<int>(cores);
}

void ReserveThreads(int threads) { tbb_boundary::LimitThreads(threads + UsableCores()); }

void RunOnThreads(int threads, const std::function<void(int)>& body) {
  struct Shared {
    const std::function<void(int)>& body;
    std::mutex mutex{};
    std::exception_ptr first_error{};
  } shared{body};
  const auto run = [](void* context, int index) noexcept {
    Shared& state = *static_cast<Shared*>(context);
    try {
      state.body(index);
    } catch (...) {
      const std::lock_guard lock(state.mutex);
      if (!state.first_error) state.first_error = std::current_exception();
    }
  };
  if (!tbb_boundary::RunTogether(threads, {run, &shared})) {
    throw std::runtime_error("oneTBB did not supply " + std::to_string(threads) + " threads at once");
  }
  if (shared.first_error) std::rethrow_exception(shared.first_error);
}

std::unique_ptr<Executor> MakeTbbExecutor(int workers) { return std::make_unique<TbbExecutor>(workers); }

}  // namespace heaphammer
