#pragma once

#include <dlfcn.h>

#include <atomic>

namespace heaphammer::check {

// A function of a library that this program hides with its own. It may be called before any constructor has run.
template <class Function>
class NextSymbol {
 public:
  constexpr explicit NextSymbol(const char* name) : name_(name) {}

  template <class... Arguments>
  auto operator()(Arguments... arguments) {
    if (function_ == nullptr) function_ = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name_));
    return function_.load()(arguments...);
  }

 private:
  const char* name_;
  std::atomic<Function*> function_ = nullptr;
};

}  // namespace heaphammer::check
