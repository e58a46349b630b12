// usage: in_container PROGRAM ARGUMENT..
// Runs a program under the limits of Docker on a host with vm.mmap_rnd_bits=32 and a kernel before 6.10. Only this
// process and its children are affected.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))

int main(int argc, char** argv) {
  struct sock_filter rules[] = {
      LOAD(nr),
      // Docker lets a process ask for its personality, but not turn address randomisation off.
      SKIP_UNLESS(BPF_JEQ, SYS_personality, 4),
      LOAD(args[0]),
      SKIP_UNLESS(BPF_JEQ, 0xffffffff, 1),
      ALLOW,
      REFUSE(EPERM),
      // Its overlay file system has no O_TMPFILE.
      SKIP_UNLESS(BPF_JEQ, SYS_openat, 3),
      LOAD(args[2]),
      SKIP_UNLESS(BPF_JSET, O_TMPFILE & ~O_DIRECTORY, 1),
      REFUSE(EOPNOTSUPP),
      ALLOW,
  };
  const struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
  // The legacy layout always puts libraries where ThreadSanitizer's shadow belongs, as 32 random bits nearly always do.
  if (argc > 1 && personality(ADDR_COMPAT_LAYOUT) >= 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) {
    execvp(argv[1], argv + 1);
  }
  perror("in_container");
  return 127;
}
