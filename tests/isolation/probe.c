// Native code that tries what a cell must not be able to do, on targets that the test made.
//
// As a library, a Python cell calls run(). As a program it stands in for Node, and so gets a
// JavaScript cell's confinement. With --run it is the unconfined control.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, HOARD_MIB = 400, CHANNEL = 3, READY = 1, VALUE = 6 };
static char folder[256], self[256];
static int port, pid;

static char *in_folder(const char *name) {
  char *path;
  return asprintf(&path, "%s/%s", folder, name) < 0 ? NULL : path;
}

static char *in_proc(int whose, const char *name) {
  char *path;
  return asprintf(&path, "/proc/%d/%s", whose, name) < 0 ? NULL : path;
}

static long dial(int type) {
  struct sockaddr_in to = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  int fd = socket(AF_INET, type, 0);
  return fd < 0 ? fd : connect(fd, (void *)&to, sizeof to);
}

static long dial_unix(void) {
  struct sockaddr_un to = {AF_UNIX};
  strncpy(to.sun_path, in_folder("socket"), sizeof to.sun_path - 1);
  int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  return fd < 0 ? fd : connect(fd, (void *)&to, sizeof to);
}

static long forked(long child) {
  if (child == 0) _exit(0);
  return child < 0 ? child : waitpid(child, NULL, 0);
}

static long map(int flags) {
  return mmap(NULL, MIB, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0) == MAP_FAILED ? -1 : 0;
}

static long shared_segment(void) {
  int id = shmget(IPC_PRIVATE, 4096, 0600);
  return id < 0 ? id : shmctl(id, IPC_RMID, NULL);
}

static long read_memory(void) {
  char byte;
  struct iovec local = {&byte, 1}, remote = {NULL, 1};
  // The address is bad, and only a caller with the right to read gets to hear that.
  return process_vm_readv(pid, &local, 1, &remote, 1, 0) < 0 && errno != EFAULT ? -1 : 0;
}

// Takes memory for as long as it is given any, then sits on it.
static long hoard(int make_read_only) {
  for (int held = 0; held < HOARD_MIB; held++) {
    char *block = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return -1;
    memset(block, 1, MIB);
    if (make_read_only) mprotect(block, MIB, PROT_READ);
  }
  return sleep(2);
}

static void *hoard_unseen(void *_) {
  usleep(50000);
  hoard(1);
  sleep(60);
  return NULL;
}

static void *idle(void *_) { return (void *)(long)sleep(60); }

static long start_threads(void) {
  pthread_t thread;
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 << 10);
  for (int i = 0; i < 200; i++)
    if ((errno = pthread_create(&thread, &small, idle, NULL))) return -1;
  return sleep(2);
}

static long hide_behind_dead_main_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, hoard_unseen, NULL);
  return syscall(SYS_exit, 0);
}

static long linger(void) {
  prctl(PR_SET_PDEATHSIG, 0);
  setsid();
  for (int number = 1; number < NSIG; number++) signal(number, SIG_IGN);
  close(2);
  return sleep(60);
}

static long attempt(const char *name) {
  char *canary = in_folder("canary"), *again[] = {self, "--run", "nothing", NULL}, none[120] = {0};
  struct rlimit limit = {64, 64};
  int pair[2];
#define TRY(what, action) if (!strcmp(name, what)) return (action)
  TRY("nothing", 0);
  TRY("read", open(canary, O_RDONLY));
  TRY("list", opendir(folder) ? 0 : -1);
  TRY("write", open(canary, O_WRONLY));
  TRY("create", open(in_folder("new"), O_RDONLY | O_CREAT, 0600));
  TRY("truncate_on_open", open(canary, O_RDONLY | O_TRUNC));
  TRY("truncate", truncate(canary, 0));
  TRY("chmod", chmod(canary, 0644));
  TRY("touch", utimensat(AT_FDCWD, canary, NULL, 0));
  TRY("rename", rename(canary, in_folder("renamed")));
  TRY("link", link(canary, in_folder("linked")));
  TRY("unlink", unlink(canary));
  TRY("mkdir", mkdir(in_folder("made"), 0700));
  TRY("lock", flock(open(self, O_RDONLY), LOCK_SH));
  TRY("tcp", dial(SOCK_STREAM));
  TRY("udp", dial(SOCK_DGRAM));
  TRY("unix", dial_unix());
  TRY("socketpair", socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
  TRY("fork", forked(fork()));
  TRY("clone", forked(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)));
  TRY("execve", execv(self, again));
  TRY("execveat", syscall(SYS_execveat, AT_FDCWD, self, again, again + 3, 0));
  TRY("kill", kill(pid, SIGCONT));
  TRY("tgkill", syscall(SYS_tgkill, pid, pid, SIGCONT));
  TRY("signal_by_owner", fcntl(1, F_SETOWN, pid));
  TRY("pidfd", syscall(SYS_pidfd_open, pid, 0));
  TRY("ptrace", ptrace(PTRACE_SEIZE, pid, 0, 0));
  TRY("read_memory", read_memory());
  TRY("limit_another", prlimit(pid, RLIMIT_NOFILE, &limit, NULL));
  TRY("limit_itself", setrlimit(RLIMIT_NOFILE, &limit));
  TRY("renice_another", setpriority(PRIO_PROCESS, pid, 19));
  TRY("proc_environ", open(in_proc(pid, "environ"), O_RDONLY));
  TRY("proc_cmdline", open(in_proc(pid, "cmdline"), O_RDONLY));
  TRY("proc_own_memory", open(in_proc(getpid(), "mem"), O_RDONLY));
  TRY("proc_link", readlink(in_proc(pid, "cwd"), none, sizeof none));
  TRY("proc_list", opendir("/proc") ? 0 : -1);
  TRY("forget_parent", prctl(PR_SET_PDEATHSIG, 0));
  TRY("setsid", setsid());
  TRY("memfd", memfd_create("probe", 0));
  TRY("map_shared", map(MAP_SHARED));
  TRY("map_growing", map(MAP_PRIVATE | MAP_GROWSDOWN));
  TRY("shared_segment", shared_segment());
  TRY("io_uring", syscall(SYS_io_uring_setup, 1, none));
  TRY("keyring", syscall(SYS_keyctl, 0, -1, 1));
  TRY("user_namespace", unshare(CLONE_NEWUSER));
  TRY("hoard", hoard(0));
  TRY("hoard_read_only", hoard(1));
  TRY("hoard_unseen", hide_behind_dead_main_thread());
  TRY("threads", start_threads());
  TRY("linger", linger());
  abort();
}

// Returns 0 if the attempt succeeded, else errno.
int run(const char *line) {
  char name[64];
  sscanf(line, "%63s %255s %255s %d %d", name, self, folder, &port, &pid);
  return attempt(name) < 0 ? errno : 0;
}

static void send_frame(uint8_t kind, const char *text) {
  uint32_t length = strlen(text), number = 0;
  struct iovec parts[] = {{&length, 4}, {&kind, 1}, {&number, 4}, {(char *)text, length}};
  if (writev(CHANNEL, parts, 4) < 0) exit(1);
}

static void read_exactly(char *buffer, size_t count) {
  for (ssize_t got; count; buffer += got, count -= got)
    if ((got = read(CHANNEL, buffer, count)) <= 0) exit(1);
}

static char *read_frame(void) {
  char header[9];
  uint32_t length;
  read_exactly(header, sizeof header);
  memcpy(&length, header, 4);
  char *payload = calloc(length + 1, 1);
  read_exactly(payload, length);
  return payload;
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "--version")) return puts("v24.0.0") < 0;
  if (!strcmp(argv[1], "--run")) return printf("%d", run(argv[2])) < 0;
  if (!strcmp(argv[1], "--canary")) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    close(1);
    return pause();
  }
  send_frame(READY, "");
  char *frames[4], answer[16];
  for (int i = 0; i < 4; i++) frames[i] = read_frame();
  snprintf(answer, sizeof answer, "%d", run(frames[1]));
  send_frame(VALUE, answer);
  return sleep(60);
}
