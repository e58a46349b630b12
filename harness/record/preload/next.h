// The functions that the program would have called without the recorder.
#pragma once

#include <dlfcn.h>

#include <cstddef>

namespace heaphammer::record {

template <class Function>
void FindNext(Function*& function, const char* symbol) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol));
}

// Finds them all and connects to the ring, on the first call. That comes before a second thread, since starting one
// allocates.
void Prepare();

// The part of Prepare for operator new and delete.
void FindNextOperators();

}  // namespace heaphammer::record
