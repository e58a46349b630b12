// The system calls that map and protect pages, for anonymous private memory. Each is a scheduling point, and returns
// what the C library's wrapper does.
#pragma once

#include "harness/check/hooks/hook.h"

namespace heaphammer::check {

void* MapPages(Site site, Address hint, std::size_t bytes, int protection, int flags);
int UnmapPages(Site site, Address begin, std::size_t bytes);
int ProtectPages(Site site, Address begin, std::size_t bytes, int protection);
int AdvisePages(Site site, Address begin, std::size_t bytes, int advice);

}  // namespace heaphammer::check
