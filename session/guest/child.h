/*
 * The children of this process, on the default loop. Every child that ends is reaped, whether it
 * was started here or inherited as an orphan.
 */
#pragma once

#include "common/fault.h"

struct child;

/* Runs in the child, with every signal blocked until spawn_arrange. Returns its exit status. */
typedef int child_main_fn(void *context);

/* exit_code is as spawn_exit_code gives it. The child has been freed. */
typedef void child_exit_fn(int exit_code, void *context);

/* Call once, before the first child_start. */
void child_init(void);

/* Forks. Both functions get context. on_exit and ret may be NULL. */
int child_start(child_main_fn *run, child_exit_fn *on_exit, void *context, struct child **ret);

/* Its pid cannot have been reused, since it is reaped only just before on_exit. */
void child_signal(const struct child *child, int number);

/* The same with a value, as sigqueue sends it. */
void child_signal_value(const struct child *child, int number, int value);

/* Kills and frees it, with no on_exit. Accepts NULL. */
void child_kill(struct child *child);

/*
 * For a child that has closed the guest's descriptors: when memory runs out, it is killed before
 * the guest and the desktop. It may be dumpable afterwards.
 */
void child_raise_oom_score(void);

/* Explains error, a negative errno met while starting `what`, and returns it. */
int child_fault(struct fault *fault, int error, const char *what);
