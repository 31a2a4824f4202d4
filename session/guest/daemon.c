#include "session/guest/daemon.h"

#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/loop.h"
#include "common/own.h"
#include "common/spawn.h"
#include "session/guest/child.h"
#include "session/guest/environment.h"
#include "session/guest/outbox.h"

#define LOG_QUOTE_MAX 600

/* The delay doubles after each short life, and a long one starts it over. */
#define RESTART_DELAY_MIN_MS 50
#define RESTART_DELAY_MAX_MS 10000
#define LONG_LIFE_MS 5000

struct daemon {
	const struct daemon_options *options;
	char *log_path;
	struct child *child;
	struct timer *restart;
	uint64_t started_ms;
	uint64_t delay_ms;
	bool has_ended;
	bool has_crashed;
	int child_link_fd; /* For the fork. */
};

int daemon_exec(const struct daemon *daemon, char *const *argv, int link_fd, size_t links)
{
	/* With no log, as on a full disk, it still starts. */
	mkdir(DAEMON_DIRECTORY, 0755);
	unlink(daemon->log_path);
	int log_fd =
		open(daemon->log_path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0644);
	int fds[] = { -1, log_fd, log_fd, link_fd, link_fd };

	assert(3 + links <= ARRAY_SIZE(fds));
	int r = spawn_arrange(fds, 3 + links, NULL);
	if (r < 0)
		return r;

	AUTO_JSON json_t *variables = environment_new(&user_agent, NULL);
	json_object_set_new(variables, "DISPLAY", json_string(DAEMON_DISPLAY));
	r = environment_enter(variables);
	if (r < 0)
		return r;

	for (char *const *variable = daemon->options->variables; variable && *variable; variable++)
		putenv(*variable);
	execvp(argv[0], argv);
	return -errno;
}

/* Puts the end of the log in text, as one line. Anything in the session may have replaced it. */
static void read_log_end(const char *path, char text[static LOG_QUOTE_MAX + 1])
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	ssize_t size = 0;

	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    status.st_uid == user_agent.id)
		size = pread(fd, text, LOG_QUOTE_MAX,
			     status.st_size > LOG_QUOTE_MAX ? status.st_size - LOG_QUOTE_MAX : 0);

	for (ssize_t i = 0; i < size; i++)
		if ((unsigned char)text[i] < ' ')
			text[i] = ' ';
	while (size > 0 && text[size - 1] == ' ')
		size--;
	text[size > 0 ? size : 0] = '\0';
}

void daemon_explain(const struct daemon *daemon, const char *what, struct fault *fault)
{
	const char *name = daemon->options->name;
	char quote[LOG_QUOTE_MAX + 1];

	read_log_end(daemon->log_path, quote);
	if (quote[0])
		fault_format(fault, FAULT_INTERNAL, "%s %s, and its log ends: \"%s\".", name, what,
			     quote);
	else
		fault_format(fault, FAULT_INTERNAL, "%s %s.", name, what);
}

static int run_daemon(void *context)
{
	const struct daemon *daemon = context;

	setsid();

	/* A change of user clears the parent-death signal, so that comes second. */
	int r = user_become(&user_agent);
	if (r == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 ||
		       (chdir(user_agent.home) < 0 && chdir("/") < 0)))
		r = -errno;
	if (r == 0)
		r = daemon->options->exec(daemon, daemon->child_link_fd);

	dprintf(STDERR_FILENO, "Cannot run %s: %s%s\n", daemon->options->name, strerror(-r),
		r == -ENOENT ? "; install it, as `make deps` does" : "");
	return EXIT_FAILURE;
}

/* The timer starts first, so that on_exit can overrule it with daemon_stop. */
static void end_life(struct daemon *daemon, const struct fault *fault)
{
	if (loop_now_ms() - daemon->started_ms >= LONG_LIFE_MS)
		daemon->delay_ms = RESTART_DELAY_MIN_MS;
	timer_start(daemon->restart, daemon->delay_ms);

	daemon->delay_ms *= 2;
	if (daemon->delay_ms > RESTART_DELAY_MAX_MS)
		daemon->delay_ms = RESTART_DELAY_MAX_MS;
	daemon->options->on_exit(fault);
}

static void on_child_exit(int exit_code, void *context)
{
	struct daemon *daemon = context;
	AUTO_FREE char *what = must_format("ended with status %d", exit_code);
	struct fault fault;

	daemon->child = NULL;
	daemon->has_ended = true;
	daemon->has_crashed = exit_code != 0 || !daemon->options->may_quit;
	if (daemon->has_crashed)
		outbox_raise("crashed", json_pack("{ss si}", "process", daemon->options->process,
						  "exit_code", exit_code));
	daemon_explain(daemon, what, &fault);
	end_life(daemon, &fault);
}

static int launch(struct daemon *daemon)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	daemon->child_link_fd = theirs;

	int r = child_start(run_daemon, on_child_exit, daemon, &daemon->child);
	if (r == 0 && daemon->options->on_start)
		daemon->options->on_start(take_fd(&ours));
	return r;
}

void daemon_start(struct daemon *daemon)
{
	struct fault fault;

	if (daemon->child)
		return;
	timer_stop(daemon->restart);
	daemon->started_ms = loop_now_ms();

	int r = launch(daemon);
	if (r < 0) {
		child_fault(&fault, r, daemon->options->name);
		end_life(daemon, &fault);
	}
}

static void on_restart(void *context)
{
	daemon_start(context);
}

struct daemon *daemon_new(const struct daemon_options *options)
{
	struct daemon *daemon = must_alloc(sizeof(*daemon));

	*daemon = (struct daemon){
		.options = options,
		.log_path = must_format(DAEMON_DIRECTORY "/%s.log", options->name),
		.restart = timer_new(on_restart, daemon),
		.delay_ms = RESTART_DELAY_MIN_MS,
	};
	return daemon;
}

void daemon_stop(struct daemon *daemon)
{
	timer_stop(daemon->restart);
	if (daemon->child)
		daemon->has_ended = true;
	child_kill(take_ptr(&daemon->child));
}

bool daemon_has_ended(const struct daemon *daemon)
{
	return daemon->has_ended;
}

bool daemon_has_crashed(const struct daemon *daemon)
{
	return daemon->has_crashed;
}

void daemon_report_ready(struct daemon *daemon)
{
	if (daemon->has_ended)
		outbox_raise("restarted", json_pack("{ss}", "process", daemon->options->process));
}

void daemon_signal(const struct daemon *daemon, int number)
{
	if (daemon->child)
		child_signal(daemon->child, number);
}
