// A small malloc with thread caches, to try `heaphammer check` on. Its functions are the C library's, with a prefix.
#pragma once

#include <stddef.h>

void* tiny_malloc(size_t size);
void tiny_free(void* block);
void* tiny_calloc(size_t count, size_t size);
void* tiny_realloc(void* block, size_t size);
void* tiny_aligned_alloc(size_t alignment, size_t size);
int tiny_posix_memalign(void** out, size_t alignment, size_t size);
size_t tiny_malloc_usable_size(void* block);
