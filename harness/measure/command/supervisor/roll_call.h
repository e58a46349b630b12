#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "harness/measure/command/outcome.h"
#include "harness/measure/command/supervisor/process_tree.h"

namespace heaphammer::command {

// Matches the programs that are seen to run with those whose witness has spoken.
class RollCall {
 public:
  // With an empty `library`, any malloc will do.
  explicit RollCall(std::string library) : library_(std::move(library)) {}

  // The process has just called exec, and every earlier notice of its has been heard.
  void SawExec(pid_t pid) { awaited_.try_emplace({pid, ProgramInodeOf(pid)}, ProgramPathOf(pid)); }

  void Saw(const Process& process) {
    if (!process.has_called_exec || process.program == 0) return;
    const auto heard = programs_.find(process.pid);
    if (heard != programs_.end() && heard->second == process.program) return;
    awaited_.try_emplace({process.pid, process.program}, ProgramPathOf(process.pid));
  }

  // Takes kStarted and kForked.
  void Hear(const Notice& notice) {
    const bool is_new = programs_.insert_or_assign(notice.pid, notice.number).second;
    if (is_new || notice.kind == Notice::Kind::kForked) ++attendance_.processes;
    if (notice.kind == Notice::Kind::kForked) return;
    awaited_.erase({notice.pid, notice.number});
    if (attendance_.first_library.empty()) attendance_.first_library = notice.library;
    if (library_.empty() || !attendance_.stray_program.empty() || library_ == notice.library.c_str()) return;
    if (std::error_code error; std::filesystem::equivalent(library_, notice.library.c_str(), error)) return;
    attendance_.stray_program = notice.text;
    attendance_.stray_library = notice.library;
  }

  // A child of vfork or posix_spawn borrows its parent's until it calls exec, and runs no fork handler.
  bool HasOwnAddressSpace(const Process& process) const {
    return process.has_called_exec || programs_.contains(process.pid);
  }

  Attendance Close() {
    if (!awaited_.empty()) attendance_.silent_program = awaited_.begin()->second.c_str();
    return attendance_;
  }

 private:
  const std::string library_;
  std::map<pid_t, ino_t> programs_;  // The last that each process announced.
  std::map<std::pair<pid_t, ino_t>, std::string> awaited_;
  Attendance attendance_;
};

}  // namespace heaphammer::command
