// An allocator that the user names by its file: a plugin or a malloc, as source or built.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/flavour.h"

namespace heaphammer {

struct UserAllocator {
  // Has a ChildCommand load this plugin, or preload this malloc.
  void PutUnder(Command& child) const;

  // In such a child, the plugin's library.
  static std::optional<std::string> PluginOfThisChild();

  std::filesystem::path library;  // Absolute.
  bool is_plugin = false;         // Else it is a malloc, to be preloaded.
  bool releases = false;
};

// Whether `backend` ends as the name of a source file or a shared library does.
bool NamesAllocatorFile(std::string_view backend);

// Compiles a source file for that flavour's child, with further flags, and reads what the library exports. None of its
// code runs, and each file is read once in a process. Throws std::invalid_argument, naming the file.
const UserAllocator& UserAllocatorOf(const std::string& file, Flavour flavour = Flavour::kPlain,
                                     const std::vector<std::string>& flags = {});

// Why a child of that flavour would say nothing true of the file, if so.
std::optional<std::string> WhyNotSanitized(const std::string& file, Flavour flavour);

}  // namespace heaphammer
