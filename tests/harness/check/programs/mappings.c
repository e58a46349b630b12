// Anonymous mappings behave, and their calls fail, as the manual pages say.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kReadWrite = PROT_READ | PROT_WRITE, kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS };

static size_t page;

static char* Map(void* address, size_t bytes, int flags) {
  return mmap(address, bytes, kReadWrite, kAnonymous | flags, -1, 0);
}

static void CheckMmap(void) {
  assert(Map(NULL, 0, 0) == MAP_FAILED && errno == EINVAL);
  assert(Map(NULL, (size_t)1 << 62, 0) == MAP_FAILED && errno == ENOMEM);
  assert(mmap(NULL, page, kReadWrite, MAP_ANONYMOUS, -1, 0) == MAP_FAILED && errno == EINVAL);

  char* const start = Map(NULL, page + 1, 0);
  assert(start != MAP_FAILED && (uintptr_t)start % page == 0);
  assert(start[0] == 0 && start[2 * page - 1] == 0);
  start[0] = start[page] = 1;
  assert(Map(start + 1, page, MAP_FIXED) == MAP_FAILED && errno == EINVAL);
  assert(Map(start, page, MAP_FIXED_NOREPLACE) == MAP_FAILED && errno == EEXIST);

  // An address that is only a hint never replaces a mapping.
  char* const elsewhere = Map(start, page, 0);
  assert(elsewhere != MAP_FAILED && elsewhere != start && start[0] == 1);
  assert(Map(start, page, MAP_FIXED) == start && start[0] == 0 && start[page] == 1);
  assert(munmap(start, page + 1) == 0 && munmap(elsewhere, page) == 0);
}

static void CheckMunmap(void) {
  char* const start = Map(NULL, 3 * page, 0);
  start[0] = start[page] = start[2 * page] = 1;
  assert(munmap(start + 1, page) == -1 && errno == EINVAL);
  assert(munmap(start, 0) == -1 && errno == EINVAL);
  assert(munmap(start + page, 1) == 0 && start[0] == 1 && start[2 * page] == 1);
  assert(munmap(start + page, page) == 0);
  assert(Map(start + page, page, MAP_FIXED_NOREPLACE) == start + page && start[page] == 0);
  assert(munmap(start, 3 * page) == 0);
}

static void CheckMprotect(void) {
  char* const start = mmap(NULL, 2 * page, PROT_NONE, kAnonymous | MAP_NORESERVE, -1, 0);
  assert(mprotect(start + 1, page, kReadWrite) == -1 && errno == EINVAL);
  assert(mprotect(start, 1, kReadWrite) == 0 && start[page - 1] == 0);
  start[0] = 1;
  assert(mprotect(start, page, PROT_NONE) == 0);
  assert(mprotect(start, page, PROT_READ) == 0 && start[0] == 1);
  assert(munmap(start + page, page) == 0);
  assert(mprotect(start, 2 * page, PROT_READ) == -1 && errno == ENOMEM);
  assert(munmap(start, page) == 0);
}

static void CheckMremap(void) {
  char* const start = Map(NULL, 3 * page, 0);
  start[0] = start[page] = start[2 * page] = 1;
  assert(mremap(start + 1, page, page, 0) == MAP_FAILED && errno == EINVAL);
  assert(mremap(start, page, 0, 0) == MAP_FAILED && errno == EINVAL);
  assert(mremap(start, page, page, MREMAP_FIXED, start + page) == MAP_FAILED && errno == EINVAL);

  // It shrinks in place, and grows in place until it meets the third page.
  assert(mremap(start, 2 * page, page, 0) == start);
  assert(mremap(start + page, page, 2 * page, MREMAP_MAYMOVE) == MAP_FAILED && errno == EFAULT);
  assert(mremap(start, page, 3 * page, 0) == MAP_FAILED && errno == ENOMEM);
  assert(mremap(start, page, 2 * page, 0) == start && start[0] == 1 && start[page] == 0);

  char* const moved = mremap(start, page, 4 * page, MREMAP_MAYMOVE);
  assert(moved != MAP_FAILED && moved != start && moved[0] == 1 && moved[4 * page - 1] == 0);
  assert(mremap(moved, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, start + page) == start + page && start[page] == 1);
  assert(munmap(moved + page, 3 * page) == 0 && munmap(start + page, 2 * page) == 0);
}

static void CheckMadvise(void) {
  char* const start = Map(NULL, 3 * page, 0);
  start[0] = start[page] = 1;
  assert(madvise(start + 1, page, MADV_DONTNEED) == -1 && errno == EINVAL);
  assert(madvise(start, page, -1) == -1 && errno == EINVAL);
  assert(madvise(start, 0, MADV_DONTNEED) == 0 && madvise(start, page, MADV_WILLNEED) == 0 && start[0] == 1);
  assert(madvise(start, 1, MADV_DONTNEED) == 0 && start[0] == 0 && start[page] == 1);

  // A freed page keeps its contents or becomes zero, and a write to it cancels the advice.
  assert(madvise(start + page, page, MADV_FREE) == 0 && (start[page] == 0 || start[page] == 1));
  start[page] = 2;
  assert(munmap(start + 2 * page, page) == 0 && start[page] == 2);
  assert(madvise(start, 3 * page, MADV_NORMAL) == -1 && errno == ENOMEM);
  assert(munmap(start, 2 * page) == 0);
}

int main(void) {
  page = (size_t)sysconf(_SC_PAGESIZE);
  assert(page == (size_t)getpagesize());
  CheckMmap();
  CheckMunmap();
  CheckMprotect();
  CheckMremap();
  CheckMadvise();
  return 0;
}
