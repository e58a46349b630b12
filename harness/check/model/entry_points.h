// The functions through which each kind of subject is called.
#pragma once

#include <array>
#include <string_view>

namespace heaphammer::check {

inline constexpr std::array<std::string_view, 6> kPluginEntryPoints = {"hh_create", "hh_allocate", "hh_attach",
                                                                       "hh_detach", "hh_release",  "hh_destroy"};

// These take the prefix that --prefix gives.
inline constexpr std::array<std::string_view, 13> kMallocEntryPoints = {"malloc",
                                                                        "free",
                                                                        "calloc",
                                                                        "realloc",
                                                                        "reallocarray",
                                                                        "aligned_alloc",
                                                                        "posix_memalign",
                                                                        "memalign",
                                                                        "valloc",
                                                                        "pvalloc",
                                                                        "malloc_usable_size",
                                                                        "free_sized",
                                                                        "free_aligned_sized"};

// A malloc may learn of threads by defining this, with no prefix. In an image it runs the thread's function at once, on
// the calling thread, between the malloc's own hooks.
inline constexpr std::string_view kThreadEntryPoint = "pthread_create";

// Operators new and delete for objects and arrays: plain, nothrow, aligned and sized. They take no prefix.
inline constexpr std::array<std::string_view, 11> kOperatorEntryPoints = {"_Znwm",
                                                                          "_Znam",
                                                                          "_ZnwmRKSt9nothrow_t",
                                                                          "_ZnwmSt11align_val_t",
                                                                          "_ZnwmSt11align_val_tRKSt9nothrow_t",
                                                                          "_ZdlPv",
                                                                          "_ZdaPv",
                                                                          "_ZdlPvm",
                                                                          "_ZdaPvm",
                                                                          "_ZdlPvSt11align_val_t",
                                                                          "_ZdlPvmSt11align_val_t"};

}  // namespace heaphammer::check
