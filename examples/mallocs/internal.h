// What the three layers share: interface.c calls cache.c for small blocks, and both call spans.c for memory.
#pragma once

#include <stddef.h>

enum {
  kPageBytes = 4096,
  kSpanBytes = 256 * 1024,  // Every span starts at a multiple of this.
  kSmallestBytes = 16,      // The size classes are the powers of two from here.
  kClasses = 11,
  kLargestBytes = kSmallestBytes << (kClasses - 1),
};

// The header of one mapping, which holds either the blocks of a size class or one large block. It never changes.
typedef struct {
  size_t mapped_bytes;
  size_t block_bytes;
} Span;

// Maps a span with room for `bytes` at a multiple of `alignment`, and returns that address, or null. The blocks in it
// have `block_bytes` each.
char* map_span(size_t bytes, size_t alignment, size_t block_bytes);
void unmap_span(Span* span);
Span* span_of(void* block);

// Returns null when no memory is left.
void* take_small(int size_class);
void give_small(int size_class, void* block);
