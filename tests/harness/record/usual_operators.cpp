// An extension that relies on the C++ library's operators.
#include <cstdint>
#include <new>

extern "C" int UseOperators() {
  operator delete(operator new(7001), 7001);
  try {
    operator delete(operator new(SIZE_MAX / 2));
    return 1;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}
