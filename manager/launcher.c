#include "manager/launcher.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/limits.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/option.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/unix.h"

static struct {
	pid_t pid;
	int fd;
	int cgroup_fd;
	struct watch *watch;
	struct signal_watch *children;
	void (*on_exit)(void *context);
} launcher = { .fd = -1, .cgroup_fd = -1 };

/* Runs one of our programs with the strings of `arguments`, and returns its pid. */
static pid_t start_program(const json_t *arguments, const int *fds, size_t fd_count,
			   struct fault *fault)
{
	AUTO_FREE const char **argv = must_alloc((json_array_size(arguments) + 1) * sizeof(*argv));
	const json_t *argument;
	size_t i;

	json_array_foreach(arguments, i, argument)
		argv[i] = json_string_value(argument);

	AUTO_CLOSE int program_fd = spawn_open_beside_self(argv[0], O_PATH);
	if (program_fd < 0)
		return fault_errno(fault, take_fd(&program_fd), "Cannot open %s", argv[0]);

	pid_t pid = spawn_fork();
	if (pid != 0)
		return pid < 0 ? fault_errno(fault, pid, "Cannot start %s", argv[0]) : pid;

	unsetenv("DESKBOX_TOKEN");
	putenv(log_variable());
	if (spawn_arrange(fds, fd_count, &program_fd) == 0)
		fexecve(program_fd, (char *const *)argv, environ);
	log_errno(-errno, "Cannot run %s", argv[0]);
	_exit(EXIT_FAILURE);
}

static int wait_for(pid_t pid, const char *name, struct fault *fault)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return fault_errno(fault, -errno, "Cannot wait for the %s", name);
	if (WIFSIGNALED(status))
		return fault_set(fault, FAULT_INTERNAL, "The %s died of signal %d.", name,
				 WTERMSIG(status));

	/* The program has said why. */
	if (WEXITSTATUS(status) == EXIT_USAGE)
		fault->kind = FAULT_INVALID_PARAMS;
	return WEXITSTATUS(status) == 0 ? 0 : -ECANCELED;
}

static void append_flags(json_t *arguments, const char *name, const json_t *values)
{
	const json_t *value;
	size_t i;

	json_array_foreach(values, i, value)
		json_array_append_new(arguments,
				      json_sprintf("--%s=%s", name, json_string_value(value)));
}

/* A URL may hold a password, which is not for a command line. Returns a pipe to read it from. */
static int pipe_url(const char *url)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;

	AUTO_CLOSE int reader = ends[0];
	AUTO_CLOSE int writer = ends[1];

	/* Enough to tell that it is too long, and no more than any pipe holds. */
	if (write(writer, url, strnlen(url, UPSTREAM_URL_MAX + 1)) < 0)
		return -errno;
	return take_fd(&reader);
}

int launcher_check_proxy_flags(const struct config *config, struct fault *fault)
{
	AUTO_JSON json_t *arguments = json_pack("[ss]", "deskbox-proxy", "--check");
	AUTO_CLOSE int url_fd = -1;

	if (config->upstream_proxy) {
		url_fd = pipe_url(config->upstream_proxy);
		if (url_fd < 0)
			return fault_errno(fault, url_fd, "Cannot check the upstream proxy's URL");
		json_array_append_new(arguments, json_string("--upstream-proxy"));
	} else if (json_array_size(config->map_hosts) + json_array_size(config->allow_private) ==
		   0) {
		return 0;
	}
	append_flags(arguments, "map-host", config->map_hosts);
	append_flags(arguments, "allow-private", config->allow_private);

	const int fds[] = { url_fd, -1, STDERR_FILENO };
	pid_t pid = start_program(arguments, fds, ARRAY_SIZE(fds), fault);
	return pid < 0 ? pid : wait_for(pid, "proxy", fault);
}

int launcher_start(const struct config *config, int state_fd, int data_fd, struct launch_ready *ret,
		   struct fault *fault)
{
	AUTO_JSON json_t *arguments = json_pack("[ss*s*]", "deskbox-launcher",
						config->cgroup ? "--cgroup" : NULL, config->cgroup);
	int pair[2];

	if (config->allow_gpu)
		json_array_append_new(arguments, json_string("--allow-gpu"));
	append_flags(arguments, "share", config->shares);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fault_errno(fault, -errno, "Cannot start the launcher");
	if (config->image)
		json_array_append_new(arguments, json_sprintf("--image=%s", config->image));

	AUTO_CLOSE int ours = pair[0];
	const int fds[] = {
		[STDIN_FILENO] = -1,
		[STDOUT_FILENO] = -1,
		[STDERR_FILENO] = STDERR_FILENO,
		[LAUNCHER_FD_MANAGER] = pair[1],
		[LAUNCHER_FD_STATE] = state_fd,
		[LAUNCHER_FD_DATA] = data_fd,
	};
	pid_t pid = start_program(arguments, fds, ARRAY_SIZE(fds), fault);
	close(pair[1]);
	if (pid < 0)
		return pid;

	if (unix_receive(ours, ret, sizeof(*ret), &launcher.cgroup_fd) != sizeof(*ret)) {
		close_fd(&ours);
		return wait_for(pid, "launcher", fault) ?: -ECANCELED;
	}
	launcher.pid = pid;
	launcher.fd = take_fd(&ours);
	return 0;
}

int launcher_memory_cgroup(void)
{
	return launcher.cgroup_fd;
}

int launcher_start_keeper(const char *id)
{
	struct launch_request request = { 0 };
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;

	AUTO_CLOSE int ours = pair[0];
	AUTO_CLOSE int theirs = pair[1];
	snprintf(request.id, sizeof(request.id), "%s", id);

	ssize_t n = unix_send(launcher.fd, &(struct iovec){ &request, sizeof(request) }, 1, theirs);
	return n < 0 ? (int)n : take_fd(&ours);
}

int launcher_start_store(void)
{
	return launcher_start_keeper("");
}

/* The launcher says nothing after it is ready, so this means that it and its standby have gone. */
static void on_hang_up(void *context, int events)
{
	(void)events;
	watch_free(take_ptr(&launcher.watch));
	launcher.on_exit(context);
}

/* A launcher whose standby has taken over. As a container's pid 1, we inherit its keepers too. */
static void on_child(void *context)
{
	(void)context;
	for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
		if (pid == launcher.pid)
			launcher.pid = 0;
}

void launcher_watch(void (*on_exit)(void *context), void *context)
{
	launcher.on_exit = on_exit;
	launcher.watch = watch_new(launcher.fd, WATCH_READ, on_hang_up, context);
	launcher.children = signal_watch_new(SIGCHLD, on_child, NULL);
}

void launcher_stop(void)
{
	struct pollfd end = { .fd = launcher.fd, .events = POLLIN };

	watch_free(take_ptr(&launcher.watch));
	signal_watch_free(take_ptr(&launcher.children));

	/* One that took over is not our child, so only its socket tells when it has finished. */
	if (launcher.fd >= 0 && shutdown(launcher.fd, SHUT_WR) == 0)
		TEMP_FAILURE_RETRY(poll(&end, 1, -1));
	close_fd(&launcher.fd);
	close_fd(&launcher.cgroup_fd);
	if (launcher.pid > 0)
		TEMP_FAILURE_RETRY(waitpid(launcher.pid, NULL, 0));
	launcher.pid = 0;
}
