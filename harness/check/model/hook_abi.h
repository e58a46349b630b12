// The calls that check-instrument puts into a subject, and that a worker defines. N is 1, 2, 4, 8 or 16, and iN is the
// unsigned integer of that many bytes.
//
// Before an access, which the subject then makes itself:
//   void heaphammer_readN(void* address, Site)             N up to 8, of any alignment; likewise heaphammer_writeN
//   void heaphammer_read(void* address, uint64 bytes, Site)               any size, 0 too; likewise heaphammer_write
//   void heaphammer_volatile(void* address, uint64 bytes, Site, uint32 is_write)
//   void heaphammer_touch(void* address)                   for each pointer that a harmless function may write through
//
// In place of an atomic operation, heaphammer_arrive and then one of the others. They are separate so that a suspended
// thread's stack holds only the subject's state, which is what tells an endless loop.
//   void heaphammer_arrive(void* address, uint32 bytes, Site)
//   iN   heaphammer_loadN(void* address, AtomicMode)
//   void heaphammer_storeN(void* address, iN value, AtomicMode)
//   iN   heaphammer_modifyN(void* address, iN operand, iN (*apply)(iN old, iN operand), AtomicMode)
//   bool heaphammer_casN(void* address, iN* expected, iN desired, AtomicMode)
//
// In place of other instructions:
//   void   heaphammer_fence(Site, AtomicMode)              between threads; a signal fence stays as it is
//   void   heaphammer_pause(Site)
//   uint64 heaphammer_rdtsc()
//   void   heaphammer_unmodelled(Site)                     does not return
//
// Variables:
//   Site  heaphammer_site    is set before each call of a library function, and before each indirect call
//   void* heaphammer_tls     is the running thread's pointer, with its thread-local variables after kTlsHeaderBytes
//
// A library function or variable NAME that the worker stands in for is renamed kStandInPrefix + NAME.
//
// The image exports only its entry points and these, and runs nothing when it is loaded:
//   void heaphammer_initialise()           runs the static constructors
//   void heaphammer_finalise()             runs the functions marked as destructors, in a program
//   const char heaphammer_tls_image[]      a new thread's block, of Image::tls_bytes
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace heaphammer::check {

inline constexpr std::string_view kStandInPrefix = "__wrap_";
inline constexpr std::string_view kEntryPrefix = "heaphammer_entry_";

// The worker's part of a thread's block. Its first word points to itself, as %fs:0 does.
inline constexpr std::uint64_t kTlsHeaderBytes = 64;

inline constexpr std::array kModifyNames = {"exchange",  "fetch_add",  "fetch_sub", "fetch_and", "fetch_or",
                                            "fetch_xor", "fetch_nand", "fetch_max", "fetch_min", "update"};

// Passed as one 32-bit integer.
struct AtomicMode {
  std::memory_order order() const { return static_cast<std::memory_order>(success_order); }

  std::uint8_t success_order = 0;  // A std::memory_order.
  std::uint8_t failure_order = 0;  // Of a CAS.
  std::uint8_t is_weak = 0;        // Of a CAS.
  std::uint8_t name = 0;           // Of a read-modify-write, in kModifyNames.
};

}  // namespace heaphammer::check
