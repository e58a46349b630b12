#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

namespace heaphammer::scenario {

// Lets one thread run at a time, in an order that depends only on the program. Threads are numbered, and the main one,
// number 0, starts with the turn. All but Await are for the thread that has it. A change of turn orders memory, so the
// threads may share data freely.
class Turns {
 public:
  static constexpr std::size_t kMain = 0;

  struct Wait {
    std::size_t thread;
    std::function<bool()> ready;  // Called by whichever thread has the turn.
    bool may_time_out = false;
  };

  // Passes the turn on, and returns when it comes back. It goes to the first of these that exists:
  //   1. the thread other than main that is ready and has waited longest;
  //   2. main, if it is ready;
  //   3. a thread that may time out, main first;
  //   4. main, which then knows that nothing can go on.
  // With `next`, it goes to that thread instead.
  void Yield(Wait wait, std::optional<std::size_t> next = {});

  bool AnyReady() const;

  // For the start and the end of a thread: Give passes the turn to it whatever it waits for, and Await waits for the
  // turn.
  void Give(std::size_t thread);
  void Await(std::size_t thread);

 private:
  std::size_t Choose() const;

  std::vector<Wait> waits_;  // The oldest first.

  std::mutex mutex_;  // Guards turn_.
  std::condition_variable changed_;
  std::size_t turn_ = kMain;
};

}  // namespace heaphammer::scenario
