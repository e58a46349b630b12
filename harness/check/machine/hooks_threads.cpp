// Hooks for a thread's identity and variables, and for time and chance, all of which must repeat in a replay.
#include <sched.h>
#include <sys/time.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "harness/check/machine/hooks.h"
#include "harness/check/model/random.h"

namespace heaphammer::check {

// What Clang emits for a thread-local variable under -femulated-tls.
struct LocalVariable {
  std::size_t bytes;
  std::size_t alignment;
  void* unused;
  const void* initial;
};

namespace {

constexpr std::uint64_t kNsPerSecond = 1'000'000'000;
constexpr std::uint64_t kNsPerReading = 1000;

// A thread's variable, the value of one of its keys, or a destructor that it must run.
struct Local {
  enum class Kind : std::uint8_t { kVariable, kKey, kDestructor };

  Local* next;
  Kind kind;
  const void* key;
  void* value;
  void (*destructor)(void*);
};

struct Key {
  void (*destructor)(void*);
};

struct ProcessState {
  std::array<Local*, kMaxThreads + 1> locals;
  std::array<std::uint32_t, kMaxThreads + 1> ids;
  std::uint32_t last_id;
  std::uint64_t now_ns;
  Random random;
};
static_assert(sizeof(ProcessState) <= PrivateHeap::kReservedBytes);

ProcessState& Process() { return *At<ProcessState>(PrivateHeap::kReserved); }
Local*& Locals() { return Process().locals[machine.self().thread]; }

template <class T>
T* Make(const T& value) {
  return new (At(PrivateHeap::Allocate(sizeof(T), alignof(T), PrivateHeap::Use::kChecker))) T(value);
}

Local& LocalFor(Local::Kind kind, const void* key) {
  for (Local* local = Locals(); local != nullptr; local = local->next) {
    if (local->key == key) return *local;
  }
  return *(Locals() = Make(Local{Locals(), kind, key, nullptr, nullptr}));
}

void* VariableFor(const LocalVariable& variable) {
  void*& value = LocalFor(Local::Kind::kVariable, &variable).value;
  if (value == nullptr) {
    value = At(PrivateHeap::Allocate(variable.bytes, variable.alignment, PrivateHeap::Use::kThreadLocal));
    variable.initial != nullptr ? std::memcpy(value, variable.initial, variable.bytes)
                                : std::memset(value, 0, variable.bytes);
  }
  return value;
}

// A key is its record's offset in the heap.
int CreateKey(std::uint32_t* key, void (*destructor)(void*)) {
  *key = static_cast<std::uint32_t>(AddressOf(Make(Key{destructor})) - BaseOf(Area::kHeap));
  return 0;
}
Key& KeyAt(std::uint32_t key) { return *At<Key>(BaseOf(Area::kHeap) + key); }
void*& ValueOf(std::uint32_t key) { return LocalFor(Local::Kind::kKey, &KeyAt(key)).value; }

// Runs the newest destructor of the kind that is still due, if any.
bool RunDestructor(Local::Kind kind) {
  for (Local* local = Locals(); local != nullptr; local = local->next) {
    if (local->kind != kind) continue;
    const bool is_key = kind == Local::Kind::kKey;
    const auto destructor = is_key ? static_cast<const Key*>(local->key)->destructor : local->destructor;
    if (destructor == nullptr || (is_key && local->value == nullptr)) continue;
    local->destructor = nullptr;
    destructor(std::exchange(local->value, nullptr));
    return true;
  }
  return false;
}

std::uint64_t Now() { return Process().now_ns += kNsPerReading; }

void ReadClock(timespec* time) {
  const std::uint64_t ns = Now();
  *time = {static_cast<time_t>(ns / kNsPerSecond), static_cast<long>(ns % kNsPerSecond)};
}

}  // namespace

void InitialiseHooks() {
  PrivateHeap::Initialise();
  Process() = {.locals = {}, .ids = {}, .last_id = 0, .now_ns = kNsPerSecond, .random = Random(0)};
}

std::uint32_t ThreadId() {
  std::uint32_t& id = Process().ids[machine.self().thread];
  return id != 0 ? id : (id = ++Process().last_id);
}

bool HasThreadState() { return Locals() != nullptr || Process().ids[machine.self().thread] != 0; }

void ExitThread() {
  while (RunDestructor(Local::Kind::kDestructor) || RunDestructor(Local::Kind::kKey)) {
  }
  for (const Local* local = std::exchange(Locals(), nullptr); local != nullptr; local = local->next) {
    if (local->kind == Local::Kind::kVariable) PrivateHeap::Free(AddressOf(local->value));
  }
  Process().ids[machine.self().thread] = 0;
}

void Idle(const void* code, const char* name, std::uint64_t ns) {
  // Until the plugin reads the clock, sleeping leaves it alone, so that a loop of sleeps repeats its state exactly.
  if (Process().now_ns != kNsPerSecond) Process().now_ns += ns;
  machine.Arrive(code);
  machine.Did({Event::Kind::kOther, name});
}

std::uint64_t NsUntil(const timespec& deadline) { return Excess(ToNs(deadline), Process().now_ns); }

HEAPHAMMER_HOOK(__emutls_get_address)(const LocalVariable* variable) { return VariableFor(*variable); }
HEAPHAMMER_HOOK(__cxa_thread_atexit)(void (*destructor)(void*), void* object) {
  Locals() = Make(Local{Locals(), Local::Kind::kDestructor, nullptr, object, destructor});
  return 0;
}
HEAPHAMMER_HOOK(pthread_key_create)(std::uint32_t* key, void (*destructor)(void*)) {
  return CreateKey(key, destructor);
}
HEAPHAMMER_HOOK(pthread_key_delete)(std::uint32_t key) { return (KeyAt(key) = {}, 0); }
HEAPHAMMER_HOOK(pthread_getspecific)(std::uint32_t key) { return ValueOf(key); }
HEAPHAMMER_HOOK(pthread_setspecific)(std::uint32_t key, void* value) { return (ValueOf(key) = value, 0); }
HEAPHAMMER_HOOK(tss_create)(std::uint32_t* key, void (*destructor)(void*)) { return CreateKey(key, destructor); }
HEAPHAMMER_HOOK(tss_delete)(std::uint32_t key) { KeyAt(key) = {}; }
HEAPHAMMER_HOOK(tss_get)(std::uint32_t key) { return ValueOf(key); }
HEAPHAMMER_HOOK(tss_set)(std::uint32_t key, void* value) { return (ValueOf(key) = value, 0); }

// std::call_once hands its function to pthread_once through two thread-local variables of libstdc++'s.
[[gnu::visibility("default")]] LocalVariable once_callable asm("__wrap___emutls_v._ZSt15__once_callable") = {
    8, 8, {}, {}};
[[gnu::visibility("default")]] LocalVariable once_call asm("__wrap___emutls_v._ZSt11__once_call") = {8, 8, {}, {}};
HEAPHAMMER_HOOK(__once_proxy)() { (*static_cast<void (**)()>(VariableFor(once_call)))(); }

[[gnu::visibility("default")]] char single_threaded asm("__wrap___libc_single_threaded") = 0;

HEAPHAMMER_HOOK(pthread_self)() { return std::uint64_t{ThreadId()} * 0x801000 + 0x7f00'0000'06c0; }
HEAPHAMMER_HOOK(thrd_current)() { return __wrap_pthread_self(); }
HEAPHAMMER_HOOK(gettid)() { return ThreadId(); }
HEAPHAMMER_HOOK(getpid)() { return 1; }

// Two processors, so that four threads both share them and differ.
constexpr int kProcessors = 2;
HEAPHAMMER_HOOK(sched_getcpu)() { return machine.self().thread % kProcessors; }
HEAPHAMMER_HOOK(get_nprocs)() { return kProcessors; }
HEAPHAMMER_HOOK(_ZNSt6thread20hardware_concurrencyEv)() { return kProcessors; }
HEAPHAMMER_HOOK(sysconf)(int name) {
  return name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? kProcessors : sysconf(name);
}

// Stands for the pause instruction. Most of a long run of them are skipped, as they add no interleavings.
HEAPHAMMER_HOOK(heaphammer_pause)() {
  if (machine.self().idles++ % 8 == 0) Idle(HEAPHAMMER_CALLER, "pause");
}
HEAPHAMMER_HOOK(sched_yield)() { return (Idle(HEAPHAMMER_CALLER, "yield"), 0); }
HEAPHAMMER_HOOK(thrd_yield)() { Idle(HEAPHAMMER_CALLER, "yield"); }
HEAPHAMMER_HOOK(sleep)(unsigned seconds) { return (Idle(HEAPHAMMER_CALLER, "sleep", seconds * kNsPerSecond), 0); }
HEAPHAMMER_HOOK(usleep)(unsigned us) { return (Idle(HEAPHAMMER_CALLER, "sleep", us * std::uint64_t{1000}), 0); }
HEAPHAMMER_HOOK(nanosleep)(timespec* time) { return (Idle(HEAPHAMMER_CALLER, "sleep", ToNs(*time)), 0); }
HEAPHAMMER_HOOK(thrd_sleep)(timespec* time) { return (Idle(HEAPHAMMER_CALLER, "sleep", ToNs(*time)), 0); }
HEAPHAMMER_HOOK(clock_nanosleep)(clockid_t /*clock*/, int flags, timespec* time) {
  return (Idle(HEAPHAMMER_CALLER, "sleep", flags == TIMER_ABSTIME ? NsUntil(*time) : ToNs(*time)), 0);
}

HEAPHAMMER_HOOK(_ZNSt6chrono3_V212steady_clock3nowEv)() { return Now(); }
HEAPHAMMER_HOOK(_ZNSt6chrono3_V212system_clock3nowEv)() { return Now(); }
HEAPHAMMER_HOOK(heaphammer_rdtsc)() { return Now(); }
HEAPHAMMER_HOOK(clock)() { return Now() / (kNsPerSecond / CLOCKS_PER_SEC); }
HEAPHAMMER_HOOK(clock_gettime)(clockid_t /*clock*/, timespec* time) { return (ReadClock(time), 0); }
HEAPHAMMER_HOOK(timespec_get)(timespec* time, int base) { return (ReadClock(time), base); }
HEAPHAMMER_HOOK(time)(std::uint64_t* copy) {
  const std::uint64_t seconds = Now() / kNsPerSecond;
  return copy != nullptr ? (*copy = seconds) : seconds;
}

HEAPHAMMER_HOOK(rand)() { return Process().random.Below(RAND_MAX); }
HEAPHAMMER_HOOK(random)() { return Process().random.Below(RAND_MAX); }
HEAPHAMMER_HOOK(srand)(unsigned seed) { Process().random = Random(seed); }
HEAPHAMMER_HOOK(srandom)(unsigned seed) { Process().random = Random(seed); }

// std::random_device.
HEAPHAMMER_HOOK(_ZNSt13random_device7_M_initERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)() {}
HEAPHAMMER_HOOK(_ZNSt13random_device7_M_finiEv)() {}
HEAPHAMMER_HOOK(_ZNSt13random_device9_M_getvalEv)() { return Process().random.Next(); }

}  // namespace heaphammer::check
