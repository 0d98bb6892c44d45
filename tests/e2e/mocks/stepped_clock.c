// Preloaded, it moves one process's time of day by the seconds in the file $CLOCK_OFFSET_FILE, a 64-bit
// number that may change at any moment. libfaketime cannot do this for a program that uses jemalloc.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const int64_t kNoOffset = 0;
static const volatile int64_t* offset = &kNoOffset;
static int (*read_clock)(clockid_t, struct timespec*);
static int (*wait_until)(pthread_cond_t*, pthread_mutex_t*, const struct timespec*);

__attribute__((constructor)) static void begin(void) {
  read_clock = dlsym(RTLD_NEXT, "clock_gettime");
  wait_until = dlsym(RTLD_NEXT, "pthread_cond_timedwait");
  const char* path = getenv("CLOCK_OFFSET_FILE");
  const int file = path ? open(path, O_RDONLY) : -1;
  if (file < 0) return;
  offset = mmap(NULL, sizeof *offset, PROT_READ, MAP_SHARED, file, 0);
  close(file);
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  const int status = read_clock ? read_clock(clock, time) : (int)syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) time->tv_sec += *offset;
  return status;
}

int gettimeofday(struct timeval* time, void* zone) {
  struct timespec exact;
  const int status = clock_gettime(CLOCK_REALTIME, &exact);
  TIMESPEC_TO_TIMEVAL(time, &exact);
  return status;
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const struct timespec* end) {
  const struct timespec true_end = {end->tv_sec - *offset, end->tv_nsec};
  return wait_until(condition, mutex, &true_end);
}
