#include "session/guest/command.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/spawn.h"
#include "session/guest/child.h"
#include "session/guest/environment.h"
#include "session/guest/offspring.h"
#include "session/guest/path.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* Above the 300 that Chromium gives a visible tab, so that a hog dies before the desktop. */
#define OOM_SCORE "500"

/* The processes that commands leave for the guest and the desktop, but at most a quarter. */
#define PIDS_RESERVED 64

/* How long a warden has to clear up before it is killed itself. */
#define KILL_WAIT_MS 5000

/* In the warden and the program, until exec: where a fault goes. */
#define REPORT_FD 3

struct command {
	struct child *warden;
	struct timer *kill_timer;
	int report_fd;
	command_exit_fn *on_exit;
	void *context;

	/* For the fork. */
	const struct command_options *options;
	int report_write_fd;
};

static struct {
	json_t *env;
	rlim_t processes_max;
	struct rlimit files;
} settings;

void command_init(void)
{
	getrlimit(RLIMIT_NOFILE, &settings.files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ settings.files.rlim_max, settings.files.rlim_max });
}

void command_configure(json_t *env, size_t pids)
{
	json_decref(settings.env);
	settings.env = env;
	settings.processes_max = pids - (pids / 4 < PIDS_RESERVED ? pids / 4 : PIDS_RESERVED);
}

static int report(int fd, const struct fault *fault)
{
	_Static_assert(sizeof(*fault) <= PIPE_BUF, "a fault is written in one piece");

	file_write_all(fd, fault, sizeof(*fault));
	return EXIT_CANNOT_RUN;
}

static int report_errno(int fd, int error)
{
	struct fault fault = { 0 };

	child_fault(&fault, error, "the command");
	return report(fd, &fault);
}

static void raise_oom_score(void)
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

/* Both calls only lower a limit. Where the second fails, the limit is lower already. */
static void lower_limits(void)
{
	setrlimit(RLIMIT_NOFILE, &settings.files);
	if (settings.processes_max > 0)
		setrlimit(RLIMIT_NPROC,
			  &(struct rlimit){ settings.processes_max, settings.processes_max });
}

static int enter_environment(const struct command_options *options)
{
	AUTO_JSON json_t *variables = environment_new(options->user);

	json_object_update(variables, settings.env);
	json_object_update(variables, options->env);
	return environment_enter(variables);
}

/* Without its home a command runs in "/", so that it can still mend things. */
static int enter_directory(const struct command_options *options, struct fault *fault)
{
	const char *cwd = options->cwd;

	if (cwd ? chdir(cwd) == 0 : chdir(options->user->home) == 0 || chdir("/") == 0)
		return 0;
	return path_fault(fault, -errno, "enter the directory", cwd ? cwd : "/");
}

static int run_program(const struct command_options *options)
{
	struct fault fault = { 0 };
	sigset_t none;

	setsid();
	raise_oom_score();

	int r = user_become(options->user);
	if (r == 0)
		r = enter_environment(options);
	if (r < 0)
		return report_errno(REPORT_FD, r);
	if (enter_directory(options, &fault) < 0)
		return report(REPORT_FD, &fault);

	lower_limits();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(options->argv[0], options->argv);

	int error = errno;
	if (error == E2BIG) {
		fault_format(&fault, FAULT_TOO_LARGE,
			     "The command or its environment is too long for Linux: send long text "
			     "as \"stdin\", or write it to a file.");
		return report(REPORT_FD, &fault);
	}
	dprintf(STDERR_FILENO, "%s: %s\n", options->argv[0],
		error == ENOENT ? "command not found" : strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Every signal is blocked. Only the guest's SIGTERM counts, and not a command's `kill $PPID`. */
static int watch_over(pid_t program, pid_t guest)
{
	sigset_t wanted;
	siginfo_t info;
	int status;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGCHLD);
	sigaddset(&wanted, SIGTERM);
	while (sigwaitinfo(&wanted, &info) != SIGTERM || info.si_pid != guest)
		for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
			if (pid == program)
				return spawn_exit_code(status);

	offspring_kill_all();
	return COMMAND_EXIT_KILLED;
}

static int run_warden(void *context)
{
	const struct command *command = context;
	const struct command_options *options = command->options;
	int fds[] = { options->fds[0], options->fds[1], options->fds[2], command->report_write_fd };
	pid_t guest = getppid();
	sigset_t all;

	int r = spawn_arrange(fds, ARRAY_SIZE(fds), NULL);
	if (r < 0)
		return report_errno(command->report_write_fd, r);

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (close_range(REPORT_FD + 1, ~0U, 0) < 0 || fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC) < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
		return report_errno(REPORT_FD, -errno);
	prctl(PR_SET_NAME, "deskbox-warden", 0, 0, 0);

	pid_t program = fork();
	if (program < 0)
		return report_errno(REPORT_FD, -errno);
	if (program == 0)
		return run_program(options);

	close_range(0, REPORT_FD, 0);
	return watch_over(program, guest);
}

static void on_warden_exit(int exit_code, void *context)
{
	AUTO_FREE struct command *command = context;
	AUTO_CLOSE int report_fd = command->report_fd;
	struct fault fault;

	/* A warden that is told to stop before it has blocked its signals dies of the request. */
	if (timer_is_running(command->kill_timer) && exit_code == 128 + SIGTERM)
		exit_code = COMMAND_EXIT_KILLED;
	timer_free(command->kill_timer);

	bool failed = read(report_fd, &fault, sizeof(fault)) == sizeof(fault) &&
		      fault.kind < FAULT_KIND_COUNT;
	fault.message[sizeof(fault.message) - 1] = '\0';
	if (command->on_exit)
		command->on_exit(exit_code, failed ? &fault : NULL, command->context);
}

static void on_kill_timer(void *context)
{
	struct command *command = context;

	child_signal(command->warden, SIGKILL);
}

int command_start(const struct command_options *options, struct command **ret, struct fault *fault)
{
	int ends[2];

	if (!user_exists(options->user))
		return fault_set(
			fault, FAULT_UNSUPPORTED,
			"This session has no root user, because the manager was not started "
			"as root or cannot map ids: \"deskbox doctor\" says which.");
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return child_fault(fault, -errno, "the command");

	AUTO_CLOSE int report_fd = ends[0];
	AUTO_CLOSE int report_write_fd = ends[1];
	AUTO_FREE struct command *command = must_alloc(sizeof(*command));
	*command = (struct command){
		.on_exit = options->on_exit,
		.context = options->context,
		.options = options,
		.report_write_fd = report_write_fd,
	};

	int r = child_start(run_warden, on_warden_exit, command, &command->warden);
	if (r < 0)
		return child_fault(fault, r, "the command");

	command->report_fd = take_fd(&report_fd);
	command->kill_timer = timer_new(on_kill_timer, command);
	*ret = take_ptr(&command);
	return 0;
}

void command_kill(struct command *command)
{
	/* Where there is only one user, the program can stop its warden. */
	child_signal(command->warden, SIGTERM);
	child_signal(command->warden, SIGCONT);
	timer_start(command->kill_timer, KILL_WAIT_MS);
}
