#include "harness/check/driver/compile_bitcode.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <iterator>

#include "harness/check/driver/inconclusive.h"
#include "harness/check/model/entry_points.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"

namespace heaphammer::check {
namespace {

constexpr int kCannotStart = 127;

// What the compiler and the loader say when the machine refuses them something.
constexpr std::array<std::string_view, 6> kRefusals = {"LLVM ERROR: ",
                                                       "unable to execute command",
                                                       "PLEASE submit a bug",
                                                       "No space left on device",
                                                       "unable to open output file",
                                                       "Cannot allocate memory"};

bool Says(const ProcessResult& result, std::string_view text) { return result.errors.find(text) != std::string::npos; }

std::vector<std::string> With(std::vector<std::string> command, const std::vector<std::string>& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

std::vector<std::string> BitcodeFlags() {
  std::ifstream file(SharePath("check/bitcode.flags"));
  if (!file)
    throw Inconclusive(
        fmt::format("{} is missing; install heaphammer again", SharePath("check/bitcode.flags").string()));
  return {std::istream_iterator<std::string>(file), {}};
}

// The fortified forms of library functions would only add names that have no stand-ins.
ProcessResult RunOnSource(const CompileUnit& unit, const std::string& action) {
  return RunCompilingTool({.arguments = With(unit.command, {action, "-w", "-Qunused-arguments", "-Wp,-U_FORTIFY_SOURCE",
                                                            "-x", unit.is_c ? "c" : "c++", unit.source})});
}

// A build for GCC may have options that Clang lacks. They tune code generation, which is done anew here in any case.
bool DropUnknownOptions(CompileUnit& unit, const ProcessResult& result) {
  return std::erase_if(unit.command, [&](const std::string& flag) {
           return (flag.starts_with("-f") || flag.starts_with("-m")) &&
                  (Says(result, "unknown argument: '" + flag + "'") || Says(result, "unknown argument '" + flag + "'"));
         }) > 0;
}

[[noreturn]] void ThrowCompileErrors(const CompileUnit& unit, std::string errors) {
  errors.erase(errors.find_last_not_of('\n') + 1);
  throw std::invalid_argument(fmt::format("{} does not compile:\n{}", unit.source.string(), errors));
}

// Before C++20 libstdc++ leaves much of std::string to its library, where the accesses and allocations would be hidden.
void InstantiateStrings(std::string& text) {
  constexpr std::string_view kDeclaration = "extern template class basic_string<char>;";
  const std::size_t at = text.find(kDeclaration);
  if (at != std::string::npos) text.erase(at, kDeclaration.size());
}

// The compiler emits nothing for an unused static function, so only its warning shows one.
void RefuseStaticEntryPoints(const CompileUnit& unit, const ProcessResult& result) {
  for (const std::string_view name : kPluginEntryPoints) {
    if (!Says(result, fmt::format("unused function '{}'", name))) continue;
    throw std::invalid_argument(
        fmt::format("{} must export {} as a function with C linkage: it cannot be static", unit.source.string(), name));
  }
}

}  // namespace

std::filesystem::path CompileToBitcode(const CompileUnit& given) {
  // The text is preprocessed without the sanitizer, so that every macro and __has_feature reads as when it ships. The
  // sanitizer's flag then only marks the functions that are not exempt from it, for none of LLVM's passes runs.
  CompileUnit unit = given;
  ProcessResult text = RunOnSource(unit, "-E");
  if (!text.ok() && DropUnknownOptions(unit, text)) text = RunOnSource(unit, "-E");
  if (!text.ok()) ThrowCompileErrors(unit, text.errors);
  InstantiateStrings(text.output);

  const std::vector<std::string> command =
      With(With(unit.command, BitcodeFlags()),
           {"-Wunused-function", "-x", unit.is_c ? "cpp-output" : "c++-cpp-output", "-"});
  // Relative paths in the text start from the working directory.
  const std::string key = fmt::format("{}\n{}\n{}\n{}", __clang_version__, std::filesystem::current_path().string(),
                                      fmt::join(command, "\n"), text.output);
  return CachedFile(key, ".bc", [&](const std::filesystem::path& output) {
    const ProcessResult result = RunCompilingTool({.arguments = With(command, {"-o", output}), .input = text.output});
    if (result.ok()) return RefuseStaticEntryPoints(unit, result);
    // Errors in the source itself show its macros and its own columns.
    const ProcessResult original = RunOnSource(unit, "-fsyntax-only");
    ThrowCompileErrors(unit, original.ok() ? result.errors : original.errors);
  });
}

ProcessResult RunCompilingTool(const Command& command) {
  ProcessResult result = RunProcess(command);
  const auto says = [&](std::string_view text) { return Says(result, text); };
  if (result.ok() ||
      (result.signal == 0 && result.exit_code != kCannotStart && std::ranges::none_of(kRefusals, says))) {
    return result;
  }
  throw Inconclusive(fmt::format(
      "{} {}. See that it is installed, and has enough memory (ulimit -v), processes (ulimit -u) and disk.\n{}",
      command.arguments.front(),
      result.signal != 0 ? fmt::format("ended with SIG{}", sigabbrev_np(result.signal)) : "failed", result.errors));
}

}  // namespace heaphammer::check
