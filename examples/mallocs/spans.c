// Memory from the kernel, in spans whose header can be found from any of their blocks.
#define _DEFAULT_SOURCE
#include <stdint.h>
#include <sys/mman.h>

#include "internal.h"

static uintptr_t round_up(uintptr_t value, size_t alignment) { return (value + alignment - 1) & -alignment; }

// No block starts at its span's header, so one that starts at a multiple of kSpanBytes belongs to the span before.
Span* span_of(void* block) { return (Span*)(((uintptr_t)block - 1) & -(uintptr_t)kSpanBytes); }

char* map_span(size_t bytes, size_t alignment, size_t block_bytes) {
  if (bytes > PTRDIFF_MAX / 4 || alignment > PTRDIFF_MAX / 4) return NULL;
  // mmap aligns only to a page, so more is mapped than is needed, and the rest is given back.
  const size_t total = round_up(kSpanBytes + alignment + bytes, kPageBytes);
  char* const begin = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (begin == MAP_FAILED) return NULL;
  char* const first = (char*)round_up(round_up((uintptr_t)begin, kSpanBytes) + sizeof(Span), alignment);
  char* const header = (char*)span_of(first);
  char* const end = (char*)round_up((uintptr_t)first + bytes, kPageBytes);
  if (header != begin) munmap(begin, header - begin);
  if (end != begin + total) munmap(end, begin + total - end);
  *(Span*)header = (Span){end - header, block_bytes};
  return first;
}

void unmap_span(Span* span) { munmap(span, span->mapped_bytes); }
