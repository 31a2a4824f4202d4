#include "session/launcher/standby.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <uv.h>

#include "common/log.h"
#include "common/own.h"
#include "common/spawn.h"

#define RETRY_MS 5000

static struct {
	pid_t pid; /* 0 while there is none. */
	struct timer *timer;
	loop_fn *on_takeover;
	void *context;
} standby;

/* SIGTERM ends the standby at once. Left pending, it would end the launcher that this becomes. */
static int await_exit(int pidfd)
{
	struct pollfd process = { .fd = pidfd, .events = POLLIN };
	struct sigaction handler;
	sigset_t others;

	sigfillset(&others);
	sigdelset(&others, SIGTERM);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = SIG_DFL }, &handler);
	if (TEMP_FAILURE_RETRY(ppoll(&process, 1, NULL, &others)) < 0)
		return -errno;
	sigaction(SIGTERM, &handler, NULL);
	return 0;
}

/* Signals stay blocked until the loop is our own, or their handlers would wake the launcher's. */
static void await_takeover(int launcher_pidfd, const sigset_t *mask)
{
	prctl(PR_SET_NAME, "deskbox-standby", 0, 0, 0);
	if (await_exit(launcher_pidfd) < 0 || uv_loop_fork(uv_default_loop()) < 0)
		_exit(EXIT_FAILURE);
	uv_update_time(uv_default_loop());
	sigprocmask(SIG_SETMASK, mask, NULL);

	prctl(PR_SET_NAME, "deskbox-launcher", 0, 0, 0);
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	log_warning("The launcher has died, and its standby has taken over.");
	timer_start(standby.timer, STANDBY_DELAY_MS);
	standby.on_takeover(standby.context);
}

static void start(void *context)
{
	AUTO_CLOSE int own_pidfd = pidfd_open(getpid(), 0);
	pid_t pid = own_pidfd < 0 ? -errno : 0;
	sigset_t mask;

	(void)context;
	sigprocmask(SIG_SETMASK, NULL, &mask);
	pid = pid ?: spawn_fork();
	if (pid == 0) {
		await_takeover(own_pidfd, &mask);
	} else if (pid > 0) {
		standby.pid = pid;
	} else {
		log_errno(pid, "the launcher has no standby yet");
		timer_start(standby.timer, RETRY_MS);
	}
}

void standby_init(loop_fn *on_takeover, void *context)
{
	standby.on_takeover = on_takeover;
	standby.context = context;
	standby.timer = timer_new(start, NULL);
	timer_start(standby.timer, 0);
}

void standby_note_exit(pid_t pid)
{
	if (pid != standby.pid)
		return;
	standby.pid = 0;
	timer_start(standby.timer, STANDBY_DELAY_MS);
}

void standby_finish(void)
{
	timer_free(take_ptr(&standby.timer));
	if (standby.pid > 0 && kill(standby.pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(standby.pid, NULL, 0));
	standby.pid = 0;
}
