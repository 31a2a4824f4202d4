#include "session/sandbox.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "common/file.h"
#include "common/own.h"
#include "common/text.h"
#include "common/unix.h"
#include "session/inside.h"

#define START_TIMEOUT_S 30
#define OOM_SCORE_SIZE sizeof("-1000\n")

/* The seventh, the cgroup namespace, follows once the child is in the cgroup that is its root. */
#define NAMESPACES \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)

/*
 * What a namespace uses of the limits that each user has, such as inotify instances, is also
 * charged to whoever made it. Were that root, one session could use up all the others' and the
 * host's. The child keeps root's access to files for now, which it needs to join its cgroups.
 */
static int act_as(uid_t owner)
{
	if (setresuid((uid_t)-1, owner, owner) < 0)
		return -errno;
	setfsuid(0);
	return 0;
}

/* Like spawn_fork, into new namespaces. */
static pid_t clone_child(const struct identity *identity)
{
	bool is_root = identity_has_block(identity);
	sigset_t all, before;

	int r = is_root ? act_as(identity->base) : 0;
	if (r < 0)
		return r;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	long pid = syscall(SYS_clone, NAMESPACES | SIGCHLD, NULL, NULL, NULL, NULL);
	if (pid == 0)
		return 0;
	if (pid < 0)
		pid = -errno;
	sigprocmask(SIG_SETMASK, &before, NULL);

	/* Going back to the real user cannot be refused, and nothing would work without it. */
	if (is_root && act_as(0) < 0)
		abort();
	return (pid_t)pid;
}

static int receive_namespace(int socket_fd)
{
	char byte;
	int fd;

	ssize_t n = unix_receive(socket_fd, &byte, sizeof(byte), &fd);
	if (n < 0)
		return (int)n;
	return fd < 0 ? -EPIPE : fd;
}

/*
 * An operator may shield deskbox from the OOM killer. A session must not inherit that, or the right
 * to go back to it: a privileged write also sets the least that a process may choose.
 */
static int expose_to_oom_killer(pid_t pid)
{
	AUTO_FREE char *path = must_format("/proc/%d/oom_score_adj", pid);
	AUTO_BUFFER struct buffer score = { 0 };

	int r = file_read(AT_FDCWD, "/proc/self/oom_score_adj", OOM_SCORE_SIZE, &score);
	return r < 0 || score.data[0] != '-' ? r : file_set(AT_FDCWD, path, "0");
}

/* What has to be done from outside, while the child waits. */
static int furnish(struct sandbox *sandbox, const struct sandbox_spec *spec, int socket_fd,
		   struct fault *fault)
{
	const struct timeval timeout = { .tv_sec = START_TIMEOUT_S };

	if (setsockopt(socket_fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0)
		return fault_errno(fault, -errno, "Cannot wait for the session's first process");

	int r = identity_map_child(spec->identity, sandbox->process.pid);
	if (r < 0)
		return fault_errno(fault, r, "Cannot map the session's users");
	r = expose_to_oom_killer(sandbox->process.pid);
	if (r < 0)
		return fault_errno(fault, r, "Cannot reset the session's oom_score_adj");

	AUTO_CLOSE int userns_fd = receive_namespace(socket_fd);
	sandbox->network_fd = receive_namespace(socket_fd);
	if (userns_fd < 0 || sandbox->network_fd < 0)
		return fault_errno(fault, userns_fd < 0 ? userns_fd : sandbox->network_fd,
				   "Cannot open the session's namespaces");

	r = rootfs_build(&sandbox->rootfs, &spec->rootfs, spec->identity, userns_fd, fault);
	if (r < 0)
		return r;

	struct inside_go go = { .id_mapped = sandbox->rootfs.id_mapped };
	ssize_t n = unix_send(socket_fd, &(struct iovec){ &go, sizeof(go) }, 1,
			      sandbox->rootfs.tree_fd);
	if (n >= 0)
		n = unix_send(socket_fd, &(struct iovec){ "", 1 }, 1, sandbox->rootfs.original_fd);
	if (n < 0)
		return fault_errno(fault, (int)n, "Cannot reach the session's first process");
	return 0;
}

int sandbox_start(struct sandbox *ret, const struct sandbox_spec *spec, struct fault *fault)
{
	struct sandbox sandbox = SANDBOX_EMPTY;
	int pair[2];

	/* The working directory moves to a new mount namespace, which a descriptor does not. */
	int r = fchdir(spec->template_fd) < 0 ? -errno : identity_enter_workshop(spec->identity);
	if (r < 0)
		return fault_errno(fault, r,
				   "Cannot make a mount namespace (try `deskbox doctor`)");
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fault_errno(fault, -errno, "Cannot make a socket");

	AUTO_CLOSE int ours = pair[0];
	pid_t pid = clone_child(spec->identity);
	if (pid == 0) {
		close(ours);
		inside_run(spec, pair[1]);
	}
	close(pair[1]);

	r = process_adopt(&sandbox.process, pid);
	if (r < 0)
		return fault_errno(fault, r,
				   "Cannot make the session's namespaces (try `deskbox doctor`)");
	r = furnish(&sandbox, spec, ours, fault);
	if (r < 0) {
		sandbox_finish(&sandbox);
		return r;
	}
	sandbox.report_fd = take_fd(&ours);
	*ret = sandbox;
	return 0;
}

/* The child's end closes on exec. Before that it can only send why it failed. */
int sandbox_await(struct sandbox *sandbox, struct fault *fault)
{
	AUTO_CLOSE int socket_fd = take_fd(&sandbox->report_fd);

	ssize_t n = unix_receive(socket_fd, fault, sizeof(*fault), NULL);
	if (n < 0)
		return fault_errno(fault, n == -EAGAIN ? -ETIMEDOUT : (int)n,
				   "The session's first process did not start");
	return n == 0 ? 0 : -ECHILD;
}

void sandbox_finish(struct sandbox *sandbox)
{
	/* The kernel lets pid 1 be reaped only after every other process of its namespace. */
	process_finish(&sandbox->process);
	rootfs_finish(&sandbox->rootfs);
	close_fd(&sandbox->network_fd);
	close_fd(&sandbox->report_fd);
}
