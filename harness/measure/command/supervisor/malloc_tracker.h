#pragma once

#include <map>
#include <string>
#include <utility>

#include "harness/measure/command/outcome.h"
#include "harness/measure/command/supervisor/process_tree.h"

namespace heaphammer::command {

// Matches the programs that are seen to run with those in which the preloaded witness library has reported a malloc.
class MallocTracker {
 public:
  // With an empty `library`, any malloc will do.
  explicit MallocTracker(std::string library) : library_(std::move(library)) {}

  // The traced process has just called exec, and every earlier notice of its has been passed to OnNotice.
  void SawExec(pid_t pid);

  // A program that is killed while it is being loaded has had no chance to answer, and has done no work.
  void SawKilled(pid_t pid);

  // Takes each process of a sample.
  void Saw(const Process& process);

  // Takes kStarted and kForked.
  void OnNotice(const Notice& notice);

  // A child of vfork or posix_spawn borrows its parent's until it calls exec, and runs no fork handler.
  bool HasOwnAddressSpace(const Process& process) const {
    return process.has_called_exec || programs_.contains(process.pid);
  }

  MallocEvidence Close();

 private:
  struct Awaited {
    std::string path;
    bool will_preload = false;  // Known only of a traced process.
    bool must_answer = false;
  };

  const std::string library_;
  std::map<pid_t, ino_t> programs_;  // The last that each process announced.
  std::map<std::pair<pid_t, ino_t>, Awaited> awaited_;
  MallocEvidence evidence_;
};

}  // namespace heaphammer::command
