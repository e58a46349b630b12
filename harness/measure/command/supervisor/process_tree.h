// This process's descendants, as /proc shows them. Any of them may end while it is being read.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace heaphammer::command {

struct Process {
  pid_t pid = 0;
  bool has_called_exec = false;
  int threads = 0;
  std::uint64_t stack_address = 0;  // Chosen at exec, so forks have their parent's.
  ino_t program = 0;                // It is 0 if the process hides it.
};

// Those that still have memory. Orphans are among them if this process is a subreaper.
std::vector<Process> Descendants();

ino_t ProgramInodeOf(pid_t pid);
std::string ProgramPathOf(pid_t pid);

// Whether a process that has just called exec has a dynamic loader, and LD_PRELOAD for it.
bool WillPreload(pid_t pid);

// What the processes have resident together, or nothing if one left at a moment that would have spoiled the sum. No two
// may share an address space. Anonymous pages count once, however many forks share them. Of file-backed and shared
// pages, each program counts for the most that one of its processes has.
std::optional<std::uint64_t> ResidentBytesOf(std::span<const Process> processes);

// Returns when none is left. This process must be a subreaper.
void KillDescendants();

}  // namespace heaphammer::command
