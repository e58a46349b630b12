#include "harness/support/installation.h"

namespace heaphammer {
namespace {

std::filesystem::path Prefix() { return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path(); }

}  // namespace

std::filesystem::path LibexecPath(std::string_view name) { return Prefix() / "libexec/heaphammer" / name; }

std::filesystem::path SharePath(std::string_view name) { return Prefix() / "share/heaphammer" / name; }

std::filesystem::path IncludePath() { return Prefix() / "include/heaphammer"; }

}  // namespace heaphammer
