#include "harness/support/compile_cache.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <stdexcept>

#include "harness/support/process.h"

namespace heaphammer {
namespace {

std::filesystem::path CacheDirectory() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return std::filesystem::path(cache) / "heaphammer";
  const char* home = std::getenv("HOME");
  if (home == nullptr) throw std::invalid_argument("set HOME or XDG_CACHE_HOME: compiled plugins are kept there");
  return std::filesystem::path(home) / ".cache/heaphammer";
}

std::string OutputOf(const Command& command, std::string_view failure) {
  ProcessResult result = RunProcess(command);
  if (result.ok()) return std::move(result.output);
  result.errors.erase(result.errors.find_last_not_of('\n') + 1);
  throw std::invalid_argument(fmt::format("{}:\n{}", failure, result.errors));
}

// The bytes of the objects and static archives that the flags name, which the preprocessor does not see.
std::string LinkedContents(const std::vector<std::string>& flags) {
  std::vector<std::filesystem::path> files(flags.begin(), flags.end());
  const auto operands = [&](std::string_view option) {
    std::vector<std::string> found;
    for (std::size_t at = 0; at < flags.size(); ++at) {
      if (flags[at].starts_with(option))
        found.push_back(flags[at] == option && at + 1 < flags.size() ? flags[at + 1] : flags[at].substr(option.size()));
    }
    return found;
  };
  for (const std::string& folder : operands("-L")) {
    for (const std::string& name : operands("-l")) files.emplace_back(fmt::format("{}/lib{}.a", folder, name));
  }
  std::ostringstream bytes;
  for (const std::filesystem::path& file : files) {
    if (std::error_code absent; std::filesystem::is_regular_file(file, absent) && std::filesystem::file_size(file) > 0)
      bytes << std::ifstream(file).rdbuf();
  }
  return bytes.str();
}

}  // namespace

bool IsSourceFile(const std::filesystem::path& file) {
  return std::set<std::string>{".c", ".C", ".cc", ".cpp", ".cxx", ".c++"}.contains(file.extension().string());
}

std::vector<std::string> CompilerFor(const std::filesystem::path& source) {
  const bool is_c = source.extension() == ".c";
  return {LlvmTool(is_c ? "clang" : "clang++"), is_c ? "-std=gnu17" : "-std=gnu++20", "-mcx16"};
}

std::vector<std::string> ShippingFlags() { return {"-O2", "-march=native", "-fPIC", "-pthread"}; }

std::string LlvmTool(std::string_view tool) { return fmt::format("{}-{}", tool, __clang_major__); }

std::string RunLlvmTool(std::string_view tool, std::vector<std::string> arguments, std::string_view failure,
                        std::string input) {
  arguments.insert(arguments.begin(), LlvmTool(tool));
  return OutputOf({.arguments = std::move(arguments), .input = std::move(input)}, failure);
}

std::filesystem::path CachedFile(std::string_view key, std::string_view suffix,
                                 const std::function<void(const std::filesystem::path&)>& make) {
  const std::filesystem::path directory = CacheDirectory();
  const std::string name = fmt::format("{:016x}{}", std::hash<std::string_view>()(key), suffix);
  std::filesystem::path entry = directory / name;
  if (std::filesystem::exists(entry)) return entry;

  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error || access(directory.c_str(), W_OK) != 0) {
    throw std::invalid_argument(fmt::format("cannot write to {}; set XDG_CACHE_HOME", directory.string()));
  }
  // The rename is atomic, so nobody sees half an entry.
  const std::filesystem::path draft = directory / fmt::format("draft-{}-{}", gettid(), name);
  try {
    make(draft);
  } catch (...) {
    std::filesystem::remove_all(draft);
    throw;
  }
  // A folder cannot replace the one that another process has made meanwhile.
  std::filesystem::rename(draft, entry, error);
  std::filesystem::remove_all(draft);
  if (!std::filesystem::exists(entry)) throw std::system_error(error, "cannot write " + entry.string());
  return entry;
}

std::filesystem::path ForPreloading(const std::filesystem::path& library) {
  const auto is_plain = [](const std::string& path) { return path.find_first_of(" :") == std::string::npos; };
  const auto link_to = [](const std::filesystem::path& target) {
    return CachedFile(target.string(), ".link",
                      [&](const std::filesystem::path& link) { std::filesystem::create_symlink(target, link); });
  };
  if (is_plain(library)) return library;
  if (!is_plain(CacheDirectory())) {
    throw std::invalid_argument(fmt::format(
        "{}: LD_PRELOAD cannot take a path with a space or a colon; set XDG_CACHE_HOME to a folder without them",
        library.string()));
  }
  // A link to its folder keeps the libraries that it finds through $ORIGIN.
  return is_plain(library.filename()) ? link_to(library.parent_path()) / library.filename() : link_to(library);
}

std::filesystem::path CompileCached(const std::filesystem::path& source, const std::vector<std::string>& flags,
                                    std::string_view suffix) {
  if (!std::filesystem::is_regular_file(source)) {
    throw std::invalid_argument(fmt::format("{}: no such file", source.string()));
  }
  const auto compile = [&](const std::vector<std::string>& last) {
    std::vector<std::string> arguments = CompilerFor(source);
    arguments.push_back(std::filesystem::absolute(source).lexically_normal());
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    arguments.insert(arguments.end(), last.begin(), last.end());
    return OutputOf({.arguments = arguments}, fmt::format("{} does not compile", source.string()));
  };
  // With -dD the text includes the predefined macros, which name the compiler's version and the target's features.
  std::string key = compile({"-E", "-dD", "-Qunused-arguments"});
  for (const std::string& flag : flags) key += '\0' + flag;
  key += LinkedContents(flags);
  return CachedFile(key, suffix, [&](const std::filesystem::path& output) { compile({"-o", output.string()}); });
}

}  // namespace heaphammer
