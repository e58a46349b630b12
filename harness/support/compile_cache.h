// Compiles users' C and C++ files with Clang, and keeps the results under $XDG_CACHE_HOME/heaphammer (by default
// ~/.cache/heaphammer). Any number of processes may share the cache, and it may be deleted between runs.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace heaphammer {

// Whether the name ends as a C or C++ source file's does.
bool IsSourceFile(const std::filesystem::path& file);

// The compiler for `source`, by its name, and the flags that choose C17 or C++20.
std::vector<std::string> CompilerFor(const std::filesystem::path& source);

// The further flags with which `run` compiles a plugin. `check` uses them too, and so checks the code that is measured.
std::vector<std::string> ShippingFlags();

// Compiles `source` as C17 or C++20, by its name, and returns the cached output, whose name ends in `suffix`.
// `flags` choose what that is: {"-O2", "-shared", "-fPIC"} with ".so", say. A change to the source, a header that it
// includes, an archive that it links, the flags or the compiler makes a new entry. Throws std::invalid_argument with
// the compiler's errors.
std::filesystem::path CompileCached(const std::filesystem::path& source, const std::vector<std::string>& flags,
                                    std::string_view suffix);

// Returns the entry for `key`. If there is none yet, `make` first writes a file or a folder at the path that it is
// given.
std::filesystem::path CachedFile(std::string_view key, std::string_view suffix,
                                 const std::function<void(const std::filesystem::path&)>& make);

// LD_PRELOAD cannot take a space or a colon, so a library whose path has one gets a link in the cache.
std::filesystem::path ForPreloading(const std::filesystem::path& library);

// The name of a program of the LLVM release that built this one, such as "clang++" or "llvm-nm".
std::string LlvmTool(std::string_view tool);

// Runs such a program and returns its output. Throws std::invalid_argument, starting with `failure`, if it fails.
std::string RunLlvmTool(std::string_view tool, std::vector<std::string> arguments, std::string_view failure,
                        std::string input = {});

}  // namespace heaphammer
