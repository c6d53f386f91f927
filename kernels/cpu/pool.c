// Threads claim tasks one at a time, and the caller works too. So a job waits only for helpers
// that have joined it, never for one that is slow to wake, and it needs no helper to finish.
// One job is shared at a time; a caller that finds the helpers taken works alone.
#include "pool.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

// A caller spins this long for its helpers' last tasks. Helpers never spin, and nobody yields:
// beside the spinning threads of a BLAS, either one costs a time slice of milliseconds.
enum { PATIENT_NANOSECONDS = 200000 };

typedef struct {
    Task *task;
    const void *job;
    ptrdiff_t count;
    atomic_ptrdiff_t next;
    atomic_int seats;  // how many more helpers may join
} Tasks;

static atomic_int most_helpers = INT_MAX;
static atomic_bool taken;
static Tasks *_Atomic shared;
static atomic_uint jobs_posted;
static atomic_int visitors;  // helpers that may hold `shared`, which lives on its caller's stack
static atomic_bool caller_sleeps;
static int sleepers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER, vacated = PTHREAD_COND_INITIALIZER;

static void work_through(Tasks *tasks) {
    for (ptrdiff_t index; (index = tasks->next++) < tasks->count;) tasks->task(tasks->job, index);
}

static void spin(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void post(Tasks *tasks) {
    const int wanted = tasks->seats;
    shared = tasks;
    pthread_mutex_lock(&lock);
    jobs_posted++;
    int asleep = sleepers;
    pthread_mutex_unlock(&lock);
    if (wanted >= asleep) pthread_cond_broadcast(&posted);
    else for (int i = 0; i < wanted; i++) pthread_cond_signal(&posted);
}

static void await_job_after(unsigned seen) {
    pthread_mutex_lock(&lock);
    sleepers++;
    while (jobs_posted == seen) pthread_cond_wait(&posted, &lock);
    sleepers--;
    pthread_mutex_unlock(&lock);
}

static void await_visitors(void) {
    for (int64_t end = nanoseconds() + PATIENT_NANOSECONDS; nanoseconds() < end; spin())
        if (!visitors) return;
    pthread_mutex_lock(&lock);
    caller_sleeps = 1;
    while (visitors) pthread_cond_wait(&vacated, &lock);
    caller_sleeps = 0;
    pthread_mutex_unlock(&lock);
}

static void leave(void) {
    if (--visitors || !caller_sleeps) return;
    pthread_mutex_lock(&lock);
    pthread_cond_signal(&vacated);
    pthread_mutex_unlock(&lock);
}

void pool_run(Task *task, const void *job, ptrdiff_t count, ptrdiff_t helpers) {
    const int most = most_helpers;
    if (helpers >= count) helpers = count - 1;
    Tasks tasks = {task, job, count, 0, helpers < most ? helpers : most};
    if (tasks.seats < 1 || atomic_exchange(&taken, 1)) {
        work_through(&tasks);
        return;
    }
    post(&tasks);
    work_through(&tasks);
    shared = NULL;
    await_visitors();
    taken = 0;
}

void pool_serve(void) {
    for (;;) {
        unsigned seen = jobs_posted;
        visitors++;
        Tasks *tasks = shared;
        if (tasks && tasks->seats-- > 0) work_through(tasks);
        leave();
        await_job_after(seen);
    }
}

void pool_limit(int helpers) { most_helpers = helpers; }

void pool_reset(void) {
    taken = caller_sleeps = 0;
    shared = NULL;
    visitors = sleepers = 0;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    posted = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    vacated = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}
