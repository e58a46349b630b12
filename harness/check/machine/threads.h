// The life of a thread, as glibc has it. All of these run on a fiber, for the thread that it acts as.
#pragma once

#include "harness/check/machine/process.h"
#include "harness/check/machine/scheduler.h"

namespace heaphammer::check {

// Gives what a new thread's variables begin as. It is Image::tls_bytes long.
void SetThreadLocalImage(const void* image);

inline Process::Thread& CurrentThread() { return Process::Get().threads[scheduler.self().thread]; }

// A thread's handle is its thread pointer, so a later thread in the same place has the same one.
Address CurrentHandle();
// The kernel's number for it, which is not 0 and which no other thread of this execution has had.
std::uint32_t CurrentThreadId();

// Readies the thread's variables. It must come before the thread runs any of the subject's code.
void BeginThread();
// Whether the subject could tell that the thread has ended.
bool IsThreadEndVisible();
// Runs the destructors of its variables and keys. `late` is called after those of each round but the last.
void EndThread(void (*late)(void*) = nullptr, void* argument = nullptr);

// These three return what their namesakes in POSIX do.
int CreateThread(Site site, Address& handle, void* (*start)(void*), void* argument, bool is_detached);
int JoinThread(Site site, Address handle, void** result);
int DetachThread(Site site, Address handle);
// Ends the thread from any depth, without unwinding.
[[noreturn]] void LeaveThread(void* result);

// Runs the handlers of pthread_atfork around a fork, and goes on in one of the two processes. In the child, no other
// thread exists.
void ForkProcess(bool goes_on_as_child);

// Ends a program and the running fiber. A status other than 0 is a crash. The handlers include static destructors.
[[noreturn]] void ExitProgram(Site site, int status, bool runs_handlers);
// What the image runs after the exit handlers.
void SetFinaliser(void (*finalise)());

}  // namespace heaphammer::check
