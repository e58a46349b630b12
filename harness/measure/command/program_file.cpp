#include "harness/measure/command/program_file.h"

#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace heaphammer::command {
namespace {

namespace fs = std::filesystem;

constexpr int kMostNestedScripts = 5;  // As execve(2) allows.

bool IsExecutable(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) && access(file.c_str(), X_OK) == 0;
}

// The loader ignores LD_PRELOAD's paths in a program that gains privileges: see secure-execution mode in ld.so(8).
bool GainsPrivileges(const fs::path& file) {
  struct stat status = {};
  stat(file.c_str(), &status);
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(file.c_str(), "security.capability", nullptr, 0) > 0);
}

template <class Record>
Record ReadAt(std::istream& file, std::uint64_t offset) {
  Record record{};
  file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&record), sizeof record);
  file.clear();
  return record;
}

// What is wrong with a file that is no script, as the rest of a sentence.
std::optional<std::string> FaultOfBinary(const fs::path& program, std::istream& file) {
  const auto header = ReadAt<ElfW(Ehdr)>(file, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return "is neither a program nor a script that starts with #!";
  std::ifstream own_file("/proc/self/exe", std::ios::binary);
  const auto own = ReadAt<ElfW(Ehdr)>(own_file, 0);
  if (header.e_ident[EI_CLASS] != own.e_ident[EI_CLASS] || header.e_machine != own.e_machine) {
    return "is built for another architecture than the mallocs are";
  }
  if (GainsPrivileges(program)) return "is set-user-ID, set-group-ID or has capabilities, so it ignores LD_PRELOAD";
  for (std::uint64_t index = 0; index < header.e_phnum; ++index) {
    if (ReadAt<ElfW(Phdr)>(file, header.e_phoff + index * header.e_phentsize).p_type == PT_INTERP) return std::nullopt;
  }
  return "is statically linked, so no other malloc can be put under it";
}

}  // namespace

fs::path FindProgram(const std::string& name, const fs::path& directory) {
  if (name.find('/') != std::string::npos) {
    fs::path file = directory / name;
    if (IsExecutable(file)) return file;
    std::error_code error;
    throw std::invalid_argument(
        fmt::format("{}: {}", name, fs::exists(file, error) ? "not an executable file" : "no such file"));
  }
  const char* path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : "/bin:/usr/bin") + ":");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (IsExecutable(directory / folder / name)) return directory / folder / name;
  }
  throw std::invalid_argument(
      fmt::format("{}: no such program on PATH{}", name,
                  name.find(' ') != std::string::npos ? "; give each word by itself, or the whole line to sh -c" : ""));
}

std::optional<std::string> WhyNoPreload(const fs::path& program, const fs::path& directory) {
  fs::path path = program;
  std::string subject = program.string();
  for (int depth = 0; depth <= kMostNestedScripts; ++depth) {
    std::ifstream file(path, std::ios::binary);
    if (!file || !IsExecutable(path)) return subject + " is not a readable, executable file";
    const auto start = ReadAt<std::array<char, 256>>(file, 0);
    const std::string_view text(start.data(), strnlen(start.data(), start.size()));
    if (!text.starts_with("#!")) {
      const auto fault = FaultOfBinary(path, file);
      return fault ? std::optional(subject + " " + *fault) : std::nullopt;
    }
    const std::string_view rest = text.substr(std::min(text.find_first_not_of(" \t", 2), text.size()));
    path = directory / rest.substr(0, rest.find_first_of(" \t\n"));
    subject = fmt::format("{}, the interpreter of {},", path.string(), program.string());
  }
  return program.string() + " has too many scripts as interpreters";
}

}  // namespace heaphammer::command
