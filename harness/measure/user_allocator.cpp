#include "harness/measure/user_allocator.h"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>
#include <tuple>

#include "harness/support/compile_cache.h"

namespace heaphammer {
namespace {

constexpr const char* kPluginVariable = "HEAPHAMMER_CHILD_PLUGIN";

// The user's flags come last, so that they win.
std::filesystem::path CompileAllocator(const std::string& file, Flavour flavour,
                                       const std::vector<std::string>& users) {
  std::vector<std::string> flags = CompilerFlagsFor(flavour);
  flags.insert(flags.begin(), {"-shared", "-Wl,--as-needed", "-Wl,-Bsymbolic", "-latomic"});
  // A sanitizer's own functions stay undefined, and the child supplies them.
  if (flavour == Flavour::kPlain) flags.insert(flags.end(), {"-lm", "-Wl,--no-undefined"});
  flags.insert(flags.end(), users.begin(), users.end());
  return CompileCached(file, flags, ".so");
}

std::set<std::string> ExportsOf(const std::filesystem::path& library, const std::string& file) {
  std::istringstream lines(RunLlvmTool("llvm-nm", {"--dynamic", "--defined-only", "--just-symbol-name", library},
                                       fmt::format("{} is not a shared library", file)));
  std::set<std::string> names;
  for (std::string name; lines >> name;) names.insert(name.substr(0, name.find('@')));
  return names;
}

UserAllocator ReadUserAllocator(const std::string& file, Flavour flavour, std::vector<std::string> flags) {
  if (!std::filesystem::is_regular_file(file)) throw std::invalid_argument(fmt::format("{}: no such file", file));
  const bool is_source = IsSourceFile(file);
  std::filesystem::path library = is_source ? CompileAllocator(file, flavour, flags) : std::filesystem::canonical(file);
  const std::set<std::string> exports = ExportsOf(library, file);
  const bool is_plugin = exports.contains("hh_create") || (is_source && !exports.contains("malloc"));
  if (is_source && !is_plugin) {
    // Or calloc's malloc and memset would become a call of calloc, and a thread's first access would call malloc.
    flags.insert(flags.begin(), {"-fno-builtin-malloc", "-fno-builtin-calloc", "-ftls-model=initial-exec"});
    library = CompileAllocator(file, flavour, flags);
  }
  for (const char* name : is_plugin ? std::array{"hh_create", "hh_allocate"} : std::array{"malloc", "free"}) {
    if (exports.contains(name)) continue;
    throw std::invalid_argument(
        fmt::format("{} does not export {}; a plugin exports hh_create and hh_allocate with C linkage (extern \"C\"){}",
                    file, name, is_plugin ? "" : ", and a malloc exports malloc and free"));
  }
  return {is_plugin ? library : ForPreloading(library), is_plugin, !is_plugin || exports.contains("hh_release")};
}

}  // namespace

void UserAllocator::PutUnder(Command& child) const {
  child.environment[is_plugin ? kPluginVariable : "LD_PRELOAD"] = library;
}

std::optional<std::string> UserAllocator::PluginOfThisChild() {
  const char* library = std::getenv(kPluginVariable);
  return library != nullptr ? std::optional<std::string>(library) : std::nullopt;
}

bool NamesAllocatorFile(std::string_view backend) {
  const std::filesystem::path file(backend);
  return IsSourceFile(file) || file.extension() == ".so" || file.filename().string().find(".so.") != std::string::npos;
}

const UserAllocator& UserAllocatorOf(const std::string& file, Flavour flavour, const std::vector<std::string>& flags) {
  static std::map<std::tuple<std::string, Flavour, std::vector<std::string>>, UserAllocator> known;
  const std::tuple key(file, flavour, flags);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  return known.emplace(key, ReadUserAllocator(file, flavour, flags)).first->second;
}

std::optional<std::string> WhyNotSanitized(const std::string& file, Flavour flavour) {
  if (flavour == Flavour::kPlain || IsSourceFile(file)) return std::nullopt;
  return UserAllocatorOf(file).is_plugin ? "a sanitizer cannot see into a built plugin; give its source file"
                                         : "the sanitizer's malloc would serve instead";
}

}  // namespace heaphammer
