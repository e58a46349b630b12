// What the recorder's tests record. Its argument names an act. Its own blocks have from 7000 to 7999 bytes, which tells
// them from those of the C and C++ libraries.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <map>
#include <new>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

extern "C" void* __libc_malloc(std::size_t bytes);  // NOLINT(readability-identifier-naming)

namespace {

constexpr std::size_t kTooMuch = SIZE_MAX / 2;

void Require(bool holds) {
  if (!holds) std::abort();
}

void Churn(int blocks, std::size_t bytes) {
  for (int i = 0; i < blocks; ++i) std::free(std::malloc(bytes));
}

// Runs before any constructor, the C library's included.
[[gnu::used, gnu::section(".preinit_array")]] void (*const kEarly)(int, char**, char**) = [](int, char** argv, char**) {
  if (std::string_view(argv[1]) == "early") Churn(1, 7001);
};

void EveryCFunction() {
  std::free(std::malloc(7001));
  std::free(std::calloc(2, 3501));
  std::free(reallocarray(std::realloc(std::realloc(nullptr, 7003), 7004), 5, 1401));
  void* block = nullptr;
  Require(posix_memalign(&block, 32, 7006) == 0);
  std::free(block);
  std::free(std::aligned_alloc(64, 7040));
  std::free(memalign(128, 7008));
  std::free(valloc(7009));
}

void EveryOperator() {
  constexpr std::align_val_t kAlign{256};
  operator delete(operator new(7001));
  operator delete[](operator new[](7002));
  operator delete(operator new(7003), 7003);
  operator delete[](operator new[](7004), 7004);
  operator delete(operator new(7005, std::nothrow), std::nothrow);
  operator delete[](operator new[](7006, std::nothrow), std::nothrow);
  operator delete(operator new(7168, kAlign), kAlign);
  operator delete[](operator new[](7168, kAlign), kAlign);
  operator delete(operator new(7424, kAlign), 7424, kAlign);
  operator delete[](operator new[](7424, kAlign), 7424, kAlign);
  operator delete(operator new(7680, kAlign, std::nothrow), kAlign, std::nothrow);
  operator delete[](operator new[](7680, kAlign, std::nothrow), kAlign, std::nothrow);
}

void FailingCalls() {
  void* const block = std::malloc(7001);
  Require(std::malloc(kTooMuch) == nullptr && errno == ENOMEM);
  Require(std::realloc(block, kTooMuch) == nullptr);
  Require(reallocarray(block, kTooMuch, 4) == nullptr);
  Require(operator new(kTooMuch, std::nothrow) == nullptr);
  try {
    operator delete(operator new(kTooMuch));
    std::abort();
  } catch (const std::bad_alloc&) {
    Require(std::realloc(block, 0) == nullptr);
  }
  std::free(__libc_malloc(7002));
  std::free(nullptr);
}

// Each thread frees or reallocates whatever another left, so addresses are reused across threads all the time.
void Swap(int rounds) {
  std::atomic<void*> mailbox = nullptr;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < rounds; ++i) {
        std::free(mailbox.exchange(std::realloc(mailbox.exchange(std::malloc(7001)), 7500)));
      }
    });
  }
  threads.clear();
  std::free(mailbox);
}

void ForkThenExec() {
  void* const inherited = std::malloc(7001);
  if (_Fork() == 0) {
    std::free(inherited);
    Churn(1000, 7002);
    _exit(0);
  }
  wait(nullptr);
  execl("/proc/self/exe", "again", "_exit", nullptr);
}

// Its trace takes about 8 MB.
void RandomSizes() {
  std::minstd_rand random;
  for (int i = 0; i < 4'000'000; ++i) Churn(1, random() % 65536);
}

void KillWhileBusy() {
  for (int i = 0; i < 3; ++i) std::thread(Churn, INT32_MAX, 7002).detach();
  Churn(100'000, 7001);
  raise(SIGKILL);
}

// Until the pid, in this image and those before it, has used that much processor time.
void WorkUntil(int milliseconds) {
  while (std::clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) continue;
}

// The writer may be starved of a core. It has read this process's clock by the time that it has made room for these.
void AwaitWriter() { Churn(600'000, 16); }

void WorkThenExec() {
  WorkUntil(400);
  AwaitWriter();
  execl("/proc/self/exe", "again", "work", nullptr);
}

// Has 256 MiB live that it never touches.
void Sparse() { std::free(std::calloc(256, 1 << 20)); }

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::map<std::string_view, void (*)()> acts = {
      {"early", [] {}},
      {"c", EveryCFunction},
      {"operators", EveryOperator},
      {"failures", FailingCalls},
      {"swap", [] { Swap(50'000); }},
      {"brief-swap", [] { Swap(3000); }},
      {"fork", ForkThenExec},
      {"work", [] { WorkUntil(600); }},
      {"work-exec", WorkThenExec},
      {"sparse", Sparse},
      {"random", RandomSizes},
      {"kill", KillWhileBusy},
      {"_exit", [] { Churn(10, 7003), _exit(5); }},
      {"kill-group", [] { Churn(10, 7001), kill(0, SIGKILL); }},
      {"term-parent", [] { Churn(10, 7001), kill(getppid(), SIGTERM), pause(); }},
  };
  acts.at(argv[1])();
}
