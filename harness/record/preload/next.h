// The functions that the program would have called without the recorder.
#pragma once

#include <dlfcn.h>

#include <cstddef>

namespace heaphammer::record {

template <class Function>
void FindNext(Function*& function, const char* symbol) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol));
}

// A function that a process may lack, or that may be no part of its malloc: operator new, for one.
struct OptionalNext {
  template <class Function>
  Function* As() const {
    return reinterpret_cast<Function*>(function);
  }
  // Such a function is only passed on to. What it asks of malloc is noted there.
  bool is_foreign() const { return function != nullptr && !is_mallocs; }

  void* function;
  bool is_mallocs;  // The library that serves malloc defines it.
};

OptionalNext FindOptionalNext(const char* symbol);

// If no library of the global scope defines `symbol`, this also withdraws the recorder's definition. Otherwise that
// would displace the one that a library brings with it when it is opened later.
OptionalNext FindNextOrWithdraw(const char* symbol);

// Finds them all and connects to the ring, on the first call. That comes before a second thread, since starting one
// allocates.
void Prepare();

// The part of Prepare for operator new and delete.
void FindNextOperators();

}  // namespace heaphammer::record
