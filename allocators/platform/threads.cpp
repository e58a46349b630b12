#include "allocators/platform/threads.h"

#include <exception>
#include <mutex>
#include <string>
#include <system_error>

#include "allocators/platform/tbb_boundary.h"

namespace heaphammer {
namespace {

// Stays in a closed queue, since whoever pops it puts it back.
constexpr int kClosedMark = -1;

// Takes a function across the boundary, which no exception may cross.
class Guarded {
 public:
  explicit Guarded(const std::function<void(int)>& body) : body_(body) {}

  tbb_boundary::Callback callback() { return {Call, this}; }

  void RethrowFirst() const {
    if (first_error_) std::rethrow_exception(first_error_);
  }

 private:
  static void Call(void* context, int index) noexcept {
    Guarded& self = *static_cast<Guarded*>(context);
    try {
      self.body_(index);
    } catch (...) {
      const std::lock_guard lock(self.mutex_);
      if (!self.first_error_) self.first_error_ = std::current_exception();
    }
  }

  const std::function<void(int)>& body_;
  std::mutex mutex_;
  std::exception_ptr first_error_;
};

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

void ReserveThreads(int threads) { tbb_boundary::LimitThreads(threads + UsableCores()); }

void RunOnThreads(int threads, const std::function<void(int)>& body) {
  Guarded guarded(body);
  if (!tbb_boundary::RunTogether(threads, guarded.callback())) {
    throw std::system_error(EAGAIN, std::generic_category(),
                            "oneTBB did not supply " + std::to_string(threads) + " threads at once");
  }
  guarded.RethrowFirst();
}

ForkJoinPool::ForkJoinPool(int threads)
    : pool_(tbb_boundary::OpenForkJoinArena(threads), tbb_boundary::CloseForkJoinArena) {}

void ForkJoinPool::Lead(const std::function<void()>& work) {
  const std::function<void(int)> body = [&](int /*index*/) { work(); };
  Guarded guarded(body);
  tbb_boundary::Lead(pool_.get(), guarded.callback());
  guarded.RethrowFirst();
}

void ForkJoinPool::Help(int thread) { tbb_boundary::Help(pool_.get(), thread - 1); }

void ForkJoinPool::Fork(const std::function<void(int)>& task) {
  Guarded guarded(task);
  tbb_boundary::Fork(guarded.callback());
  guarded.RethrowFirst();
}

TokenQueue::TokenQueue() : queue_(tbb_boundary::OpenQueue(), tbb_boundary::CloseQueue) {}

void TokenQueue::Push(int token) { tbb_boundary::Push(queue_.get(), token); }

std::optional<int> TokenQueue::Pop() {
  const int token = tbb_boundary::Pop(queue_.get());
  if (token != kClosedMark) return token;
  Close();
  return std::nullopt;
}

void TokenQueue::Close() { Push(kClosedMark); }

std::unique_ptr<Executor> MakeTbbExecutor(int workers) { return std::make_unique<TbbExecutor>(workers); }

}  // namespace heaphammer
