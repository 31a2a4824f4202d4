#include "session/supervisor.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/worker.h"
#include "session/events.h"
#include "session/relay.h"

/* A worker handles a session's bytes, so it is not trusted. Its calls are a few words each. */
#define WORKER_MESSAGE_MAX KIB

struct supervisor {
	struct supervisor_spec spec;
	int memory_fd;
	struct relay *relay;
	struct timer *restart;
	uint64_t delay_ms;
	bool is_paused;

	/* Of the current run. */
	struct process process;
	struct watch *exit_watch;
	struct peer *peer;
	uint64_t started_ms;
};

static int exec_worker(const struct supervisor *supervisor, int keeper_fd, pid_t keeper)
{
	const struct supervisor_spec *spec = &supervisor->spec;
	const int fds[] = {
		[STDIN_FILENO] = -1,
		[STDOUT_FILENO] = -1,
		[STDERR_FILENO] = relay_input(supervisor->relay),
		[WORKER_FD_LISTENER] = spec->listener_fd,
		[WORKER_FD_KEEPER] = keeper_fd,
		[WORKER_FD_MEMORY] = supervisor->memory_fd,
	};

	int r = chdir("/") < 0 || setsid() < 0 ? -errno : identity_become_worker(spec->identity);
	if (r < 0)
		return r;

	/* After the change of user, which clears it. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || getppid() != keeper)
		return -ESRCH;
	return program_exec(&(struct program_run){
		.program_fd = spec->program_fd,
		.argv = (const char *const[]){ spec->program_name, NULL },
		.fds = fds,
		.fd_count = ARRAY_SIZE(fds),
		.open_files = spec->open_files,
	});
}

/* Returns the worker's exit code. */
static int stop(struct supervisor *supervisor)
{
	watch_free(take_ptr(&supervisor->exit_watch));

	int code = process_finish(&supervisor->process);
	peer_free(take_ptr(&supervisor->peer));
	return code;
}

static void restart_later(struct supervisor *supervisor)
{
	if (loop_now_ms() - supervisor->started_ms >= SUPERVISOR_STEADY_MS)
		supervisor->delay_ms = SUPERVISOR_DELAY_FIRST_MS;
	timer_start(supervisor->restart, supervisor->delay_ms);

	supervisor->delay_ms *= 2;
	if (supervisor->delay_ms > SUPERVISOR_DELAY_LAST_MS)
		supervisor->delay_ms = SUPERVISOR_DELAY_LAST_MS;
}

static void on_worker_exit(void *context, int events)
{
	struct supervisor *supervisor = context;
	int code = stop(supervisor);

	(void)events;
	relay_remark(supervisor->relay, "ended with status %d, and is restarted", code);
	events_raise(json_pack("{ss ss si}", "type", "crashed", "process", supervisor->spec.name,
			       "exit_code", code));
	restart_later(supervisor);
}

static int start(struct supervisor *supervisor)
{
	pid_t keeper = getpid();
	int pair[2];

	supervisor->started_ms = loop_now_ms();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;

	AUTO_CLOSE int ours = pair[0];
	AUTO_CLOSE int theirs = pair[1];
	pid_t pid = spawn_fork();
	if (pid == 0) {
		log_errno(exec_worker(supervisor, theirs, keeper), "cannot run %s",
			  supervisor->spec.program_name);
		_exit(EXIT_FAILURE);
	}

	int r = process_adopt(&supervisor->process, pid);
	if (r < 0)
		return r;

	/* A worker that breaks the protocol is hung up on, and exits when it sees that. */
	const struct peer_options options = {
		.name = supervisor->spec.name,
		.methods = supervisor->spec.methods,
		.context = supervisor->spec.context,
		.json_max = WORKER_MESSAGE_MAX,
		.frame_max = WORKER_MESSAGE_MAX,
	};
	supervisor->peer = peer_new(take_fd(&ours), &options);
	supervisor->exit_watch =
		watch_new(supervisor->process.pidfd, WATCH_READ, on_worker_exit, supervisor);
	if (!supervisor->peer || !supervisor->exit_watch) {
		stop(supervisor);
		return -ENOMEM;
	}
	return 0;
}

static void on_restart(void *context)
{
	struct supervisor *supervisor = context;

	if (supervisor->is_paused)
		return;

	int r = start(supervisor);
	if (r < 0) {
		relay_remark(supervisor->relay, "cannot be restarted yet: %s", strerror(-r));
		restart_later(supervisor);
		return;
	}
	events_raise(json_pack("{ss ss}", "type", "restarted", "process", supervisor->spec.name));
}

int supervisor_new(struct supervisor **ret, const struct supervisor_spec *spec)
{
	struct supervisor *supervisor = must_alloc(sizeof(*supervisor));

	supervisor->spec = *spec;
	supervisor->process = PROCESS_EMPTY;
	supervisor->delay_ms = SUPERVISOR_DELAY_FIRST_MS;
	supervisor->restart = timer_new(on_restart, supervisor);
	supervisor->memory_fd = memfd_create(spec->name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	int r = supervisor->memory_fd < 0 ? -errno : relay_new(&supervisor->relay, spec->name);
	if (r == 0)
		r = start(supervisor);
	if (r < 0) {
		supervisor_free(supervisor);
		return r;
	}
	*ret = supervisor;
	return 0;
}

void supervisor_pause(struct supervisor *supervisor)
{
	siginfo_t ignored;

	if (!supervisor)
		return;
	supervisor->is_paused = true;
	if (supervisor->exit_watch && kill(supervisor->process.pid, SIGSTOP) == 0)
		waitid(P_PID, (id_t)supervisor->process.pid, &ignored,
		       WSTOPPED | WEXITED | WNOWAIT);
}

void supervisor_resume(struct supervisor *supervisor, uint64_t paused_ms)
{
	if (!supervisor)
		return;
	supervisor->is_paused = false;
	if (supervisor->exit_watch) {
		loop_tell_pause(supervisor->process.pid, paused_ms);
		kill(supervisor->process.pid, SIGCONT);
	} else {
		timer_start(supervisor->restart, 0);
	}
}

void supervisor_free(struct supervisor *supervisor)
{
	if (!supervisor)
		return;
	stop(supervisor);
	timer_free(supervisor->restart);
	relay_free(supervisor->relay);
	close_fd(&supervisor->memory_fd);
	free(supervisor);
}
