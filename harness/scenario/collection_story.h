#pragma once

#include <cstddef>
#include <string>

#include "allocators/heap/events.h"
#include "allocators/heap/options.h"

namespace heaphammer {

// "24 B", "1.5 KiB", "80 MiB".
std::string Amount(std::size_t bytes);

// Why a collection ran, what it did to each space, and the rules that decided it, with their numbers. The first line
// gives the cause, and the others are indented.
std::string TellCollection(const Collection& collection, const HeapOptions& options);

}  // namespace heaphammer
