#include "harness/measure/command/supervisor/roll_call.h"

#include <filesystem>

namespace heaphammer::command {

void RollCall::SawExec(pid_t pid) {
  Awaited& awaited = awaited_[{pid, ProgramInodeOf(pid)}];
  awaited = {.path = ProgramPathOf(pid), .will_preload = WillPreload(pid), .must_answer = true};
}

void RollCall::SawKilled(pid_t pid) {
  std::erase_if(awaited_, [&](const auto& entry) { return entry.first.first == pid && entry.second.will_preload; });
}

// Samples cannot tell how a process ended, so only one that is silent in two of them is held to answer.
void RollCall::Saw(const Process& process) {
  if (!process.has_called_exec || process.program == 0) return;
  const auto heard = programs_.find(process.pid);
  if (heard != programs_.end() && heard->second == process.program) return;
  const auto [entry, is_new] =
      awaited_.try_emplace({process.pid, process.program}, Awaited{ProgramPathOf(process.pid)});
  if (!is_new) entry->second.must_answer = true;
}

void RollCall::Hear(const Notice& notice) {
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

Attendance RollCall::Close() {
  for (const auto& [key, awaited] : awaited_) {
    if (awaited.must_answer) attendance_.silent_program = awaited.path.c_str();
  }
  return attendance_;
}

}  // namespace heaphammer::command
