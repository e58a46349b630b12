// A plugin that uses everything that docs/check-search.md says a plugin may use. The allocator itself only bumps a
// pointer. The rest runs in hh_create and hh_attach, where it may block.
#include <immintrin.h>
#include <linux/futex.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <threads.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <deque>
#include <forward_list>
#include <functional>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <queue>
#include <semaphore>
#include <set>
#include <shared_mutex>
#include <sstream>
#include <stack>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace {

using namespace std::chrono_literals;

constexpr timespec kPast = {0, 0};
constexpr timespec kMoment = {0, 1};

// Hides a value from the optimiser, so that the calls which use it remain.
template <class T>
T Opaque(T value) {
  const volatile T copy = value;
  return copy;
}

void UseAtomics() {
  std::atomic<int> number = 0;
  Opaque(&number)->store(1);
  number += 4, number -= 1, number |= 3, number &= 6, number ^= 1;
  assert(number.exchange(2) == 7);
  number.wait(0);
  number.notify_one();
  number.notify_all();

  std::atomic_flag flag;
  assert(!Opaque(&flag)->test_and_set() && flag.test());
  flag.wait(false);
  flag.clear();

  std::atomic<double> real = 1;
  assert(Opaque(&real)->fetch_add(0.5) == 1);

  long word = 0;
  std::atomic_ref(*Opaque(&word)).store(1);
  assert(__atomic_fetch_nand(&word, 1, __ATOMIC_ACQ_REL) == 1 && __atomic_add_fetch(&word, 2, __ATOMIC_RELAXED) == 0);
  assert(__sync_bool_compare_and_swap(&word, 0, 1) && __sync_val_compare_and_swap(&word, 1, 2) == 1);
  assert(__sync_fetch_and_add(&word, 1) == 2 && __sync_lock_test_and_set(&word, 1) == 3);
  __sync_lock_release(&word);
  __sync_synchronize();
  std::atomic_thread_fence(std::memory_order_acq_rel);
  std::atomic_signal_fence(std::memory_order_seq_cst);

#ifdef __clang__
  // These are what <stdatomic.h> expands to in C.
  _Atomic(short) c11 = 0;
  assert(__c11_atomic_fetch_add(Opaque(&c11), 1, __ATOMIC_SEQ_CST) == 0 && __c11_atomic_load(&c11, __ATOMIC_ACQUIRE));
#endif

  struct alignas(16) Pair {
    std::uint64_t low, high;
  };
  std::atomic<Pair> pair = Pair{1, 2};
  Pair expected = Opaque(&pair)->load();
  assert(pair.compare_exchange_strong(expected, {3, 4}) && pair.load().high == 4);
}

template <class Mutex>
void LockInEveryWay() {
  Mutex mutex;
  mutex.lock();
  mutex.unlock();
  if (mutex.try_lock()) mutex.unlock();
  if constexpr (requires { mutex.try_lock_for(1us); }) {
    if (mutex.try_lock_for(1us)) mutex.unlock();
    if (mutex.try_lock_until(std::chrono::system_clock::now())) mutex.unlock();
  }
  if constexpr (requires { mutex.lock_shared(); }) {
    mutex.lock_shared();
    mutex.unlock_shared();
    if (mutex.try_lock_shared()) mutex.unlock_shared();
  }
  if constexpr (requires { mutex.try_lock_shared_for(1us); }) {
    if (mutex.try_lock_shared_for(1us)) mutex.unlock_shared();
    if (mutex.try_lock_shared_until(std::chrono::system_clock::now())) mutex.unlock_shared();
  }
}

template <class Condition>
void WaitInEveryWay() {
  std::mutex mutex;
  Condition condition;
  std::unique_lock lock(mutex);
  condition.wait_for(lock, 1us);
  condition.wait_until(lock, std::chrono::system_clock::now());
  condition.notify_one();
  condition.notify_all();
}

void UseCppLocks() {
  LockInEveryWay<std::mutex>();
  LockInEveryWay<std::recursive_mutex>();
  LockInEveryWay<std::timed_mutex>();
  LockInEveryWay<std::recursive_timed_mutex>();
  LockInEveryWay<std::shared_mutex>();
  LockInEveryWay<std::shared_timed_mutex>();
  WaitInEveryWay<std::condition_variable>();
  WaitInEveryWay<std::condition_variable_any>();

  std::counting_semaphore<2> semaphore(1);
  semaphore.acquire();
  semaphore.release(2);
  assert(semaphore.try_acquire_for(1us));
  std::once_flag once;
  std::call_once(once, [] {});
}

void UseC11Locks() {
  mtx_t mutex;
  cnd_t condition;
  assert(mtx_init(&mutex, mtx_timed | mtx_recursive) == thrd_success && cnd_init(&condition) == thrd_success);
  assert(mtx_lock(&mutex) == thrd_success);
  assert(mtx_trylock(&mutex) == thrd_success && mtx_unlock(&mutex) == thrd_success);
  assert(mtx_timedlock(&mutex, &kPast) == thrd_success && mtx_unlock(&mutex) == thrd_success);
  while (Opaque(false)) cnd_wait(&condition, &mutex);
  assert(cnd_timedwait(&condition, &mutex, &kPast) != thrd_error);
  cnd_signal(&condition);
  cnd_broadcast(&condition);
  mtx_unlock(&mutex);
  cnd_destroy(&condition);
  mtx_destroy(&mutex);
  static once_flag once = ONCE_FLAG_INIT;
  call_once(&once, [] {});
}

void UsePosixLocks() {
  pthread_mutexattr_t attributes;
  pthread_mutex_t mutex;
  pthread_cond_t condition;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
  assert(pthread_mutex_init(&mutex, &attributes) == 0 && pthread_cond_init(&condition, nullptr) == 0);
  pthread_mutexattr_destroy(&attributes);
  pthread_mutex_lock(&mutex);
  while (Opaque(false)) pthread_cond_wait(&condition, &mutex);
  pthread_cond_timedwait(&condition, &mutex, &kPast);
  pthread_cond_signal(&condition);
  pthread_cond_broadcast(&condition);
  assert(pthread_mutex_unlock(&mutex) == 0);
  pthread_cond_destroy(&condition);
  pthread_mutex_destroy(&mutex);

  pthread_rwlock_t shared;
  assert(pthread_rwlock_init(&shared, nullptr) == 0 && pthread_rwlock_rdlock(&shared) == 0);
  assert(pthread_rwlock_unlock(&shared) == 0 && pthread_rwlock_destroy(&shared) == 0);

  pthread_spinlock_t spin;
  assert(pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE) == 0 && pthread_spin_lock(&spin) == 0);
  assert(pthread_spin_trylock(&spin) != 0 && pthread_spin_unlock(&spin) == 0 && pthread_spin_destroy(&spin) == 0);

  sem_t semaphore;
  int count = 0;
  assert(sem_init(&semaphore, 0, 2) == 0 && sem_post(&semaphore) == 0 && sem_wait(&semaphore) == 0);
  assert(sem_trywait(&semaphore) == 0 && sem_timedwait(&semaphore, &kPast) == 0);
  assert(sem_getvalue(&semaphore, &count) == 0 && count == 0 && sem_destroy(&semaphore) == 0);

  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {});

  std::uint32_t word = 0;
  assert(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, nullptr) == -1);
  assert(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 0);
}

void UseTime() {
  const auto start = std::chrono::steady_clock::now();
  _mm_pause();
  asm volatile("pause" : : : "memory");
  std::this_thread::yield();
  sched_yield();
  thrd_yield();
  std::this_thread::sleep_for(1us);
  std::this_thread::sleep_until(std::chrono::system_clock::now() + 1us);
  nanosleep(&kMoment, nullptr);
  clock_nanosleep(CLOCK_MONOTONIC, 0, &kMoment, nullptr);
  thrd_sleep(&kMoment, nullptr);
  usleep(1);
  sleep(0);
  assert(std::chrono::steady_clock::now() - start >= 2us);

  timespec now;
  timeval day;
  assert(clock_gettime(CLOCK_REALTIME, &now) == 0 && timespec_get(&now, TIME_UTC) == TIME_UTC);
  assert(gettimeofday(&day, nullptr) == 0 && std::time(nullptr) != -1 && std::clock() != -1);
}

void UseMemory() {
  struct alignas(256) Aligned {
    char byte;
  };
  delete Opaque(new int);
  delete[] Opaque(new int[3]);
  delete Opaque(new (std::nothrow) int);
  delete[] Opaque(new (std::nothrow) int[3]);
  delete Opaque(new Aligned);
  delete[] Opaque(new Aligned[2]);
  delete Opaque(new (std::nothrow) Aligned);

  auto* bytes = static_cast<char*>(Opaque(std::calloc(4, 4)));
  bytes = static_cast<char*>(Opaque(std::realloc(bytes, 64)));
  bytes = static_cast<char*>(Opaque(reallocarray(bytes, 16, 8)));
  assert(bytes[15] == 0 && malloc_usable_size(bytes) >= 128);
  std::free(bytes);
  std::free(Opaque(std::malloc(1)));
  void* block = nullptr;
  assert(posix_memalign(&block, 64, 8) == 0);
  for (void* aligned : {block, std::aligned_alloc(64, 64), memalign(64, 8), valloc(8)}) {
    assert(reinterpret_cast<std::uintptr_t>(Opaque(aligned)) % 64 == 0);
    std::free(aligned);
  }

  auto* page = static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  page[0] = 1;
  assert(madvise(page, 4096, MADV_DONTNEED) == 0 && page[0] == 0 && munmap(page, 4096) == 0);
}

template <class Set>
void FillAndErase() {
  Set set;
  for (int i = 0; i < Opaque(14); ++i) set.insert(i * 5 % 14);
  set.erase(set.find(3));
  assert(std::distance(set.begin(), set.end()) == 13);
}

void UseContainers() {
  FillAndErase<std::set<int>>();
  FillAndErase<std::multiset<int>>();
  FillAndErase<std::unordered_set<int>>();
  FillAndErase<std::unordered_multiset<int>>();

  std::map<std::string, int> ordered = {{"one", 1}, {"two", 2}};
  const std::unordered_map<std::string, int> hashed(ordered.begin(), ordered.end());
  assert(ordered.rbegin()->second == hashed.at("two"));

  std::vector<int> vector = {3, 1, Opaque(2)};
  vector.push_back(0);
  std::sort(vector.begin(), vector.end());
  std::list<int> list(vector.begin(), vector.end());
  list.reverse();
  list.sort();
  list.splice(list.begin(), list, std::prev(list.end()));
  list.pop_back();
  const std::deque<int> deque(list.begin(), list.end());
  const std::forward_list<int> forward(deque.begin(), deque.end());
  const std::priority_queue<int> heap(vector.begin(), vector.end());
  const std::array<int, 3> ends = {std::queue<int>(deque).front(), std::stack<int>(deque).top(), heap.top()};
  assert(forward.front() == 3 && (ends == std::array{3, 1, 3}));

  std::string text(Opaque(40), 'a');
  text.append(std::to_string(Opaque(12))).insert(0, "b").replace(1, 2, "c");
  assert(text.find("12") == 40 && std::stoi(text.substr(40)) == 12);

  const auto owner = std::make_shared<int>(1);
  const std::function<int()> read = [weak = std::weak_ptr(owner)] { return *weak.lock(); };
  assert(read() == *std::make_unique<int>(1));
}

template <class Error, class Action>
void ExpectThrow(Action action) {
  try {
    action();
  } catch (const Error& error) {
    assert(error.what() != nullptr);
    return;
  }
  assert(false);
}

void UseExceptions() {
  ExpectThrow<std::out_of_range>([] { return std::vector<int>().at(Opaque(1)); });
  ExpectThrow<std::bad_function_call>([] { std::function<void()>()(); });
  ExpectThrow<std::system_error>([] { std::unique_lock<std::mutex>().lock(); });
  ExpectThrow<std::exception>([] { std::rethrow_exception(std::make_exception_ptr(std::runtime_error("passed on"))); });
}

void UseStringsAndMaths() {
  char text[32];
  const char* const word = Opaque("heap");
  std::memset(text, 0, Opaque(sizeof text));
  std::memcpy(text, word, Opaque(4));
  std::memmove(text + 1, text, Opaque(4));
  assert(std::memcmp(text, "hheap", Opaque(6)) == 0 && std::memchr(text, 'p', Opaque(5)) == text + 4);
  std::strcpy(text, word);
  std::strcat(text, word);
  std::strncpy(text, word, Opaque(2));
  std::strncat(text, word, Opaque(1));
  assert(std::strlen(text) == 9 && strnlen(text, Opaque(3)) == 3 && std::strcmp(text, word) > 0);
  assert(std::strncmp(text, word, Opaque(4)) == 0 && std::strstr(text + 1, word) == text + 4);
  assert(std::strchr(text, 'p') == text + 3 && std::strrchr(text, 'p') == text + 7);
  assert(std::strspn(text, word) == 9 && std::strcspn(text, word) == 0);
  std::free(Opaque(strdup(word)));
  std::free(Opaque(strndup(word, 2)));
  assert(std::snprintf(text, sizeof text, "%d", Opaque(42)) == 2);
  assert(std::atoi(text) == 42 && std::strtoul(text, nullptr, 10) == 42 && std::strtod(text, nullptr) == 42);

  const double four = Opaque(4.0);
  assert(std::sqrt(four) == 2 && std::log2(four) == 2 && std::pow(four, four) == 256 && std::fmod(four, 3) == 1);
  assert(std::lround(std::exp(std::log(four))) == 4 && std::floor(std::sin(four)) == -1 && std::ceil(four) == 4);

  unsigned state = 1;
  std::srand(1);
  assert(std::rand() >= 0 && rand_r(&state) >= 0 && random() >= 0);
}

void Print() {
  std::printf("%d\n", Opaque(1));
  std::puts("puts");
  std::putchar('\n');
  std::fprintf(stderr, "%d\n", Opaque(2));
  std::fputs("fputs", stderr);
  std::fputc('\n', stderr);
  std::fwrite("fwrite\n", 1, 7, stdout);
  std::fflush(stdout);
  std::perror("perror");
  std::cout << "cout " << 3 << ' ' << 0.5 << std::endl;
  std::cerr << std::string("cerr\n");
  std::ostringstream stream;
  stream << "bytes " << Opaque(8);
  assert(stream.str() == "bytes 8");
}

struct Arena {
  char* base;
  std::size_t bytes;
  std::atomic<std::size_t> used = 0;
};

// The keys outlive each allocator, as the threads do.
struct Keys {
  Keys() {
    assert(pthread_key_create(&posix, std::free) == 0);
    assert(tss_create(&c11, std::free) == thrd_success);
  }

  pthread_key_t posix;
  tss_t c11;
};

void UseThreadState() {
  thread_local const std::vector<std::thread::id> kOwner = {std::this_thread::get_id()};
  assert(kOwner.front() == std::this_thread::get_id());
  assert(pthread_equal(pthread_self(), pthread_self()) && thrd_equal(thrd_current(), thrd_current()));
  assert(gettid() == syscall(SYS_gettid) && sched_getcpu() >= 0);

  static const Keys kKeys;
  if (pthread_getspecific(kKeys.posix) == nullptr) pthread_setspecific(kKeys.posix, std::malloc(1));
  if (tss_get(kKeys.c11) == nullptr) tss_set(kKeys.c11, std::malloc(1));
}

}  // namespace

extern "C" {

void* hh_create(void* base, std::size_t bytes) {
  UseAtomics();
  UseCppLocks();
  UseC11Locks();
  UsePosixLocks();
  UseTime();
  UseMemory();
  UseContainers();
  UseExceptions();
  UseStringsAndMaths();
  Print();
  return new Arena{static_cast<char*>(base), bytes};
}

void* hh_attach(void* allocator) {
  UseThreadState();
  return allocator;
}

void* hh_allocate(void* thread, std::size_t bytes) {
  Arena& arena = *static_cast<Arena*>(thread);
  if (bytes > arena.bytes) return nullptr;
  const std::size_t offset = arena.used.fetch_add(bytes, std::memory_order_relaxed);
  return offset <= arena.bytes - bytes ? arena.base + offset : nullptr;
}

void hh_destroy(void* allocator) { delete static_cast<Arena*>(allocator); }
}
