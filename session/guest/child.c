#include "session/guest/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/spawn.h"

/* It counts as all of the session's memory, so even the smallest command dies before the desktop.
 */
#define OOM_SCORE "1000"

struct child {
	LIST_ENTRY(child) link;
	pid_t pid;
	child_exit_fn *on_exit;
	void *context;
};

static LIST_HEAD(, child) children;

static void report_exit(pid_t pid, int status)
{
	struct child *child;

	LIST_FOREACH(child, &children, link)
		if (child->pid == pid)
			break;
	if (!child)
		return;

	struct child ended = *child;
	LIST_REMOVE(child, link);
	free(child);
	if (ended.on_exit)
		ended.on_exit(spawn_exit_code(status), ended.context);
}

static void on_child_signal(void *context)
{
	int status;

	(void)context;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		report_exit(pid, status);
}

void child_init(void)
{
	signal_watch_new(SIGCHLD, on_child_signal, NULL);
}

int child_start(child_main_fn *run, child_exit_fn *on_exit, void *context, struct child **ret)
{
	pid_t pid = spawn_fork();
	if (pid < 0)
		return pid;
	if (pid == 0)
		_exit(run(context));

	struct child *child = must_alloc(sizeof(*child));
	*child = (struct child){ .pid = pid, .on_exit = on_exit, .context = context };
	LIST_INSERT_HEAD(&children, child, link);
	if (ret)
		*ret = child;
	return 0;
}

void child_signal(const struct child *child, int number)
{
	kill(child->pid, number);
}

void child_signal_value(const struct child *child, int number, int value)
{
	sigqueue(child->pid, number, (union sigval){ .sival_int = value });
}

void child_kill(struct child *child)
{
	if (!child)
		return;
	child_signal(child, SIGKILL);
	LIST_REMOVE(child, link);
	free(child);
}

void child_raise_oom_score(void)
{
	static const char path[] = "/proc/self/oom_score_adj";

	/*
	 * The file is root's while this process is not dumpable. Where there is no root, it takes
	 * early the step that exec is about to take: it holds none of the guest's descriptors now.
	 */
	if (file_set(AT_FDCWD, path, OOM_SCORE) == -EACCES &&
	    prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) == 0)
		file_set(AT_FDCWD, path, OOM_SCORE);
}

int child_fault(struct fault *fault, int error, const char *what)
{
	if (error != -EAGAIN)
		return fault_errno(fault, error, "Cannot start %s", what);

	fault_format(fault, FAULT_CAPACITY,
		     "Cannot start %s, because the session is at its limit of processes: end some, "
		     "or create it with more \"pids\".",
		     what);
	return error;
}
