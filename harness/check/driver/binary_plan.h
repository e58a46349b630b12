// Which trials a binary gets, and in which order.
#pragma once

#include <vector>

#include "harness/check/model/binary_job.h"

namespace heaphammer::check {

// A check makes passes numbered from 0. Each pass has every kind of trial, and later ones have other sizes and seeds.
// The trials that replay best come first.
std::vector<BinaryCase> PlanPass(unsigned pass, std::uint64_t seed, bool is_plugin);

// Whether a trial of a replay token can be run on this kind of subject.
bool IsRunnable(const BinaryCase& trial, bool is_plugin);

}  // namespace heaphammer::check
