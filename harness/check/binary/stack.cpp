#include "harness/check/binary/stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

// The linker defines these.
extern "C" const char __executable_start[];
extern "C" const char etext[];

namespace heaphammer::check {

void Stack::Capture(std::uintptr_t code) {
  depth_ = backtrace(frames_.data(), static_cast<int>(frames_.size()));
  first_ = static_cast<int>(std::ranges::find(frames_, reinterpret_cast<void*>(code)) - frames_.begin());
}

void Stack::AddRows(std::vector<Row>& rows, std::uint8_t thread, std::string_view verb,
                    const std::string& library) const {
  for (int index = first_; index < depth_; ++index) {
    const auto code = reinterpret_cast<std::uintptr_t>(frames_[index]);
    Dl_info place{};
    if (IsCheckersCode(code) || dladdr(frames_[index], &place) == 0) break;
    const std::uint64_t offset = code - reinterpret_cast<std::uintptr_t>(place.dli_fbase);
    std::string text = fmt::format("{} {}+{:#x}", index == first_ ? verb : "called from",
                                   std::filesystem::path(place.dli_fname).filename().string(), offset);
    if (place.dli_sname != nullptr) text += fmt::format(" in {}", place.dli_sname);
    rows.push_back({.thread = thread, .code = library == place.dli_fname ? offset : 0, .text = text});
  }
}

bool IsCheckersCode(std::uintptr_t code) {
  return code >= reinterpret_cast<std::uintptr_t>(__executable_start) && code < reinterpret_cast<std::uintptr_t>(etext);
}

}  // namespace heaphammer::check
