// What the kernel says about this machine and this process.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace heaphammer {

// The processor, the usable cores, the kernel and its huge-page mode.
std::map<std::string, std::string> DescribeMachine();

// The most memory that this program has had resident. Unlike getrusage's, it leaves out what preceded exec.
std::uint64_t PeakResidentBytes();

// What it has resident now.
std::uint64_t ResidentBytes();

// How much of that is in transparent huge pages.
std::uint64_t HugePageBytes();

// The processor time of all this process's threads.
std::uint64_t ProcessCpuNs();

// Returns this process's standard output, and sends whatever else prints there, such as a user's code, to standard
// error.
std::FILE* TakeStandardOutput();

// Empty when it cannot be read.
std::string ReadWholeFile(const std::filesystem::path& path);

// Sixteen hexadecimal digits that tell contents apart, the same in every release. Not proof against forgery.
std::string Fingerprint(std::string_view bytes);

}  // namespace heaphammer
