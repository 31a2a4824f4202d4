#include "session/store/builder.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/embed.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/text.h"
#include "session/program.h"
#include "session/store/enclosure.h"
#include "session/tree.h"

#define NAMESPACES (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS)
#define STEP_MS_MAX (BUILDER_STEP_HOURS_MAX * UINT64_C(3600000))

EMBED(packages_script, "session/store/packages.sh");
EMBED(build_script, "session/store/build.sh");

static const char *const fixed_variables[] = {
	"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	"HOME=/root",
	"LC_ALL=C.UTF-8",
	"DEBIAN_FRONTEND=noninteractive",
};

/* In either case. */
static const char *const kept_variables[] = { "http_proxy=", "https_proxy=", "no_proxy=" };

int builder_init(struct builder *builder, int dir_fd, const char *name, int stop_fd,
		 struct fault *fault)
{
	builder->stop_fd = stop_fd;
	if (geteuid() == 0) {
		builder->claim_fd = identity_claim(&builder->identity);
		if (builder->claim_fd < 0)
			return fault_errno(fault, builder->claim_fd,
					   "Cannot claim host ids under /run");
	}

	uid_t owner = builder->identity.base ?: (uid_t)-1;
	builder->root_fd = mkdirat(dir_fd, name, 0755) < 0 ? -errno : tree_open(dir_fd, name);
	if (builder->root_fd < 0 || fchown(builder->root_fd, owner, owner) < 0)
		return fault_errno(fault, builder->root_fd < 0 ? builder->root_fd : -errno,
				   "Cannot make the new root");
	return 0;
}

void builder_finish(struct builder *builder)
{
	close_fd(&builder->root_fd);
	close_fd(&builder->claim_fd);
}

static void append(struct buffer *vector, const char *word)
{
	if (buffer_append(vector, (const void *)&word, sizeof(word)) < 0)
		abort();
}

static void list_variables(struct buffer *vector, const struct builder_step *step)
{
	for (size_t i = 0; i < ARRAY_SIZE(fixed_variables); i++)
		append(vector, fixed_variables[i]);
	for (char **variable = environ; *variable; variable++)
		for (size_t i = 0; i < ARRAY_SIZE(kept_variables); i++)
			if (!strncasecmp(*variable, kept_variables[i], strlen(kept_variables[i])))
				append(vector, *variable);
	if (step->sees_host)
		append(vector, "TMPDIR=" BUILDER_STAGE);
	append(vector, NULL);
}

static int run_script(const struct builder_step *step, int output_fd, int *socket_fd)
{
	const int fds[] = { -1, output_fd, output_fd, step->fd };
	AUTO_FREE char *script = must_format("%s%s", packages_script, build_script);
	AUTO_BUFFER struct buffer variables = { 0 };
	AUTO_BUFFER struct buffer argv = { 0 };

	append(&argv, "sh");
	append(&argv, "-c");
	append(&argv, script);
	append(&argv, "sh");
	for (const char *const *word = step->words; *word; word++)
		append(&argv, *word);
	append(&argv, NULL);
	list_variables(&variables, step);

	int r = spawn_arrange(fds, ARRAY_SIZE(fds), socket_fd);
	if (r < 0)
		return r;
	execve("/bin/sh", (char *const *)argv.data, (char *const *)variables.data);
	return -errno;
}

/* After the change of user, which clears the signal. getppid is always 0 here. */
static bool is_tied_to_parent(int socket_fd)
{
	struct pollfd parent = { .fd = socket_fd, .events = POLLRDHUP };

	return prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && poll(&parent, 1, 0) == 0;
}

/* The parent sends a byte once the ids are mapped, and gets a fault unless the script starts. */
static _Noreturn void run_child(const struct builder *builder, const struct builder_step *step,
				int output_fd, int socket_fd)
{
	struct fault fault = { 0 };
	char go;

	if (read(socket_fd, &go, 1) == 1 &&
	    enclosure_enter(&builder->identity, step->sees_host, &fault) == 0 &&
	    is_tied_to_parent(socket_fd))
		fault_errno(&fault, run_script(step, output_fd, &socket_fd), "Cannot run /bin/sh");
	send(socket_fd, &fault, sizeof(fault), MSG_NOSIGNAL);
	_exit(EXIT_FAILURE);
}

/* Only as its working directory does the root come along into the child's mount namespace. */
static pid_t clone_in(int root_fd)
{
	AUTO_CLOSE int before_fd = open("/proc/self/cwd", O_PATH | O_CLOEXEC);

	if (fchdir(root_fd) < 0)
		return -errno;

	long pid = syscall(SYS_clone, NAMESPACES | SIGCHLD, NULL, NULL, NULL, NULL);
	int error = -errno;
	if (pid != 0 && fchdir(before_fd) < 0 && chdir("/") < 0)
		abort();
	return pid < 0 ? error : (pid_t)pid;
}

static int start(const struct builder *builder, const struct builder_step *step, int output_fd,
		 struct process *process, struct fault *fault)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fault_errno(fault, -errno, "Cannot start the build");

	AUTO_CLOSE int ours = pair[0];
	pid_t pid = clone_in(builder->root_fd);
	if (pid == 0) {
		close(ours);
		run_child(builder, step, output_fd, pair[1]);
	}
	close(pair[1]);

	int r = process_adopt(process, pid) ?: identity_map_as_root(&builder->identity, pid);
	if (r == 0 && send(ours, "", 1, MSG_NOSIGNAL) < 0)
		r = -errno;
	if (r < 0)
		return fault_errno(fault, r,
				   "Cannot make the build's namespaces (see `deskbox doctor`)");
	return recv(ours, fault, sizeof(*fault), 0) > 0 ? -EPERM : 0;
}

/* Until the step has ended and its output too. */
static int follow(const struct builder *builder, int pidfd, int output_fd,
		  struct transcript *transcript, struct fault *fault)
{
	struct pollfd stop = { builder->stop_fd, POLLIN, 0 };
	struct pollfd fds[] = { stop, { output_fd, POLLIN, 0 }, { pidfd, POLLIN, 0 } };
	uint64_t deadline_ms = loop_now_ms() + STEP_MS_MAX;
	char data[4096];

	while (fds[1].fd >= 0 || fds[2].fd >= 0) {
		uint64_t now_ms = loop_now_ms();

		if (now_ms >= deadline_ms)
			return fault_set(fault, FAULT_TIMEOUT,
					 "A step of the build took over %d hours.",
					 BUILDER_STEP_HOURS_MAX);
		if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), (int)(deadline_ms - now_ms))) < 0)
			return fault_errno(fault, -errno, "Cannot wait for the build");
		if (fds[0].revents)
			return -EINTR;
		if (fds[2].revents)
			fds[2].fd = -1;
		if (!fds[1].revents)
			continue;

		ssize_t size = read(output_fd, data, sizeof(data));
		if (size > 0)
			transcript_feed(transcript, data, (size_t)size);
		else
			fds[1].fd = -1;
	}
	return 0;
}

int builder_run(const struct builder *builder, const struct builder_step *step,
		struct transcript *transcript, struct fault *fault)
{
	struct process process = PROCESS_EMPTY;
	uid_t owner = builder->identity.base ?: (uid_t)-1;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fault_errno(fault, -errno, "Cannot start the build");

	/* Only a pipe's owner can open it again, as /dev/stderr. */
	AUTO_CLOSE int output_fd = ends[0];
	int r = fchown(output_fd, owner, owner) < 0
			? fault_errno(fault, -errno, "Cannot start the build")
			: start(builder, step, ends[1], &process, fault);
	close(ends[1]);
	if (r == 0)
		r = follow(builder, process.pidfd, output_fd, transcript, fault);

	int status = process_finish(&process);
	transcript_end(transcript);
	return r ?: status;
}
