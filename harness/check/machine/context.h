// Switches between stacks, on x86-64.
#pragma once

#include "harness/check/machine/address.h"

namespace heaphammer::check {

// A suspended stack's pointer. Where it goes on, and all its live registers, are on the stack above that.
using Context = Address;

// `entry` must not return.
inline Context MakeContext(Address stack_top, void (*entry)()) {
  // The frame pointer, the place to go on, and a null return address that ends backtraces.
  Address* const frame = At<Address>(stack_top) - 3;
  frame[0] = frame[2] = 0;
  frame[1] = reinterpret_cast<Address>(entry);
  return AddressOf(frame);
}

// Unlike a library's switch, this is no call, so it leaves the processor's predictions of returns alone. Nor does it
// save the rounding mode, which a subject cannot set. Code that uses it must be compiled without the red zone.
[[gnu::always_inline]] inline void SwitchContext(Context& from, Context to) {
  Context* save = &from;
  asm volatile(
      "lea 1f(%%rip), %%rax\n"
      "push %%rax\n"
      "push %%rbp\n"
      "mov %%rsp, (%0)\n"
      "mov %1, %%rsp\n"
      "pop %%rbp\n"
      "pop %%rax\n"
      "jmp *%%rax\n"
      "1:\n"
      : "+D"(save), "+S"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1", "xmm2",
        "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
#ifdef __AVX512F__
        "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26", "xmm27",
        "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
#endif
        "cc", "memory");
}

}  // namespace heaphammer::check
