// The files of this folder define what an instrumented subject calls: the hooks of hook_abi.h, and stand-ins for
// library functions. check-instrument reads the stand-ins' names from the worker, so defining one is all that it takes.
#pragma once

#include <cerrno>

#include "harness/check/machine/accesses.h"
#include "harness/check/machine/process.h"

// Clang checks the return type before it has deduced it.
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#define HEAPHAMMER_HOOK(name) extern "C" [[gnu::visibility("default")]] auto heaphammer_##name
#define HEAPHAMMER_STAND_IN(name) extern "C" [[gnu::visibility("default")]] auto __wrap_##name
#define HEAPHAMMER_CONSTANT_STAND_IN(name, result) \
  HEAPHAMMER_STAND_IN(name)() { return result; }

namespace heaphammer::check {

// Of the call that a stand-in serves. It must be read before the stand-in's first scheduling point.
inline Site CallSite() { return heaphammer_site; }

// Writes a result for the subject.
template <class T>
void Put(T* place, const std::type_identity_t<T>& value, Site site = CallSite()) {
  Access(AddressOf(place), kBytesOf<T>, /*is_write=*/true, site);
  *place = value;
}

template <class T>
T Get(const T* place, Site site = CallSite()) {
  Access(AddressOf(place), kBytesOf<T>, /*is_write=*/false, site);
  return *place;
}

// Returns as a system call does: 0, or -1 with errno set.
inline int WithErrno(int error) {
  if (error != 0) errno = error;
  return error == 0 ? 0 : -1;
}

[[noreturn]] inline void FailUnmodelled(Site site, std::string what) {
  machine.FailAt(site, "cannot be modelled", Fault::kUnmodelled, std::move(what));
}

// Lets other threads run, and the virtual clock advance.
inline void Idle(Site site, const char* name, std::uint64_t ns = 0) {
  Process::Get().PassTime(ns);
  scheduler.Arrive(site);
  machine.RecordStep(name, {Touch::Kind::kReads, 0});
}

}  // namespace heaphammer::check
