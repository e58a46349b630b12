#include "harness/measure/machine.h"

#include <fmt/core.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <sstream>

#include "allocators/platform/threads.h"
#include "allocators/platform/units.h"

namespace heaphammer {
namespace {

// The text of a file from after the first `opening` to the next `closing`, or "unknown".
std::string TextBetween(const char* path, std::string_view opening, char closing) {
  const std::string text = ReadWholeFile(path);
  const std::size_t found = text.find(opening);
  if (found == std::string::npos) return "unknown";
  const std::size_t begin = found + opening.size();
  return text.substr(begin, text.find(closing, begin) - begin);
}

}  // namespace

std::map<std::string, std::string> DescribeMachine() {
  return {{"processor", TextBetween("/proc/cpuinfo", "model name\t: ", '\n')},
          {"cores", std::to_string(UsableCores())},
          {"kernel", TextBetween("/proc/version", "Linux version ", ' ')},
          {"huge pages", TextBetween("/sys/kernel/mm/transparent_hugepage/enabled", "[", ']')}};
}

std::uint64_t PeakResidentBytes() { return std::stoull(TextBetween("/proc/self/status", "VmHWM:", 'k')) * kKiB; }

std::uint64_t ResidentBytes() { return std::stoull(TextBetween("/proc/self/status", "VmRSS:", 'k')) * kKiB; }

std::uint64_t HugePageBytes() {
  return std::stoull(TextBetween("/proc/self/smaps_rollup", "AnonHugePages:", 'k')) * kKiB;
}

std::FILE* TakeStandardOutput() {
  std::FILE* const taken = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return taken;
}

std::uint64_t ProcessCpuNs() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return used.tv_sec * std::uint64_t{1'000'000'000} + used.tv_nsec;
}

std::string ReadWholeFile(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

std::string Fingerprint(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace heaphammer
