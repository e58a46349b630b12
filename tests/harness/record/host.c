// A C program that calls UseOperators: that of the extension that it is given, or else the one that it was linked with.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
  void* const scope =
      argc > 1 ? dlopen(argv[1], RTLD_NOW | (argc > 2 ? RTLD_GLOBAL : RTLD_LOCAL)) : dlopen(NULL, RTLD_NOW);
  int (*const use_operators)(void) = (int (*)(void))dlsym(scope, "UseOperators");
  return use_operators();
}
