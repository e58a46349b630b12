// The plugin is linked with --wrap for every function that is not known to be harmless. The hooks_*.cpp files define
// those that the machine models, so loading a plugin that needs any other fails, and names it.
#pragma once

#include <ctime>

#include "harness/check/machine/machine.h"

// Clang checks the return type before it has deduced it.
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#define HEAPHAMMER_HOOK(name) extern "C" [[gnu::visibility("default")]] auto __wrap_##name
#define HEAPHAMMER_CALLER __builtin_return_address(0)

namespace heaphammer::check {

// Readies the state of the hooks, before the plugin is loaded.
void InitialiseHooks();

// Runs the destructors of the current thread's thread-local variables. What it does next, a new thread does.
void ExitThread();

// Whether the current thread has an identity or variables, and so whether its exit could matter.
bool HasThreadState();

// A number that is not 0, and that no other thread of this execution has had.
std::uint32_t ThreadId();

// Lets other threads run, and the virtual clock advance.
void Idle(const void* code, const char* name, std::uint64_t ns = 0);

// How far a time on the virtual clock lies ahead.
std::uint64_t NsUntil(const timespec& deadline);

inline std::uint64_t ToNs(const timespec& time) { return time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_nsec; }

}  // namespace heaphammer::check
