// The kernel's settings that bear on timings. `root` is the folder that holds proc/ and sys/.
#pragma once

#include <filesystem>

#include "harness/doctor/diagnosis.h"

namespace heaphammer::doctor {

// `allowed` is the number of cores in the affinity mask.
Diagnosis DiagnoseCores(int allowed, const std::filesystem::path& root);

Diagnosis DiagnoseMemory(const std::filesystem::path& root);

Diagnosis DiagnoseHugePages(const std::filesystem::path& root);

}  // namespace heaphammer::doctor
