#pragma once

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "allocators/platform/units.h"
#include "harness/measure/command/command_runner.h"

namespace heaphammer {

inline void PrintTo(const Trial& trial, std::ostream* out) {
  *out << NameOf(trial.status) << ": " << trial.detail << "\n" << trial.log;
}

MATCHER_P2(EndsAs, status, words, "") {
  return arg.status == status && arg.measured.has_value() == arg.ok() && arg.detail.find(words) != std::string::npos;
}

MATCHER(IsOk, "") { return arg.ok() && arg.measured && arg.detail.empty(); }

class CommandTest : public testing::Test {
 protected:
  static constexpr std::chrono::minutes kPatience{1};

  CommandTest() { mkdtemp(folder.data()); }
  ~CommandTest() override { std::filesystem::remove_all(folder); }

  static std::string Fixture(const std::string& name) { return HEAPHAMMER_FIXTURES "/" + name; }
  static Serving Other() { return {.malloc_library = Fixture("other_malloc.so")}; }

  static Serving Glibc() {
    Dl_info libc{};
    dladdr(dlsym(RTLD_DEFAULT, "__libc_malloc"), &libc);
    return {.malloc_library = libc.dli_fname};
  }

  static Serving With(Serving serving, const std::string& name, const std::string& value) {
    serving.environment[name] = value;
    return serving;
  }

  std::string Write(const std::string& name, const std::string& text) const {
    std::ofstream(folder + "/" + name) << text;
    std::filesystem::permissions(folder + "/" + name, std::filesystem::perms::owner_all);
    return folder + "/" + name;
  }

  Invocation Shell(const std::string& script) const { return {{"sh", "-c", script}, "", folder}; }

  Trial Try(const Invocation& invocation, const Serving& serving = Other()) const {
    return CommandRunner(invocation).Run(spec, serving, kPatience);
  }

  std::string folder = testing::TempDir() + "command-XXXXXX";
  TrialSpec spec = {.test = {.job = {.workload = "test", .parameters = {}}, .heap_bytes = 512 * kMiB}, .contender = {}};
};

}  // namespace heaphammer
