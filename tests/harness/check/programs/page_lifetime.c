// A page is purged, shared with a reader while it is read-only, and unmapped by whichever thread leaves it last.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>

enum { kPageBytes = 4096 };

static char* page;
static atomic_int users = 2;

static void* ReadAndLeave(void* unused) {
  assert(page[0] == 2);
  if (atomic_fetch_sub_explicit(&users, 1, memory_order_acq_rel) == 1) munmap(page, kPageBytes);
  return unused;
}

int main(void) {
  page = mmap(NULL, kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  page[0] = 1;
  madvise(page, kPageBytes, MADV_DONTNEED);
  assert(page[0] == 0);
  page[0] = 2;
  mprotect(page, kPageBytes, PROT_READ);

  pthread_t reader;
  pthread_create(&reader, NULL, ReadAndLeave, NULL);
  ReadAndLeave(NULL);
  pthread_join(reader, NULL);
  return 0;
}
