#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace heaphammer::check {

// Tells standard error what is being compiled, once that has taken long enough for someone to wonder. Any thread may
// call Begin.
class CompileProgress {
 public:
  CompileProgress();
  ~CompileProgress();

  void Begin(const std::string& step);

 private:
  void StartPrintingLater();
  void PrintStep() const;

  std::mutex mutex_;
  std::condition_variable finished_;
  std::string step_;
  bool is_printing_ = false;
  bool is_finished_ = false;
  std::thread timer_;
};

}  // namespace heaphammer::check
