// The subject of a check, compiled and instrumented: what a worker needs to run it, and what the command needs to
// explain it.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace heaphammer::check {

// Images are linked here, so that their addresses are the same in every process. ThreadSanitizer allows the range, and
// the kernel puts nothing there, because the workers are not position-independent.
inline constexpr std::uint64_t kImageBase = 0x5500'0000'0000;

// An instruction of the subject that calls a hook, numbered from kFirstSite.
using Site = std::uint32_t;
inline constexpr Site kNoSite = 0;
inline constexpr Site kCallSite = 1;  // The client, about to call the subject.
inline constexpr Site kFirstSite = 2;

// What the sources define decides this: hh_create, else main, else malloc.
enum class SubjectKind : std::uint8_t { kPlugin, kProgram, kMalloc };

struct Image {
  struct Variable {
    auto Fields() { return std::tie(address, bytes, name); }

    std::uint64_t address = 0;  // For a thread-local variable, its offset from the thread pointer.
    std::uint64_t bytes = 0;
    std::string name;
  };

  auto Fields() {
    return std::tie(path, kind, entry_points, site_count, exempt_reads, variables, thread_locals, tls_bytes,
                    tls_alignment, constants, has_fences, is_process_malloc, first_of_place);
  }

  std::string path;
  SubjectKind kind = SubjectKind::kPlugin;
  std::vector<std::string> entry_points;  // Without any prefix. The image exports each as kEntryPrefix + name.
  Site site_count = kFirstSite;           // One more than the last site.
  std::vector<Site> exempt_reads;         // Plain and atomic reads in functions marked no_sanitize("thread").
  std::vector<Variable> variables;
  std::vector<Variable> thread_locals;
  std::uint64_t tls_bytes = 0;  // Of a thread's whole block, kTlsHeaderBytes included.
  std::uint64_t tls_alignment = 0;
  std::vector<std::uint64_t> constants;  // Those that the code compares with, ascending: likely sizes and counts.
  bool has_fences = false;

  // The command fills these in.
  bool is_process_malloc = false;    // Its names have no prefix, so the C library calls it too.
  std::vector<Site> first_of_place;  // By site: the first site that comes from the same place in the source.
};

// Where each site is in the user's sources.
struct SiteTable {
  struct Entry {
    enum class Role : std::uint8_t {
      kOther,
      kMustBeReached,  // An atomic operation, fence or taking of a lock, outside the paths that throw or abort.
      kUnmodelled,     // `what` says what it is. Reaching it makes the check inconclusive.
    };

    auto Fields() { return std::tie(file, line, column, function, role, what); }

    // The innermost frame that is neither in a system header nor a wrapper of one atomic operation. The three texts
    // are indexes into `strings`.
    std::uint32_t file = 0;
    std::uint32_t line = 0;  // 0 when it is not known.
    std::uint32_t column = 0;
    std::uint32_t function = 0;  // Demangled and qualified, without parameters or template arguments.
    Role role = Role::kOther;
    std::uint32_t what = 0;
  };

  auto Fields() { return std::tie(entries, strings, imports); }

  std::vector<Entry> entries;        // By site, from 0.
  std::vector<std::string> strings;  // The first is empty.
  std::vector<std::string> imports;  // The library functions that the subject calls and that hooks stand in for.
};

struct Instrumented {
  auto Fields() { return std::tie(image, sites); }

  Image image;
  SiteTable sites;
};

}  // namespace heaphammer::check
