#include "harness/measure/command/supervisor/malloc_tracker.h"

#include <filesystem>

namespace heaphammer::command {

void MallocTracker::SawExec(pid_t pid) {
  Awaited& awaited = awaited_[{pid, ProgramInodeOf(pid)}];
  awaited = {.path = ProgramPathOf(pid), .will_preload = WillPreload(pid), .must_answer = true};
}

void MallocTracker::SawKilled(pid_t pid) {
  std::erase_if(awaited_, [&](const auto& entry) { return entry.first.first == pid && entry.second.will_preload; });
}

// Samples cannot tell how a process ended, so a missing report counts only if two samples saw the process.
void MallocTracker::Saw(const Process& process) {
  if (!process.has_called_exec || process.program == 0) return;
  const auto heard = programs_.find(process.pid);
  if (heard != programs_.end() && heard->second == process.program) return;
  const auto [entry, is_new] =
      awaited_.try_emplace({process.pid, process.program}, Awaited{ProgramPathOf(process.pid)});
  if (!is_new) entry->second.must_answer = true;
}

void MallocTracker::OnNotice(const Notice& notice) {
  const bool is_new = programs_.insert_or_assign(notice.pid, notice.number).second;
  if (is_new || notice.kind == Notice::Kind::kForked) ++evidence_.processes;
  if (notice.kind == Notice::Kind::kForked) return;
  awaited_.erase({notice.pid, notice.number});
  if (evidence_.first_library.empty()) evidence_.first_library = notice.library;
  if (library_.empty() || !evidence_.stray_program.empty() || library_ == notice.library.c_str()) return;
  if (std::error_code error; std::filesystem::equivalent(library_, notice.library.c_str(), error)) return;
  evidence_.stray_program = notice.text;
  evidence_.stray_library = notice.library;
}

MallocEvidence MallocTracker::Close() {
  for (const auto& [key, awaited] : awaited_) {
    if (awaited.must_answer) evidence_.silent_program = awaited.path.c_str();
  }
  return evidence_;
}

}  // namespace heaphammer::command
