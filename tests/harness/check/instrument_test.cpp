// This program is also the worker that its images are made for. Its hooks write a trace, and do each operation at once.
#include <dlfcn.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstring>
#include <fstream>
#include <set>

#include "harness/check/driver/compile.h"
#include "harness/check/driver/inconclusive.h"
#include "harness/check/model/entry_points.h"
#include "harness/check/model/hook_abi.h"
#include "tests/harness/scratch_folder.h"

namespace heaphammer::check {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;
using Role = SiteTable::Entry::Role;
using Uint128 = unsigned __int128;

constexpr std::uint64_t kTimeStamp = 0x500000007;

// Lines such as "3: load4 acquire", where 3 is the site's line.
std::vector<std::string> trace;
Instrumented running;
Site arrived = kNoSite;

void Note(Site site, const std::string& event) {
  const bool is_exempt = std::ranges::count(running.image.exempt_reads, site) > 0;
  trace.push_back(fmt::format("{}: {}{}", running.sites.entries.at(site).line, event, is_exempt ? " exempt" : ""));
}

const char* OrderName(std::uint8_t order) {
  return std::array{"relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst"}.at(order);
}

void NoteAtomic(std::string_view name, int bytes, AtomicMode mode, const std::string& more = "") {
  Note(arrived, fmt::format("{}{} {}{}", name, bytes, OrderName(mode.success_order), more));
}

}  // namespace

#define HEAPHAMMER_ATOMIC_HOOKS(N, T)                                                                              \
  T heaphammer_load##N(const std::type_identity_t<T>* word, AtomicMode mode) {                                     \
    NoteAtomic("load", N, mode);                                                                                   \
    return *word;                                                                                                  \
  }                                                                                                                \
  void heaphammer_store##N(std::type_identity_t<T>* word, T value, AtomicMode mode) {                              \
    NoteAtomic("store", N, mode);                                                                                  \
    *word = value;                                                                                                 \
  }                                                                                                                \
  T heaphammer_modify##N(std::type_identity_t<T>* word, T operand, T (*apply)(T, T), AtomicMode mode) {            \
    NoteAtomic(kModifyNames.at(mode.name), N, mode);                                                               \
    return std::exchange(*word, apply(*word, operand));                                                            \
  }                                                                                                                \
  bool heaphammer_cas##N(std::type_identity_t<T>* word, std::type_identity_t<T>* expected, T desired,              \
                         AtomicMode mode) {                                                                        \
    NoteAtomic(mode.is_weak != 0 ? "weak_cas" : "cas", N, mode, std::string(" ") + OrderName(mode.failure_order)); \
    if (std::exchange(*expected, *word) != *word) return false;                                                    \
    *word = desired;                                                                                               \
    return true;                                                                                                   \
  }
#define HEAPHAMMER_PLAIN_HOOKS(N)                                      \
  void heaphammer_read##N(void*, Site site) { Note(site, "read" #N); } \
  void heaphammer_write##N(void*, Site site) { Note(site, "write" #N); }

extern "C" {
Site heaphammer_site;
void* heaphammer_tls;
HEAPHAMMER_ATOMIC_HOOKS(1, std::uint8_t)
HEAPHAMMER_ATOMIC_HOOKS(4, std::uint32_t)
HEAPHAMMER_ATOMIC_HOOKS(8, std::uint64_t)
HEAPHAMMER_ATOMIC_HOOKS(16, Uint128)
HEAPHAMMER_PLAIN_HOOKS(1)
HEAPHAMMER_PLAIN_HOOKS(4)
HEAPHAMMER_PLAIN_HOOKS(8)
void heaphammer_read(void*, std::uint64_t bytes, Site site) { Note(site, fmt::format("read {}", bytes)); }
void heaphammer_write(void*, std::uint64_t bytes, Site site) { Note(site, fmt::format("write {}", bytes)); }
void heaphammer_volatile(void*, std::uint64_t, Site site, std::uint32_t is_write) {
  Note(site, is_write != 0 ? "volatile write" : "volatile read");
}
void heaphammer_touch(void*) { Note(heaphammer_site, "touch"); }
void heaphammer_arrive(void*, std::uint32_t, Site site) { arrived = site; }
void heaphammer_fence(Site site, AtomicMode mode) { Note(site, std::string("fence ") + OrderName(mode.success_order)); }
void heaphammer_pause(Site site) { Note(site, "pause"); }
std::uint64_t heaphammer_rdtsc() { return kTimeStamp; }
void heaphammer_unmodelled(Site) { std::abort(); }

void* __wrap_malloc(std::size_t bytes) { return Note(heaphammer_site, "malloc"), std::malloc(bytes); }
void __wrap_free(void* block) { Note(heaphammer_site, "free"), std::free(block); }
void* __wrap__Znwm(std::size_t bytes) { return std::malloc(bytes); }
int __wrap___cxa_atexit(void*, void*, void*) { return 0; }
void __wrap__ZdlPv(void*) {}
void __wrap__ZdlPvm(void*, std::size_t) {}
void __wrap_abort() { std::abort(); }
void __wrap__ZSt9terminatev() { std::abort(); }
int __wrap_pthread_mutex_lock(void*) { return Note(heaphammer_site, "lock"), 0; }
int __wrap_pthread_mutex_unlock(void*) { return Note(heaphammer_site, "unlock"), 0; }
int __wrap_pthread_once(void*, void (*function)()) { return function(), 0; }
}

namespace {

class Instrumenting : public testing::Test {
 protected:
  Instrumenting() { setenv("XDG_CACHE_HOME", folder_.path().c_str(), 1); }
  ~Instrumenting() override { Unload(); }

  std::filesystem::path Write(const std::string& name, const std::string& text) const {
    const std::filesystem::path file = folder_.path() / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text;
    return file;
  }

  static const Instrumented& Build(const Sources& sources) {
    return running = InstrumentFor(std::filesystem::read_symlink("/proc/self/exe"), sources);
  }

  // The text starts with a newline, which is dropped, so that its first line is line 1.
  const Instrumented& Build(const std::string& name, const std::string& text, std::vector<std::string> flags = {}) {
    return Build({.files = {Write(name, text.substr(1))}, .flags = std::move(flags)});
  }

  // Loads the image that was built last, and calls an entry point on a new thread's block.
  template <class Result = int, class... Arguments>
  Result Call(std::string_view entry_point = "main", Arguments... arguments) {
    Unload();
    library_ = dlopen(running.image.path.c_str(), RTLD_NOW);
    if (library_ == nullptr) throw std::runtime_error(dlerror());
    std::memcpy(tls_.data(), dlsym(library_, "heaphammer_tls_image"), running.image.tls_bytes);
    heaphammer_tls = tls_.data();
    trace.clear();
    reinterpret_cast<void (*)()>(dlsym(library_, "heaphammer_initialise"))();
    void* function = dlsym(library_, fmt::format("{}{}", kEntryPrefix, entry_point).c_str());
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }

  // The sites with that role, as "line function what".
  static std::set<std::string> SitesWith(Role role) {
    const SiteTable& sites = running.sites;
    std::set<std::string> found;
    for (const SiteTable::Entry& entry : sites.entries) {
      if (entry.role != role) continue;
      const std::string& what = sites.strings[entry.what];
      found.insert(fmt::format("{} {}{}{}", entry.line, sites.strings[entry.function], what.empty() ? "" : " ", what));
    }
    return found;
  }

  template <class Error = std::invalid_argument>
  std::string Refusal(const std::string& name, const std::string& text) {
    try {
      Build(name, text);
    } catch (const Error& error) {
      return error.what();
    }
    return "it is accepted";
  }

 private:
  void Unload() {
    if (library_ != nullptr) dlclose(std::exchange(library_, nullptr));
  }

  ScratchFolder folder_;
  void* library_ = nullptr;
  alignas(256) std::array<char, 1024> tls_{};
};

const std::string kPlugin = R"(
  extern "C" void* hh_create(void* base, unsigned long) { return base; }
  extern "C" void* hh_allocate(void*, unsigned long) { return nullptr; }
)";

TEST_F(Instrumenting, CompilesTheTextThatShips) {
  Build("a.c", R"(
    #if __has_feature(thread_sanitizer) || defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__) || !defined(__PIC__)
    #error
    #endif
    int main() { return VALUE; })",
        {"-DVALUE=7", "-Werror", "-fsanitize=address", "-flto", "-std=c++17", "-o", "x"});
  EXPECT_EQ(Call(), 7);
}

TEST_F(Instrumenting, HandsOverEveryAtomicOperationAsItIsWritten) {
  Build("a.cpp", R"(
    #include <atomic>
    std::atomic<int> unread; std::atomic<char> small; std::atomic<double> real; long most;
    int main() {
      unread.store(1, std::memory_order_relaxed); unread.store(1, std::memory_order_relaxed);
      small.fetch_add(0, std::memory_order_release); small.exchange(-3);
      std::atomic_thread_fence(std::memory_order_acquire); std::atomic_signal_fence(std::memory_order_seq_cst);
      char expected = 0; small.compare_exchange_weak(expected, 1, std::memory_order_acq_rel);
      __atomic_fetch_add(reinterpret_cast<double*>(&real), 1.5, __ATOMIC_RELAXED);
      __atomic_fetch_max(&most, -4, __ATOMIC_RELAXED);
      return expected * static_cast<int>(2 * real.load(std::memory_order_acquire)) + most;
    })");
  EXPECT_EQ(Call(), -9);
  EXPECT_THAT(trace, ElementsAre("4: store4 relaxed", "4: store4 relaxed", "5: fetch_add1 release",
                                 "5: exchange1 seq_cst", "6: fence acquire", "7: weak_cas1 acq_rel acquire",
                                 "8: fetch_add8 relaxed", "9: fetch_max8 relaxed", "10: load8 acquire", "10: read8"));
  EXPECT_TRUE(running.image.has_fences);
}

TEST_F(Instrumenting, HandsOverWideAtomicsAndCallsOfLibatomic) {
  Build("a.c", R"(
    _Alignas(16) struct Pair { long low, high; } pair; unsigned __int128 wide;
    _Bool cas(unsigned long, void*, void*, void*, int, int) __asm__("__atomic_compare_exchange");
    unsigned __int128 swap(void*, unsigned __int128, int) __asm__("__atomic_exchange_16");
    int main() {
      struct Pair seen = {1, 2}, next = {3, 4};
      int first = cas(16, &pair, &seen, &next, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
      int second = __atomic_compare_exchange(&pair, &seen, &next, 0, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE);
      __atomic_store_n(&wide, swap(&pair, (unsigned __int128)5 << 64, __ATOMIC_ACQUIRE), __ATOMIC_RELAXED);
      return first * 1000 + second * 100 + (wide >> 64) * 10 + pair.high;
    })");
  EXPECT_EQ(Call(), 145);
  EXPECT_THAT(trace, ElementsAre("6: cas16 release relaxed", "7: cas16 seq_cst acquire", "8: exchange16 acquire",
                                 "8: store16 relaxed", "9: read 16", "9: read8"));
}

TEST_F(Instrumenting, AnnouncesSharedAccessesWhereTheyAreWritten) {
  Build("a.c", R"(
    #include <stdlib.h>
    #include <string.h>
    static int unread; volatile int flag; char bytes[40]; char* end; static const int table[] = {1, 2, 3};
    int main(int count) {
      int local[8] = {0}; local[count] = table[count];
      if (count > 0) unread = 1;
      else unread = 2;
      flag = flag + 1;
      memcpy(bytes, bytes + 20, 10 + count);
      free(malloc(8));
      return local[1] + strtol("0", &end, 10);
    })",
        {"-fno-builtin"});
  EXPECT_EQ(Call("main", 1), 2);
  EXPECT_THAT(trace, ElementsAre("6: write4", "8: volatile read", "8: volatile write", "9: read 11", "9: write 11",
                                 "10: malloc", "10: free", "11: touch"));
  EXPECT_THAT(running.sites.imports, ElementsAre("free", "malloc"));
}

TEST_F(Instrumenting, KeepsALoadThatFollowsALock) {
  Build("a.c", R"(
    _Atomic int lock; int value;
    __attribute__((noinline)) void Take(_Atomic int* word) { while (__c11_atomic_exchange(word, 1, __ATOMIC_ACQUIRE)); }
    int main(int count) { if (count) value = 1; int before = value; Take(&lock + count); return before + value; })");
  Call("main", 0);
  EXPECT_THAT(trace, ElementsAre("3: read4", "2: exchange4 acquire", "3: read4"));
}

TEST_F(Instrumenting, SeesInsideStringsInAnyStandard) {
  const std::string text = "\n#include <string>\nstd::string text; int main(int count) { text.append(count, 'x'); }";
  for (const char* standard : {"-std=c++17", "-std=c++20"}) {
    EXPECT_THAT(Build("a.cpp", text, {standard}).sites.imports, Contains("_Znwm")) << standard;
  }
}

TEST_F(Instrumenting, PlacesAWrappedOperationAtEachCaller) {
  Build("a.cpp", R"(
    #include <atomic>
    #include <mutex>
    std::atomic<int> top; std::mutex mutex;
    [[gnu::noinline]] int Load(std::memory_order order) { return top.load(order); }
    namespace { template <class T> struct Heap { static void Bump(T) {
      top.store(Load(std::memory_order_acquire) + 1); } }; }
    int main() {
      const std::lock_guard hold(mutex);
      Heap<int>::Bump(0);
      return Load(std::memory_order_relaxed);
    })",
        {"-O0"});
  EXPECT_EQ(Call(), 1);
  EXPECT_THAT(trace,
              ElementsAre("8: lock", "6: load4 acquire", "6: store4 seq_cst", "10: load4 relaxed", "11: unlock"));
  EXPECT_THAT(SitesWith(Role::kMustBeReached), ElementsAre("10 main", "6 Heap::Bump", "8 main"));
}

TEST_F(Instrumenting, DemandsOnlyWhatCanBeReachedWithoutFailing) {
  Build("a.cpp", R"(
    #include <cstdlib>
    _Atomic int count; static bool is_debugging = false;
    struct Base { virtual void Used() = 0; virtual void Unused() { count++, count++; } };
    struct Derived : Base { void Used() override { count++, count++; } } derived; Base* volatile base = &derived;
    void Uncalled() { count++, count++; }
    int main(int arguments) {
      if (is_debugging) count++;
      if (arguments == 9) { count++; std::abort(); }
      try { base->Used(); if (arguments == 2) throw 1; } catch (int) { count++; }
    })");
  EXPECT_THAT(SitesWith(Role::kMustBeReached), ElementsAre("4 Derived::Used"));
  Call("main", 2);
  EXPECT_THAT(trace, Contains("9: fetch_add4 seq_cst"));
  EXPECT_THAT(running.image.constants, ElementsAre(9));
}

TEST_F(Instrumenting, ExemptsTheReadsOfAFunctionButNotItsWrites) {
  Build("a.cpp", R"(
    #include <atomic>
    int next, copy; std::atomic<int> word;
    __attribute__((no_sanitize("thread"))) inline void Peek() { copy = next + word.load(); }
    int main() { next = 1; word = 2; Peek(); word = 3; return next + copy; })");
  EXPECT_EQ(Call(), 4);
  EXPECT_THAT(trace, ElementsAre("4: write4", "4: store4 seq_cst", "3: read4 exempt", "3: load4 seq_cst exempt",
                                 "3: write4", "4: store4 seq_cst", "4: read4", "4: read4"));
}

TEST_F(Instrumenting, KeepsVariablesWhereTheImageSays) {
  const Image& image = Build("a.cpp", R"(
    #include <mutex>
    namespace pool { long total = 3; } thread_local char mark = 1; alignas(256) thread_local long* place = &pool::total;
    struct Starter { Starter() { pool::total *= 10; } ~Starter() { pool::total = 0; } } starter;
    extern "C" void* hh_create(void*, unsigned long) {
      static std::once_flag once; std::call_once(once, [] { *place += mark++; });
      return &place;
    }
    extern "C" void* hh_allocate(void*, unsigned long) { return nullptr; })")
                           .image;
  const char* address = Call<char*>("hh_create");
  const auto place = std::ranges::find(image.thread_locals, "place", &Image::Variable::name);
  const auto total = std::ranges::find(image.variables, "pool::total", &Image::Variable::name);
  ASSERT_TRUE(place != image.thread_locals.end() && total != image.variables.end());
  EXPECT_EQ(address, static_cast<char*>(heaphammer_tls) + place->address);
  EXPECT_EQ(place->address % 256, 0);
  EXPECT_EQ(image.tls_alignment, 256);
  EXPECT_EQ(*reinterpret_cast<long*>(total->address), 31);
}

TEST_F(Instrumenting, ModelsCommonAssembly) {
  Build("a.c", R"c(
    #include <cpuid.h>
    char to[32], from[32] = {9};
    int main() {
      __asm__ volatile("rep; nop" ::: "memory"); __builtin_ia32_pause(); __asm__ volatile("" :: "r"(to) : "memory");
      __asm__ volatile("mfence" ::: "memory"); __asm__ volatile("lock; addl $0,-4(%%rsp)" ::: "memory");
      void *d = to, *s = from; long n = 3; __asm__ volatile("rep movsq" : "+D"(d), "+S"(s), "+c"(n) :: "memory");
      unsigned low, high, a, b; __cpuid(0, a, b, low, high); __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
      void *self, *word; __asm__("movq %%fs:0, %0" : "=r"(self)); __asm__("movq %%fs:%1, %0" : "=r"(word) : "m"(*(void**)0));
      __asm__("bswap{l|} %0; bswap %0" : "+r"(low));
      return (self == word && self == __builtin_thread_pointer()) * 1000 + to[0] * 100 + high * 10 + low;
    })c");
  EXPECT_EQ(Call(), 1957);
  EXPECT_THAT(trace, ElementsAre("4: pause", "4: pause", "5: fence seq_cst", "5: fence seq_cst", "6: read 24",
                                 "6: write 24", "10: read1"));
}

TEST_F(Instrumenting, ListsAllThatIsUnmodelledInOneMessage) {
  const std::string assembly = R"c(
    long word; int getppid(void), optind_of_library(void); extern int optind;
    int main() { __asm__ volatile("xaddq %%rax,%0" : "+m"(word));
      __asm__ volatile("incq (%0)" :: "r"(&word));)c";
  EXPECT_THAT(Refusal<Inconclusive>("a.c", assembly + "}"), AllOf(HasSubstr("a.c:2: uses the assembly 'xaddq %rax,%0'"),
                                                                  HasSubstr("a.c:3: uses the assembly 'incq")));
  EXPECT_THAT(Refusal("a.c", assembly + "\n return getppid() + optind; } int Unused() { return optind_of_library(); }"),
              AllOf(HasSubstr("a.c:2: uses the assembly"), HasSubstr("a.c:4: uses getppid"),
                    HasSubstr("a.c:4: uses the variable optind"), Not(HasSubstr("of_library"))));
}

TEST_F(Instrumenting, GivesAMallocSitesForWhatIsUnmodelled) {
  const Image& image = Build("a.c", R"(
    int getppid(void); void absent(void) __attribute__((weak)); static char arena[64];
    void* malloc(unsigned long bytes) { if (absent) absent(); return bytes > 64 && getppid() ? 0 : arena; }
    void* calloc(unsigned long count, unsigned long each) { return malloc(count * each); }
    static void release(void* block) {} void free(void*) __attribute__((alias("release")));)")
                           .image;
  EXPECT_EQ(image.kind, SubjectKind::kMalloc);
  EXPECT_THAT(image.entry_points, ElementsAre("malloc", "free", "calloc"));
  EXPECT_THAT(SitesWith(Role::kUnmodelled), ElementsAre("2 malloc getppid"));
  EXPECT_NE(Call<void*>("calloc", 2L, 8L), nullptr);
  EXPECT_THAT(trace, IsEmpty());
}

TEST_F(Instrumenting, RunsAThreadBetweenTheHooksOfAMallocThatStartsIt) {
  Build("a.c", R"(
    typedef void* Body(void*); void* dlsym(void*, const char*); Body* real_body; int exits;
    void* malloc(unsigned long bytes) { return &exits; } void free(void* block) {}
    static void* Wrap(void* argument) { real_body(argument); exits = 1; return 0; }
    int pthread_create(void* thread, void* attributes, Body* body, void* argument) {
      real_body = body;
      return ((int (*)(void*, void*, Body*, void*))dlsym((void*)-1, "pthread_create"))(thread, attributes, Wrap, argument);
    })");
  void* (*body)(void*) = [](void*) -> void* { return &trace.emplace_back("body"); };
  EXPECT_EQ(Call(kThreadEntryPoint, nullptr, nullptr, body, nullptr), 0);
  EXPECT_THAT(trace, testing::IsSupersetOf({"body", "3: write4"}));
}

TEST_F(Instrumenting, RefusesEntryPointsThatTheHarnessWouldNotFind) {
  EXPECT_THAT(Refusal("a.cpp", "\nvoid* hh_create(void* base) { return base; }"), HasSubstr("must export hh_create"));
  EXPECT_THAT(Refusal("a.c", "\nvoid* hh_create(void* base) { return base; }"), HasSubstr("must export hh_allocate"));
  EXPECT_THAT(Refusal("a.cpp", kPlugin + "void hh_release() {}"),
              AllOf(HasSubstr("hh_release"), HasSubstr("extern \"C\"")));
  EXPECT_THAT(Refusal("a.cpp", kPlugin + "static void hh_release() {}"), HasSubstr("cannot be static"));
  EXPECT_THAT(Refusal("a.cpp", kPlugin + "extern \"C\" void hh_free() {}"),
              HasSubstr("hh_free, which is not an entry"));
  EXPECT_THAT(Refusal("a.c", "\nvoid my_malloc() {} void my_free() {}"), HasSubstr("give --prefix my_"));
  EXPECT_THAT(Refusal("a.c", "\nint x = missing;"), AllOf(HasSubstr("does not compile"), HasSubstr("a.c:1:9")));
}

TEST_F(Instrumenting, LinksSeveralFilesAndNoticesAChangedHeader) {
  Write("value.h", "#define VALUE 1\n");
  Sources sources = {.files = {Write("a.c", "int Value(void); int main() { return Value(); }"),
                               Write("b.cpp", "#include \"value.h\"\nextern \"C\" int Value() { return VALUE; }")}};
  const auto written = std::filesystem::last_write_time(Build(sources).image.path);
  EXPECT_EQ(std::filesystem::last_write_time(Build(sources).image.path), written);
  Write("value.h", "#define VALUE 2\n");
  Build(sources);
  EXPECT_EQ(Call(), 2);
  sources.files.push_back(Write("c.c", "int Value(void) { return 3; }"));
  EXPECT_THAT([&] { Build(sources); }, ThrowsMessage<std::invalid_argument>(HasSubstr("both define Value")));
}

TEST_F(Instrumenting, TakesTheAllocatorFromACompilationDatabase) {
  const auto header = Write("include/heap.h", "_Atomic int n; void* my_malloc() { n++, n++; return TEXT; }");
  Write("heap.c", "#include <heap.h>\nvoid my_free() {}");
  Write("whole.c", "#include \"heap.c\"");
  Write("test.c", "int main() {}");
  const auto database = Write("build/compile_commands.json", R"([
    {"directory": ".", "file": "../heap.c",
     "command": "ccache gcc -I../include \"-DTEXT=\\\"a b\\\"\" -fno-gnu-unique -Werror -MD -MF x.d -o x.o -c ../heap.c"},
    {"directory": ".", "file": "../heap.c", "command": "gcc -c ../heap.c"},
    {"directory": "..", "file": "whole.c", "arguments": ["cc", "-Iinclude", "-DTEXT=0", "-c", "whole.c"]},
    {"directory": "..", "file": "test.c", "command": "cc -c test.c"}])");
  EXPECT_THAT(Build({.files = {database}, .prefix = "my_"}).sites.strings, Contains(header));
  EXPECT_STREQ(Call<const char*>("malloc"), "a b");
  const auto other = Write("other.json", "[3]");
  EXPECT_THAT([&] { Build({.files = {other}}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("not a list of compile")));
}

TEST_F(Instrumenting, CallsAMissingCompilerInconclusive) {
  const std::string path = std::getenv("PATH");
  setenv("PATH", "/nonexistent", 1);
  EXPECT_THAT(Refusal<Inconclusive>("a.cpp", kPlugin), HasSubstr("See that it is installed"));
  setenv("PATH", path.c_str(), 1);
}

TEST_F(Instrumenting, LeavesOtherBackendsOutOfABuiltInOne) {
  EXPECT_THAT(InstrumentBuiltIn("cas-bump", false).sites.strings,
              AllOf(Contains(HasSubstr("SharedTop")), Not(Contains(HasSubstr("LockFreePool"))),
                    Not(Contains(HasSubstr("Tlab")))));
  EXPECT_THAT(InstrumentBuiltIn("lab-freelist", true).sites.strings, Contains(HasSubstr("ChunkPool")));
}

}  // namespace
}  // namespace heaphammer::check
