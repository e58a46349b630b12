#pragma once

#include <filesystem>

#include "harness/check/driver/check.h"

namespace heaphammer::check {

// Checks a malloc or a compiled plugin, with real threads. It can show a fault, but never lock-freedom.
Verdict CheckBinary(const Request& request, const std::filesystem::path& library);

}  // namespace heaphammer::check
