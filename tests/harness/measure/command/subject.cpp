// A command for the tests. Its first argument says what it does; it exits with 0 if all was as it should be.
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

constexpr std::size_t kHeldBytes = 32 << 20;

#define REQUIRE(condition) Require(condition, #condition)

void Require(bool holds, const char* condition) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", condition);
  _exit(1);
}

bool IsAligned(const void* block, std::size_t alignment) {
  return block != nullptr && reinterpret_cast<std::uintptr_t>(block) % alignment == 0;
}

bool IsAll(const void* block, std::size_t bytes, char value) {
  const auto* letters = static_cast<const char*>(block);
  return bytes == 0 || (letters[0] == value && std::memcmp(letters, letters + 1, bytes - 1) == 0);
}

void Touch() { std::memset(malloc(kHeldBytes), 1, kHeldBytes); }
void Hold() { usleep(300'000); }

void AwaitChildren() {
  for (int status = 0; wait(&status) > 0;) REQUIRE(status == 0);
}

void InChildren(int count, void (*work)()) {
  for (int child = 0; child < count; ++child) {
    if (fork() != 0) continue;
    work();
    _exit(0);
  }
  AwaitChildren();
}

// Blocks of every kind, filled to their usable ends, must keep their contents.
void Mix() {
  struct {
    void* block = nullptr;
    std::size_t bytes = 0;
  } slots[64];
  unsigned seed = 1;
  for (int step = 0; step < 5000; ++step) {
    const int index = rand_r(&seed) % 64;
    auto& [block, held] = slots[index];
    const auto fill = static_cast<char>(index + 1);
    const std::size_t bytes = 1 + rand_r(&seed) % (1 << rand_r(&seed) % (step % 50 == 0 ? 23 : 13));
    const std::size_t alignment = std::size_t{8} << rand_r(&seed) % 12;
    const int call = rand_r(&seed) % 6;
    REQUIRE(IsAll(block, held, fill));
    if (call != 0) free(block);
    if (call == 0) REQUIRE(IsAll(block = realloc(block, bytes), bytes < held ? bytes : held, fill));
    if (call == 1) block = malloc(bytes);
    if (call == 2) REQUIRE(IsAll(block = calloc(bytes, 1), bytes, 0));
    if (call == 3) REQUIRE(IsAligned(block = memalign(alignment, bytes), alignment));
    if (call == 4) REQUIRE(posix_memalign(&block, alignment, bytes) == 0 && IsAligned(block, alignment));
    if (call == 5) REQUIRE(IsAligned(block = valloc(bytes), getpagesize()));
    held = malloc_usable_size(block);
    REQUIRE(IsAligned(block, 16) && held >= bytes);
    std::memset(block, fill, held);
  }
}

void Edges() {
  const volatile std::size_t most = SIZE_MAX;
  void* block = malloc(0);
  REQUIRE(block != nullptr && block != malloc(0));
  REQUIRE(malloc(most) == nullptr && errno == ENOMEM);
  REQUIRE(calloc(most / 2 + 2, 2) == nullptr);
  REQUIRE(reallocarray(nullptr, most / 2 + 2, 2) == nullptr);
  REQUIRE(pvalloc(most) == nullptr);
  REQUIRE(posix_memalign(&block, 24, 8) == EINVAL);
  REQUIRE(posix_memalign(&block, most / 2 + 1, 8) == ENOMEM);
  REQUIRE(realloc(block, most) == nullptr);  // NOLINT(bugprone-suspicious-realloc-usage)
  REQUIRE(malloc_usable_size(nullptr) == 0);
  REQUIRE(malloc_usable_size(pvalloc(1)) >= static_cast<std::size_t>(getpagesize()));
  char* large = static_cast<char*>(malloc(3 << 20));
  std::memset(large, 1, 3 << 20);
  free(large);
  REQUIRE(IsAll(calloc(3, 1 << 20), 3 << 20, 0));
  int moves = 0;
  for (std::size_t bytes = 1; bytes < 100'000; ++bytes) {
    void* const grown = realloc(block, bytes);
    moves += grown != block ? 1 : 0;
    block = grown;
  }
  REQUIRE(moves < 100 || std::getenv("HEAPHAMMER_SHIM_PLUGIN") == nullptr);
}

// Each thread frees another's block, and allocates in every round of its keys' destructors.
void Threads() {
  static pthread_key_t key;
  pthread_key_create(&key, [](void* block) {
    free(malloc(100));
    block = realloc(block, malloc_usable_size(block) + 1);  // NOLINT(bugprone-suspicious-realloc-usage)
    static thread_local int rounds = 0;
    ++rounds < 4 ? static_cast<void>(pthread_setspecific(key, block)) : free(block);
  });
  for (int count = 0; count < 200; ++count) {
    pthread_t thread;
    const auto work = [](void* block) -> void* {
      free(block);
      pthread_setspecific(key, malloc(100'000));
      return nullptr;
    };
    REQUIRE(pthread_create(&thread, nullptr, work, malloc(1000)) == 0);
    pthread_join(thread, nullptr);
  }
  // Streams are flushed after every library's destructors have run.
  const auto flush = [](void*, const char*, std::size_t bytes) {
    free(malloc(100));
    return static_cast<ssize_t>(bytes);
  };
  std::fputs("last", fopencookie(nullptr, "w", {nullptr, flush, nullptr, nullptr}));
}

void ForkBesideAThread() {
  static std::atomic<bool> done = false;
  pthread_t thread;
  const auto churn = [](void*) -> void* {
    while (!done) free(malloc(64));
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, nullptr, churn, nullptr) == 0);
  InChildren(40, [] { free(malloc(64)); });
  done = true;
  pthread_join(thread, nullptr);
}

// The child runs in its parent's memory, as one of vfork or posix_spawn does.
void Borrow() {
  alignas(16) static char stack[1 << 16];
  clone([](void*) { return Hold(), 0; }, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, nullptr);
  AwaitChildren();
}

}  // namespace

#ifdef OWN_MALLOC
extern "C" void* __libc_malloc(std::size_t);
extern "C" void* malloc(std::size_t bytes) noexcept { return __libc_malloc(bytes); }
#endif

int main(int count, char** arguments) {
  const std::string_view mode = count > 1 ? arguments[1] : "";
  // Taking the address gives malloc a stub in a program that is not position-independent.
  auto* volatile allocate = &malloc;
  REQUIRE(allocate(mode == "large" ? kHeldBytes : 8) != nullptr);
  delete new int;
  if (mode == "interface") Mix(), Edges();
  if (mode == "die") raise(SIGKILL);
  if (mode == "threads") Threads();
  if (mode == "forks") ForkBesideAThread();
  if (mode == "touch") Touch();
  if (mode == "hold") Touch(), Hold();
  if (mode == "share") Touch(), InChildren(3, Hold);
  if (mode == "apart") InChildren(3, [] { Touch(), Hold(); });
  if (mode == "borrow") Touch(), Borrow();
  for (int block = 0; mode == "grow" && block < 10'000; ++block) *static_cast<char*>(malloc(1000)) = 1;
}
