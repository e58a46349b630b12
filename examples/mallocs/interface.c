// The public functions. A small request goes to a size class, and any other gets a span of its own.
#include <errno.h>
#include <string.h>

#include "internal.h"
#include "tiny_malloc.h"

static int class_of(size_t size) {
  int size_class = 0;
  while ((size_t)kSmallestBytes << size_class < size) ++size_class;
  return size_class;
}

static int is_power_of_two(size_t value) { return value != 0 && (value & (value - 1)) == 0; }

static void* refuse(int error) {
  errno = error;
  return NULL;
}

static void* allocate(size_t size, size_t alignment) {
  // A small block is aligned to the size of its class.
  if (size < alignment) size = alignment;
  if (alignment < kSmallestBytes) alignment = kSmallestBytes;
  void* const block = size <= kLargestBytes ? take_small(class_of(size)) : map_span(size, alignment, size);
  return block ? block : refuse(ENOMEM);
}

void* tiny_malloc(size_t size) { return allocate(size, 1); }

void tiny_free(void* block) {
  if (!block) return;
  Span* const span = span_of(block);
  if (span->block_bytes <= kLargestBytes) {
    give_small(class_of(span->block_bytes), block);
  } else {
    unmap_span(span);
  }
}

size_t tiny_malloc_usable_size(void* block) { return block ? span_of(block)->block_bytes : 0; }

void* tiny_calloc(size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes)) return refuse(ENOMEM);
  void* const block = tiny_malloc(bytes);
  // A large block is a new mapping, which the kernel has cleared.
  if (block && bytes <= kLargestBytes) memset(block, 0, bytes);
  return block;
}

void* tiny_realloc(void* block, size_t size) {
  const size_t old_size = tiny_malloc_usable_size(block);
  if (block && size <= old_size && size >= old_size / 2) return block;
  void* const moved = tiny_malloc(size);
  if (!moved || !block) return moved;
  memcpy(moved, block, size < old_size ? size : old_size);
  tiny_free(block);
  return moved;
}

void* tiny_aligned_alloc(size_t alignment, size_t size) {
  return is_power_of_two(alignment) ? allocate(size, alignment) : refuse(EINVAL);
}

int tiny_posix_memalign(void** out, size_t alignment, size_t size) {
  if (!is_power_of_two(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* const block = allocate(size, alignment);
  if (!block) return ENOMEM;
  *out = block;
  return 0;
}
