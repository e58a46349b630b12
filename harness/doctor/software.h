// The programs and libraries that commands need. Each is put to use, not only looked for.
#pragma once

#include "harness/doctor/diagnosis.h"
#include "harness/measure/baselines.h"
#include "harness/measure/flavour.h"

namespace heaphammer::doctor {

Diagnosis DiagnoseHeap();
Diagnosis DiagnoseBaseline(const Baseline& baseline);
Diagnosis DiagnoseJdk();
Diagnosis DiagnoseLlvm();
Diagnosis DiagnoseGnuplot();

// Whether the sanitizer catches a planted fault, and the heap runs under it. It builds no flavour that is missing.
Diagnosis DiagnoseSanitizer(Flavour flavour);

}  // namespace heaphammer::doctor
