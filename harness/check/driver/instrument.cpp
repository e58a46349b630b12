#include "harness/check/driver/instrument.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <limits>
#include <sstream>

#include "harness/check/driver/places.h"
#include "harness/check/driver/rewrite.h"
#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"

namespace heaphammer::check {
namespace {

// Library functions that keep no state which threads share, or only print. They are called as they are; a final '*'
// matches any ending.
constexpr std::string_view kHarmless =
    "_GLOBAL_OFFSET_TABLE_ __dso_handle __errno_location __gxx_personality_v0 __gcc_personality_v0 _Unwind_Resume "
    "__cxa_allocate_exception __cxa_free_exception __cxa_throw __cxa_rethrow __cxa_begin_catch __cxa_end_catch "
    "__cxa_pure_virtual __cxa_bad_* __cxa_throw_* __cxa_get_exception_ptr __dynamic_cast _ZTI* _ZTV* _ZTT* "
    "__ctype_* tolower toupper isalnum isalpha isdigit isspace __udivti3 __umodti3 __divti3 __modti3 __muloti4 "
    "memcmp bcmp memchr strlen strnlen strcmp strncmp strchr strrchr strstr strcpy strncpy strerror strto* atoi atol "
    "__isoc23_strto* qsort bsearch rand_r ffs ffsl ffsll abs labs getenv getpagesize "
    "ceil ceilf floor floorf round lround trunc sqrt sqrtf pow powf log logf logl log2 log2f log10 exp exp2 ldexp "
    "frexp "
    "fmod nextafter stdout stderr printf fprintf snprintf sprintf vprintf vfprintf vsnprintf puts fputs fputc putc "
    "putchar "
    "fwrite fflush perror pthread_equal thrd_equal pthread_mutexattr_* pthread_condattr_* pthread_rwlockattr_* "
    // Of libstdc++: throwing, exception classes, container nodes and streams.
    "_ZSt16__throw_* _ZSt17__throw_* _ZSt19__throw_* _ZSt20__throw_* _ZSt21__throw_* _ZSt22__throw_* _ZSt24__throw_* "
    "_ZSt25__throw_* _ZSt28__throw_* _ZSt21__glibcxx_assert_fail* _ZSt7nothrow _ZNSt9exception* _ZNKSt9exception* "
    "_ZNSt9bad_alloc* _ZNSt11logic_error* _ZNSt12length_error* _ZNSt12out_of_range* _ZNSt13runtime_error* "
    "_ZNKSt13runtime_error* _ZNSt16invalid_argument* _ZNSt12system_error* _ZNSt3_V216generic_categoryEv "
    "_ZNSt3_V215system_categoryEv _ZSt18_Rb_tree_* _ZSt28_Rb_tree_* _ZSt29_Rb_tree_* _ZNSt8__detail15_List_node_base* "
    "_ZNKSt8__detail20_Prime_rehash_policy* _ZSt11_Hash_bytesPKvmm _ZNSt8ios_base4Init* _ZSt21ios_base_library_initv "
    "_ZSt4cerr _ZSt4cout _ZSt4clog _ZNSo* _ZStls* _ZSt4endl* _ZSt5flush* _ZSt16__ostream_insert* _ZNKSt5ctype* "
    "_ZNSt9basic_ios*";

// Instructions that synchronise unseen, or whose results a replay could not repeat.
constexpr std::string_view kUnmodelled =
    "lock mfence lfence sfence syscall rdtsc rdtscp rdrand* rdseed* rdpid xbegin umwait tpause mwait* rdfsbase* cpuid";

constexpr std::string_view kSynchronising =
    "__tsan_atomic8_* __tsan_atomic16_* __tsan_atomic32_* __tsan_atomic64_* __tsan_atomic128_* pthread_mutex_lock "
    "pthread_mutex_trylock pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_spin_lock mtx_lock mtx_trylock sem_wait";

class Patterns {
 public:
  explicit Patterns(std::string_view text) {
    std::istringstream words{std::string(text)};
    for (std::string word; words >> word;) patterns_.push_back(word);
  }

  bool Match(std::string_view name) const {
    return std::ranges::any_of(patterns_, [&](std::string_view pattern) {
      return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
    });
  }

 private:
  std::vector<std::string> patterns_;
};

std::string ReadFile(const std::filesystem::path& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

std::vector<std::string> InstrumentingFlags(std::vector<std::string> more) {
  std::istringstream words(ReadFile(SharePath("check/instrument.flags")));
  more.insert(more.end(), std::istream_iterator<std::string>(words), {});
  return more;
}

// For a tool whose output depends only on its arguments and input.
std::filesystem::path RunCached(std::string_view tool, std::vector<std::string> arguments, std::string_view suffix,
                                const std::string& failure, const std::string& input = {}) {
  return CachedFile(fmt::format("{} {}", fmt::join(arguments, " "), input), suffix, [&](const auto& output) {
    arguments.push_back("-o" + output.string());
    RunLlvmTool(tool, arguments, failure, input);
  });
}

std::filesystem::path Link(const std::string& ir, const std::string& name) {
  const std::vector<std::string> flags = InstrumentingFlags({"-c", "-x", "ir", "-"});
  const std::filesystem::path object = RunCached("clang", flags, ".o", name + " does not compile", ir);
  // Without the static libgcc, which has a __wrap_pthread_create of its own.
  std::vector<std::string> arguments = {"-shared",
                                        object,
                                        "-nodefaultlibs",
                                        "-lstdc++",
                                        "-lm",
                                        "-l:libgcc_s.so.1",
                                        "-lc",
                                        "-Wl,-z,norelro,-z,now,--gc-sections",
                                        "-Xlinker",
                                        "--version-script=" + SharePath("check/exports.map").string(),
                                        fmt::format("-Wl,-Ttext-segment={:#x}", kImageBase)};
  const Patterns harmless(kHarmless);
  std::istringstream imports(RunLlvmTool("llvm-nm", {"--undefined-only", "--just-symbol-name", object}, name));
  for (std::string symbol; imports >> symbol;) {
    if (!harmless.Match(symbol)) arguments.push_back("-Wl,--wrap=" + symbol);
  }
  return RunCached("clang++", arguments, ".so", name + " does not link");
}

void ListSites(Instrumented& plugin, const std::string& name) {
  constexpr std::string_view kHook = "<__wrap_";
  const Patterns unmodelled(kUnmodelled), synchronising(kSynchronising);
  Image& image = plugin.image;
  std::istringstream listing(
      RunLlvmTool("llvm-objdump", {"-d", "-j", ".text", "--no-show-raw-insn", image.path}, name));
  bool follows_hook = false;
  std::string hook;
  for (std::string line; std::getline(listing, line);) {
    std::istringstream fields(line);
    std::uint64_t address = 0;
    std::string colon, mnemonic;
    if (!(fields >> std::hex >> address >> colon >> mnemonic)) continue;
    if (std::exchange(follows_hook, false)) image.sites.push_back(address);
    const auto has = [&](std::string_view text) { return line.find(text) != std::string::npos; };
    // After the hook for an atomic load LLVM leaves the load itself, unused. Of 16 bytes, it is a locked instruction.
    if (mnemonic == "lock" && std::exchange(hook, "") == "__tsan_atomic128_load") continue;
    if (unmodelled.Match(mnemonic) || (mnemonic.starts_with("xchg") && has("(")) || has("%fs:")) {
      const Place place = Locate(image.path, {address + 1}).front();
      throw std::invalid_argument(
          fmt::format("{}:{}: uses the instruction '{}', which the scheduler cannot model; use "
                      "std::atomic or the __atomic built-ins",
                      place.file, place.line, mnemonic));
    }
    if (!mnemonic.starts_with("call") || !has(kHook)) continue;
    follows_hook = true;
    const std::size_t begin = line.find(kHook) + kHook.size();
    hook = line.substr(begin, line.find('@', begin) - begin);
    if (synchronising.Match(hook)) plugin.synchronising.push_back(static_cast<Site>(kFirstSite + image.sites.size()));
    image.has_fences |= hook == "__tsan_atomic_thread_fence";
  }
  if (image.sites.size() + kFirstSite > std::numeric_limits<Site>::max()) {
    throw std::invalid_argument(fmt::format("{} has {} memory accesses; check can follow {}", name, image.sites.size(),
                                            std::numeric_limits<Site>::max() - kFirstSite));
  }
}

void ListVariables(Image& image, const std::string& name) {
  std::istringstream listing(
      RunLlvmTool("llvm-nm", {"--defined-only", "--demangle", "--print-size", image.path}, name));
  for (std::string line; std::getline(listing, line);) {
    std::istringstream fields(line);
    Image::Variable variable;
    char type = 0;
    if (!(fields >> std::hex >> variable.address >> variable.bytes >> type >> std::ws)) continue;
    if (std::string_view("bBdDvVu").find(type) == std::string_view::npos) continue;
    std::getline(fields, variable.name);
    variable.name.erase(0, variable.name.rfind(':') + 1);
    image.variables.push_back(variable);
  }
}

Instrumented InstrumentIr(const std::filesystem::path& ir_file, const std::string& name) {
  const std::string ir = ReadFile(ir_file);
  Instrumented plugin;
  plugin.image.path = Link(RewriteForScheduler(ir, name), name);
  plugin.image.constants = ComparedConstants(ir);
  ListSites(plugin, name);
  ListVariables(plugin.image, name);
  return plugin;
}

}  // namespace

Instrumented Instrument(const std::filesystem::path& source) {
  const auto flags = InstrumentingFlags({"-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"});
  return InstrumentIr(CompileCached(source, flags, ".ll"), source);
}

Instrumented InstrumentBuiltIns() { return InstrumentIr(SharePath("check/backends.ll"), "the built-in backends"); }

}  // namespace heaphammer::check
