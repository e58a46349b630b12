#include "harness/measure/command/supervisor/process_tree.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>
#include <utility>

namespace heaphammer::command {
namespace {

constexpr unsigned kForkedWithoutExec = 0x40;  // PF_FORKNOEXEC in the kernel's include/linux/sched.h.

std::string PathOf(pid_t pid, const std::string& name) { return "/proc/" + std::to_string(pid) + "/" + name; }

// Empty if the process has gone.
std::string Read(const std::string& path) {
  std::string text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return text;
  std::array<char, 4096> buffer;
  for (ssize_t bytes = 0; (bytes = read(file, buffer.data(), buffer.size())) > 0;) text.append(buffer.data(), bytes);
  close(file);
  return text;
}

void AppendChildren(pid_t pid, int threads, std::vector<pid_t>& children) {
  const auto append = [&](const std::string& task) {
    const std::string list = Read(task + "/children");
    char* rest = nullptr;
    for (const char* next = list.c_str(); const auto child = std::strtol(next, &rest, 10); next = rest) {
      children.push_back(static_cast<pid_t>(child));
    }
  };
  if (threads == 1) return append(PathOf(pid, "task/" + std::to_string(pid)));
  std::error_code gone;
  for (std::filesystem::directory_iterator task(PathOf(pid, "task"), gone), end; task != end; task.increment(gone)) {
    append(task->path());
  }
}

// proc(5) numbers the fields of stat: these are 9, 20 and 28. The name before them may hold any character.
Process Describe(pid_t pid) {
  Process process = {.pid = pid};
  const std::string stat = Read(PathOf(pid, "stat"));
  if (stat.empty()) return process;
  unsigned flags = 0;
  std::sscanf(stat.c_str() + stat.rfind(')'),
              ") %*s %*s %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d %*s %*s %*s %*s %*s %*s %*s "
              "%" SCNu64,
              &flags, &process.threads, &process.stack_address);
  process.has_called_exec = (flags & kForkedWithoutExec) == 0;
  process.program = ProgramInodeOf(pid);
  return process;
}

// Unlike statm, this makes the kernel walk the process's page tables.
std::optional<std::uint64_t> ShareOfAnonymousBytes(pid_t pid) {
  constexpr std::string_view kLabel = "Pss_Anon:";
  const std::string rollup = Read(PathOf(pid, "smaps_rollup"));
  const std::size_t label = rollup.find(kLabel);
  if (label == std::string::npos) return std::nullopt;
  return std::strtoull(rollup.c_str() + label + kLabel.size(), nullptr, 10) * 1024;
}

}  // namespace

std::vector<Process> Descendants() {
  std::vector<pid_t> pids;
  AppendChildren(getpid(), 1, pids);
  std::map<pid_t, Process> found;  // One that is orphaned meanwhile can be listed twice.
  while (!pids.empty()) {
    const Process process = Describe(pids.back());
    pids.pop_back();
    if (found.emplace(process.pid, process).second) AppendChildren(process.pid, process.threads, pids);
  }
  std::vector<Process> processes;
  for (const auto& [pid, process] : found) {
    if (process.stack_address != 0 || process.program != 0) processes.push_back(process);
  }
  return processes;
}

ino_t ProgramInodeOf(pid_t pid) {
  struct stat program = {};
  return stat(PathOf(pid, "exe").c_str(), &program) == 0 ? program.st_ino : 0;
}

std::string ProgramPathOf(pid_t pid) {
  std::error_code hidden;
  const std::string path = std::filesystem::read_symlink(PathOf(pid, "exe"), hidden);
  return hidden ? "process " + std::to_string(pid) : path;
}

bool WillPreload(pid_t pid) {
  const std::string environment = '\0' + Read(PathOf(pid, "environ"));
  if (environment.find('\0' + std::string("LD_PRELOAD=/")) == std::string::npos) return false;
  const std::string vector = Read(PathOf(pid, "auxv"));
  ElfW(auxv_t) entry{};
  for (std::size_t offset = 0; offset + sizeof entry <= vector.size(); offset += sizeof entry) {
    std::memcpy(&entry, &vector[offset], sizeof entry);
    if (entry.a_type == AT_BASE) return entry.a_un.a_val != 0;
  }
  return false;
}

std::optional<std::uint64_t> ResidentBytesOf(std::span<const Process> processes) {
  const auto family_of = [](const Process& process) { return std::pair(process.program, process.stack_address); };
  std::map<std::pair<ino_t, std::uint64_t>, int> family_sizes;
  for (const Process& process : processes) ++family_sizes[family_of(process)];

  const std::uint64_t page_bytes = getpagesize();
  std::uint64_t bytes = 0;
  std::map<ino_t, std::uint64_t> file_pages_by_program;
  std::vector<Process> sharers;
  for (const Process& process : processes) {
    std::uint64_t pages = 0;
    std::uint64_t file_pages = 0;
    std::sscanf(Read(PathOf(process.pid, "statm")).c_str(), "%*s %" SCNu64 " %" SCNu64, &pages, &file_pages);
    file_pages_by_program[process.program] = std::max(file_pages_by_program[process.program], file_pages);
    if (family_sizes[family_of(process)] == 1) {
      bytes += (pages - file_pages) * page_bytes;
    } else if (const auto share = ShareOfAnonymousBytes(process.pid)) {
      bytes += *share;
      sharers.push_back(process);
    }
  }
  // The share of one that has left since it was read may have been counted again, in those that were read after it.
  for (const Process& sharer : sharers) {
    if (family_of(Describe(sharer.pid)) != family_of(sharer)) return std::nullopt;
  }
  for (const auto& [program, pages] : file_pages_by_program) bytes += pages * page_bytes;
  return bytes;
}

// Only children are signalled, since no other process can take a child's pid before it is reaped. Their own children
// then become this process's.
void KillDescendants() {
  for (pid_t reaped = 0; reaped >= 0;) {
    std::vector<pid_t> children;
    AppendChildren(getpid(), 1, children);
    for (const pid_t child : children) kill(child, SIGKILL);
    while ((reaped = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) continue;
    if (reaped == 0) usleep(200);
  }
}

}  // namespace heaphammer::command
