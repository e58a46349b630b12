// Stand-ins for starting and joining threads, and for a thread's identity and keys.
#include "harness/check/machine/threads.h"

#include <pthread.h>
#include <sched.h>

#include <memory>
#include <system_error>

#include "harness/check/hooks/waits.h"

namespace heaphammer::check {
namespace {

int StartThread(Address* handle, void* (*start)(void*), void* argument, bool is_detached = false) {
  if (machine.image().kind != SubjectKind::kProgram) {
    FailUnmodelled(CallSite(), "an allocator that starts a thread. Turn that off, or check a program that uses it");
  }
  return CreateThread(CallSite(), *handle, start, argument, is_detached);
}

int CreateKey(unsigned* key, void (*destructor)(void*)) {
  Process& process = Process::Get();
  const auto unused = std::ranges::find(process.keys, false, &Process::Key::is_in_use);
  if (unused == process.keys.end()) return EAGAIN;
  Edit(*unused) = {true, destructor};
  const auto number = static_cast<unsigned>(unused - process.keys.begin());
  Edit(process.keys_ever_used) = std::max(process.keys_ever_used, number + 1);
  Put(key, number);
  return 0;
}

bool IsKey(unsigned key) { return key < Process::kMaxKeys && Process::Get().keys[key].is_in_use; }

int DeleteKey(unsigned key) {
  if (!IsKey(key)) return EINVAL;
  Edit(Process::Get().keys[key]) = {};
  Edit(Process::Get().key_values[key]) = {};
  return 0;
}

void* ValueOf(unsigned key) { return IsKey(key) ? Process::Get().key_values[key][scheduler.self().thread] : nullptr; }

int SetValue(unsigned key, void* value) {
  if (!IsKey(key)) return EINVAL;
  Edit(Process::Get().key_values[key][scheduler.self().thread]) = value;
  Edit(CurrentThread()).is_known = true;
  return 0;
}

// The first word of a std::thread is its handle. Each of its functions leaves it empty, or throws.
void EndOwnership(Address* thread, int (*action)(Site, Address)) {
  const Site site = CallSite();
  const int error = Get(thread, site) == 0 ? EINVAL : action(site, *thread);
  if (error != 0) throw std::system_error(error, std::generic_category());
  Put(thread, 0, site);
}

}  // namespace

HEAPHAMMER_STAND_IN(pthread_create)(Address* handle, const pthread_attr_t* attributes, void* (*start)(void*),
                                    void* argument) {
  int state = PTHREAD_CREATE_JOINABLE;
  if (attributes != nullptr) pthread_attr_getdetachstate(attributes, &state);
  return StartThread(handle, start, argument, state == PTHREAD_CREATE_DETACHED);
}
HEAPHAMMER_STAND_IN(pthread_join)(Address handle, void** result) { return JoinThread(CallSite(), handle, result); }
HEAPHAMMER_STAND_IN(pthread_detach)(Address handle) { return DetachThread(CallSite(), handle); }
HEAPHAMMER_STAND_IN(pthread_exit)(void* result) { LeaveThread(result); }
HEAPHAMMER_STAND_IN(pthread_self)() { return CurrentHandle(); }

HEAPHAMMER_STAND_IN(pthread_attr_init)(pthread_attr_t* attributes) { return (Put(attributes, {}), 0); }
HEAPHAMMER_STAND_IN(pthread_attr_setdetachstate)(pthread_attr_t* attributes, int state) {
  Write(attributes, sizeof *attributes, CallSite());
  return pthread_attr_setdetachstate(attributes, state);
}
HEAPHAMMER_CONSTANT_STAND_IN(pthread_attr_setstacksize, 0)
HEAPHAMMER_CONSTANT_STAND_IN(pthread_attr_destroy, 0)
HEAPHAMMER_CONSTANT_STAND_IN(pthread_setname_np, 0)

// A C11 thread's function returns an int, in the low half of the register that holds a pointer.
HEAPHAMMER_STAND_IN(thrd_create)(Address* handle, void* (*start)(void*), void* argument) {
  return AsC11(StartThread(handle, start, argument));
}
HEAPHAMMER_STAND_IN(thrd_join)(Address handle, int* status) {
  const Site site = CallSite();
  void* result = nullptr;
  const int error = JoinThread(site, handle, &result);
  if (error == 0 && status != nullptr) Put(status, static_cast<int>(AddressOf(result)), site);
  return AsC11(error);
}
HEAPHAMMER_STAND_IN(thrd_detach)(Address handle) { return AsC11(DetachThread(CallSite(), handle)); }
HEAPHAMMER_STAND_IN(thrd_exit)(void* status) { LeaveThread(status); }
HEAPHAMMER_STAND_IN(thrd_current)() { return CurrentHandle(); }

// This has the vtable of std::thread::_State, which is part of libstdc++'s ABI but private in its newer releases.
struct StdThreadState {
  virtual ~StdThreadState() = default;
  virtual void Run() = 0;
};

HEAPHAMMER_STAND_IN(_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE)
(Address* thread, std::unique_ptr<StdThreadState>& state) {
  const auto run = [](void* argument) -> void* {
    std::unique_ptr<StdThreadState>(static_cast<StdThreadState*>(argument))->Run();
    return nullptr;
  };
  StartThread(thread, run, state.release());
}
HEAPHAMMER_STAND_IN(_ZNSt6thread4joinEv)(Address* thread) {
  EndOwnership(thread, [](Site site, Address handle) { return JoinThread(site, handle, nullptr); });
}
HEAPHAMMER_STAND_IN(_ZNSt6thread6detachEv)(Address* thread) { EndOwnership(thread, DetachThread); }
HEAPHAMMER_CONSTANT_STAND_IN(_ZNSt6thread6_StateD2Ev, 0)

HEAPHAMMER_STAND_IN(__cxa_thread_atexit)(void (*destructor)(void*), void* object) {
  Edit(CurrentThread()).is_known = true;
  Callback::Add(CurrentThread().destructors, destructor, object);
  return 0;
}
HEAPHAMMER_STAND_IN(__cxa_thread_atexit_impl)(void (*destructor)(void*), void* object) {
  return __wrap___cxa_thread_atexit(destructor, object);
}

HEAPHAMMER_STAND_IN(pthread_key_create)(unsigned* key, void (*destructor)(void*)) { return CreateKey(key, destructor); }
HEAPHAMMER_STAND_IN(pthread_key_delete)(unsigned key) { return DeleteKey(key); }
HEAPHAMMER_STAND_IN(pthread_getspecific)(unsigned key) { return ValueOf(key); }
HEAPHAMMER_STAND_IN(pthread_setspecific)(unsigned key, void* value) { return SetValue(key, value); }
HEAPHAMMER_STAND_IN(tss_create)(unsigned* key, void (*destructor)(void*)) { return AsC11(CreateKey(key, destructor)); }
HEAPHAMMER_STAND_IN(tss_delete)(unsigned key) { DeleteKey(key); }
HEAPHAMMER_STAND_IN(tss_get)(unsigned key) { return ValueOf(key); }
HEAPHAMMER_STAND_IN(tss_set)(unsigned key, void* value) { return AsC11(SetValue(key, value)); }

HEAPHAMMER_STAND_IN(__errno_location)() { return &scheduler.Errno(); }
HEAPHAMMER_STAND_IN(gettid)() { return (CurrentHandle(), CurrentThreadId()); }

HEAPHAMMER_STAND_IN(pthread_atfork)(void (*prepare)(), void (*parent)(), void (*child)()) {
  Process& process = Process::Get();
  if (process.fork_handler_count == Process::kMaxForkHandlers) return ENOMEM;
  Edit(process.fork_handlers[Edit(process.fork_handler_count)++]) = {prepare, parent, child};
  return 0;
}

}  // namespace heaphammer::check
