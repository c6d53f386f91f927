// Shares the tasks of a job between its caller and the threads that Python lends to `pool_serve`.
#pragma once

#include <stddef.h>

typedef void Task(const void *job, ptrdiff_t index);

// Runs task(job, 0) to task(job, count - 1), and returns when all have finished.
// At most `helpers` threads are woken, since each costs the caller a system call.
void pool_run(Task *task, const void *job, ptrdiff_t count, ptrdiff_t helpers);

// Helps with every job from now on. It never returns.
void pool_serve(void);

// Lets at most this many helpers join each later job.
void pool_limit(int helpers);

// Forgets all threads, as the child of a fork must.
void pool_reset(void);
