#include "session/guest/command.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/spawn.h"
#include "session/guest/child.h"
#include "session/guest/environment.h"
#include "session/guest/image.h"
#include "session/guest/offspring.h"
#include "session/guest/path.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* How long a warden has to clear up before it is killed itself. */
#define KILL_WAIT_MS 5000

/* For a script with no "#!", execvp copies the longest list of arguments to the stack. */
#define PROGRAM_STACK_SIZE (512 * KIB)

/* Asks a warden to send the signal that is its value. Being a real-time one, it queues. */
#define RELAY_SIGNAL SIGRTMIN

struct command {
	struct child *warden;
	struct timer *kill_timer;

	/* A fault comes here if the program cannot be set up, and otherwise the end of the pipe. */
	int report_fd;
	struct watch *report_watch;

	loop_fn *on_start;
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
	settings.processes_max = COMMAND_PIDS(pids);
}

int command_pipe(int *ret_read_fd, int *ret_write_fd)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;

	AUTO_CLOSE int read_fd = ends[0];
	AUTO_CLOSE int write_fd = ends[1];

	/* `echo > /dev/stderr` opens the pipe anew, and the command may be another user. */
	if (fchmod(write_fd, 0666) < 0)
		return -errno;
	*ret_read_fd = take_fd(&read_fd);
	*ret_write_fd = take_fd(&write_fd);
	return 0;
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
	AUTO_JSON json_t *variables = environment_new(options->user, image_variables());

	json_object_update(variables, settings.env);
	json_object_update(variables, options->env);
	return environment_enter(variables);
}

/* Without its home a command runs in "/", so that it can still mend things. */
static int enter_directory(const struct command_options *options, struct fault *fault)
{
	const char *cwd = options->cwd;

	if (!cwd && image_directory() && chdir(image_directory()) == 0)
		return 0;
	if (cwd ? chdir(cwd) == 0 : chdir(options->user->home) == 0 || chdir("/") == 0)
		return 0;
	return path_fault(fault, -errno, "enter the directory", cwd ? cwd : "/");
}

struct program {
	const struct command_options *options;
	int report_fd;
};

static int run_program(void *context)
{
	const struct command_options *options = ((const struct program *)context)->options;
	int report_fd = ((const struct program *)context)->report_fd;
	struct fault fault = { 0 };
	sigset_t none;

	setsid();
	if (options->has_terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0)
		return report_errno(report_fd, -errno);
	child_raise_oom_score();

	int r = user_become(options->user);
	if (r == 0)
		r = enter_environment(options);
	if (r < 0)
		return report_errno(report_fd, r);
	if (enter_directory(options, &fault) < 0)
		return report(report_fd, &fault);

	lower_limits();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(options->argv[0], options->argv);

	int error = errno;
	if (error == E2BIG) {
		fault_format(&fault, FAULT_TOO_LARGE,
			     "The command or its environment is too long for Linux: send long text "
			     "as \"stdin\", or write it to a file.");
		return report(report_fd, &fault);
	}
	dprintf(STDERR_FILENO, "%s: %s\n", options->argv[0],
		error == ENOENT ? "command not found" : strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/*
 * Until exec the program borrows the warden's memory, which saves a second copy of it. The warden
 * waits meanwhile, and needs neither its variables nor the heap's old state afterwards. Where there
 * is no root it gets a copy after all, because it makes that memory dumpable.
 */
static pid_t start_program(struct program *program)
{
	static _Alignas(16) char stack[PROGRAM_STACK_SIZE];
	int sharing = user_exists(&user_root) ? CLONE_VM | CLONE_VFORK : 0;

	pid_t pid = clone(run_program, stack + sizeof(stack), sharing | SIGCHLD, program);
	if (pid < 0)
		return -errno;

	/* A change of user resets this to the machine's default. */
	prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
	return pid;
}

/* Every signal is blocked. Only the guest's count, and not a command's `kill $PPID`. */
static int watch_over(pid_t program, pid_t guest)
{
	sigset_t wanted;
	siginfo_t info;
	int status;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGCHLD);
	sigaddset(&wanted, SIGTERM);
	sigaddset(&wanted, RELAY_SIGNAL);
	for (int number;
	     (number = sigwaitinfo(&wanted, &info)) != SIGTERM || info.si_pid != guest;) {
		if (number == RELAY_SIGNAL && info.si_pid == guest)
			kill(-program, info.si_value.sival_int);
		for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
			if (pid == program)
				return spawn_exit_code(status);
	}

	offspring_kill_all();
	return COMMAND_EXIT_KILLED;
}

static int run_warden(void *context)
{
	const struct command *command = context;
	const struct command_options *options = command->options;
	int fds[] = { options->fds[0], options->fds[1], options->fds[2], -1, -1 };
	int report_fd = STDERR_FILENO + 1;
	pid_t guest = getppid();
	sigset_t all;

	if (options->fourth_fd)
		fds[report_fd++] = *options->fourth_fd;
	fds[report_fd] = command->report_write_fd;

	int r = spawn_arrange(fds, (size_t)report_fd + 1, NULL);
	if (r < 0)
		return report_errno(command->report_write_fd, r);

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (close_range((unsigned int)report_fd + 1, ~0U, 0) < 0 ||
	    fcntl(report_fd, F_SETFD, FD_CLOEXEC) < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
		return report_errno(report_fd, -errno);
	prctl(PR_SET_NAME, "deskbox-warden", 0, 0, 0);

	pid_t program = start_program(&(struct program){ options, report_fd });
	if (program < 0)
		return report_errno(report_fd, program);

	close_range(0, ~0U, 0);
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
	watch_free(command->report_watch);

	bool failed = read(report_fd, &fault, sizeof(fault)) == sizeof(fault) &&
		      fault.kind < FAULT_KIND_COUNT;
	fault.message[sizeof(fault.message) - 1] = '\0';
	if (command->on_exit)
		command->on_exit(exit_code, failed ? &fault : NULL, command->context);
}

/* A fault is left in the pipe, for when the warden has exited. */
static void on_report(void *context, int events)
{
	struct command *command = context;
	int waiting;

	(void)events;
	watch_free(take_ptr(&command->report_watch));
	if (ioctl(command->report_fd, FIONREAD, &waiting) == 0 && waiting == 0)
		command->on_start(command->context);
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
		.on_start = options->on_start,
		.on_exit = options->on_exit,
		.context = options->context,
		.options = options,
		.report_write_fd = report_write_fd,
	};

	int r = child_start(run_warden, on_warden_exit, command, &command->warden);
	if (r < 0)
		return child_fault(fault, r, "the command");

	command->report_fd = take_fd(&report_fd);
	if (command->on_start)
		command->report_watch =
			watch_new(command->report_fd, WATCH_READ, on_report, command);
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

void command_signal(struct command *command, int number)
{
	if (number == SIGKILL)
		command_kill(command);
	else
		child_signal_value(command->warden, RELAY_SIGNAL, number);
}
