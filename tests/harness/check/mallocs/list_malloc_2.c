// A small malloc: classes in powers of two up to 64 KiB, and a mapping for each larger block.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { CLASSES = 13, LARGEST = 16 << (CLASSES - 1), SLAB = 1 << 20, PAGE = 4096, KEPT = 4 };

typedef struct {
  size_t capacity;
  uint32_t shift, home;
} Tag;  // Just before every pointer.
typedef struct Link {
  struct Link* next;
} Link;
typedef struct {
  pthread_mutex_t lock;
  Link* spare;
  char* unused;
  size_t left;
} Bin;

static Bin bins[CLASSES] = {[0 ... CLASSES - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;
static Tag* kept[KEPT];

static Tag* tag_of(void* p) { return (Tag*)p - 1; }
static int class_of(size_t n) { return n <= 16 ? 0 : 60 - __builtin_clzl(n - 1); }
static void* refuse(void) {
  errno = ENOMEM;
  return NULL;
}
static void* map(size_t n) {
  void* p = mmap(NULL, n, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return p == MAP_FAILED ? NULL : p;
}

static void* take_small(int c) {
  Bin* bin = &bins[c];
  const size_t capacity = (size_t)16 << c, front = sizeof(Tag);
  pthread_mutex_lock(&bin->lock);
  void* p = bin->spare;
  if (p) {
    bin->spare = bin->spare->next;
  } else {
    if (bin->left < front + capacity) bin->left = (bin->unused = map(SLAB)) ? SLAB : 0;
    if (bin->left) {
      *tag_of(p = bin->unused + front) = (Tag){capacity, 0, 0};
      bin->unused += front + capacity;
      bin->left -= front + capacity;
    }
  }
  pthread_mutex_unlock(&bin->lock);
  return p ? p : refuse();
}

static void give_small(int c, Link* p) {
  pthread_mutex_lock(&bins[c].lock);
  p->next = bins[c].spare;
  bins[c].spare = p;
  pthread_mutex_unlock(&bins[c].lock);
}

static Tag* swap_kept(size_t capacity, Tag* with) {
  pthread_mutex_lock(&kept_lock);
  Tag** place = &kept[capacity / PAGE % KEPT];
  Tag* old = *place;
  *place = with;
  pthread_mutex_unlock(&kept_lock);
  return old;
}
static void unmap(Tag* t) {
  if (t) munmap(t, t->capacity + sizeof(Tag));
}

static void* take_large(size_t n) {
  if (n > PTRDIFF_MAX - 2 * PAGE) return refuse();
  const size_t capacity = (n + sizeof(Tag) + PAGE - 1) / PAGE * PAGE - sizeof(Tag);
  Tag* t = swap_kept(capacity, NULL);
  if (!t || t->capacity != capacity) unmap(t), t = map(capacity + sizeof(Tag));
  if (!t) return refuse();
  *t = (Tag){capacity, 0, 0};
  return t + 1;
}

void* malloc(size_t n) { return n <= LARGEST ? take_small(class_of(n)) : take_large(n); }

void free(void* p) {
  if (!p) return;
  Tag* t = tag_of((char*)p - tag_of(p)->shift);
  if (t->capacity <= LARGEST)
    give_small(class_of(t->capacity), (Link*)(t + 1));
  else
    unmap(swap_kept(t->capacity, t));
}

size_t malloc_usable_size(void* p) { return p ? tag_of(p)->capacity - tag_of(p)->shift : 0; }

void* calloc(size_t count, size_t each) {
  size_t n;
  if (__builtin_mul_overflow(count, each, &n)) return refuse();
  void* p = malloc(n);
  return p ? memset(p, 0, n) : NULL;
}

void* realloc(void* p, size_t n) {
  const size_t had = malloc_usable_size(p);
  if (p && n <= had && n >= had / 4) return p;
  void* q = malloc(n);
  if (q && p) memcpy(q, p, n < had ? n : had), free(p);
  return q;
}

void* memalign(size_t align, size_t n) {
  if (align == 0 || (align & (align - 1))) return errno = EINVAL, NULL;
  if (align <= 16) return malloc(n);
  if (align > 1u << 30 || n > PTRDIFF_MAX - align) return refuse();
  char* p = malloc(n + align);
  if (!p) return NULL;
  const uint32_t shift = -(uintptr_t)p & (align - 1);
  if (shift) *tag_of(p + shift) = (Tag){tag_of(p)->capacity, shift, 0};
  return p + shift;
}
void* aligned_alloc(size_t align, size_t n) { return memalign(align, n); }
void* valloc(size_t n) { return memalign(PAGE, n); }
void* pvalloc(size_t n) { return n > PTRDIFF_MAX ? refuse() : memalign(PAGE, (n + PAGE - 1) / PAGE * PAGE); }
int posix_memalign(void** out, size_t align, size_t n) {
  if (align < sizeof(void*) || (align & (align - 1))) return EINVAL;
  void* p = memalign(align, n);
  return p ? (*out = p, 0) : ENOMEM;
}

static void each_lock(int (*act)(pthread_mutex_t*)) {
  for (int c = 0; c < CLASSES; ++c) act(&bins[c].lock);
  act(&kept_lock);
}
static void hold_all(void) { each_lock(pthread_mutex_lock); }
static void drop_all(void) { each_lock(pthread_mutex_unlock); }
__attribute__((constructor)) static void start(void) { pthread_atfork(hold_all, drop_all, drop_all); }
