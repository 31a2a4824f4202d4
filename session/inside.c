#include "session/inside.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/file.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/unix.h"
#include "session/filter.h"
#include "session/template.h"

#define INERT (MS_NOSUID | MS_NODEV | MS_NOEXEC)

/* Terminals come from a pool that the whole machine shares. */
#define TERMINALS_MAX "128"

/* What containers usually have, less raw sockets and device nodes. */
#define ROOT_CAPABILITIES                                                                      \
	(1U << CAP_AUDIT_WRITE | 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | \
	 1U << CAP_FSETID | 1U << CAP_KILL | 1U << CAP_NET_BIND_SERVICE | 1U << CAP_SETFCAP |  \
	 1U << CAP_SETGID | 1U << CAP_SETPCAP | 1U << CAP_SETUID | 1U << CAP_SYS_CHROOT)

static const char *const read_only_paths[] = {
	"proc/bus", "proc/fs", "proc/irq", "proc/sys", "proc/sysrq-trigger",
};

/* These tell of the host's keys, processes, firmware or boot parameters. */
static const char *const hidden_paths[] = {
	"proc/acpi",	  "proc/asound",     "proc/cmdline",	   "proc/kcore",
	"proc/key-users", "proc/keys",	     "proc/latency_stats", "proc/sched_debug",
	"proc/scsi",	  "proc/timer_list", "sys/firmware",
};

/*
 * System V objects outlive their processes, so killing a hog would not free them. Older kernels let
 * only the host's root set these, and there the session goes without.
 */
static void bound_ipc(void)
{
	file_set(AT_FDCWD, "proc/sys/kernel/shm_rmid_forced", "1");
	file_set(AT_FDCWD, "proc/sys/kernel/msgmni", "32");
	file_set(AT_FDCWD, "proc/sys/kernel/sem", "32000 64000 500 1024");
}

static int make_read_only(const char *path)
{
	struct mount_attr attributes = { .attr_set = MOUNT_ATTR_RDONLY };

	if (mount(path, path, NULL, MS_BIND, NULL) < 0)
		return errno == ENOENT ? 0 : -errno;
	return mount_setattr(AT_FDCWD, path, 0, &attributes, sizeof(attributes)) < 0 ? -errno : 0;
}

static int hide(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return errno == ENOENT ? 0 : -errno;
	if (S_ISDIR(status.st_mode))
		return mount("tmpfs", path, "tmpfs", INERT | MS_RDONLY, "mode=0555") < 0 ? -errno
											 : 0;
	return mount("dev/null", path, NULL, MS_BIND, NULL) < 0 ? -errno : 0;
}

/* The kernel allows proc and sysfs only while the host's are still in this namespace. */
static int mount_kernel_files(bool has_gpu, struct fault *fault)
{
	if (mount("proc", "proc", "proc", INERT, NULL) < 0)
		return fault_errno(fault, -errno, "Cannot mount the session's /proc");
	if (mount("sysfs", "sys", "sysfs", INERT | MS_RDONLY, NULL) < 0)
		return fault_errno(fault, -errno, "Cannot mount the session's /sys");
	if (mount("devpts", "dev/pts", "devpts", MS_NOSUID | MS_NOEXEC,
		  "newinstance,ptmxmode=0666,mode=0600,max=" TERMINALS_MAX) < 0)
		return fault_errno(fault, -errno, "Cannot mount the session's /dev/pts");

	bound_ipc();

	/* The network is the session's alone, so there is nobody to reserve port 80 for. */
	int r = file_set(AT_FDCWD, "proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
	for (size_t i = 0; i < ARRAY_SIZE(read_only_paths) && r == 0; i++)
		r = make_read_only(read_only_paths[i]);
	for (size_t i = 0; i < ARRAY_SIZE(hidden_paths) && r == 0; i++)
		r = hide(hidden_paths[i]);
	if (r == 0 && !has_gpu)
		r = hide("proc/driver");
	return r < 0 ? fault_errno(fault, r, "Cannot restrict the session's /proc") : 0;
}

static int enter_root(int tree_fd, bool has_gpu, struct fault *fault)
{
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    move_mount(tree_fd, "", AT_FDCWD, TEMPLATE_STAGE, MOVE_MOUNT_F_EMPTY_PATH) < 0 ||
	    fchdir(tree_fd) < 0 || mount(NULL, ".", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return fault_errno(fault, -errno, "Cannot attach the session's root");

	int r = mount_kernel_files(has_gpu, fault);
	if (r < 0)
		return r;
	if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return fault_errno(fault, -errno, "Cannot leave the host's root");
	return 0;
}

/* Exec gives root what is left in the bounding set, and any other user nothing. */
static int cut_bounding_set(uint64_t kept)
{
	for (unsigned long i = 0; prctl(PR_CAPBSET_READ, i, 0, 0, 0) >= 0; i++)
		if (!(kept >> i & 1) && prctl(PR_CAPBSET_DROP, i, 0, 0, 0) < 0)
			return -errno;
	return 0;
}

int inside_limit_root(void)
{
	return cut_bounding_set(ROOT_CAPABILITIES);
}

static int confine(const struct sandbox_spec *spec, bool id_mapped, struct fault *fault)
{
	bool has_root = identity_has_block(spec->identity);

	int r = has_root ? inside_limit_root() : cut_bounding_set(0);
	if (r < 0)
		return fault_errno(fault, r, "Cannot drop the session's capabilities");

	/* Only with id-mapping do setuid programs such as sudo belong to root inside. */
	if (!id_mapped && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fault_errno(fault, -errno, "Cannot forbid new privileges");

	r = filter_load(spec->browser, gpu_is_present(&spec->rootfs.gpu));
	if (r < 0)
		return fault_errno(fault, r, "Cannot load the session's seccomp filter");

	r = has_root && spec->as_agent ? spawn_become(AGENT_UID, AGENT_UID) : 0;
	return r < 0 ? fault_errno(fault, r, "Cannot become the user agent") : 0;
}

/* Last, because a change of user clears the signal. getppid is always 0 here, so ask the socket. */
static int die_with_parent(int socket_fd)
{
	struct pollfd parent = { .fd = socket_fd, .events = POLLRDHUP };

	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return -errno;
	return poll(&parent, 1, 0) == 0 ? 0 : -EPIPE;
}

/* The parent could open it only with CAP_SYS_PTRACE, which root in a container seldom has. */
static void send_namespace(int socket_fd, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	unix_send(socket_fd, &(struct iovec){ "", 1 }, 1, fd);
}

static int set_up(const struct sandbox_spec *spec, int socket_fd, int *ret_original_fd,
		  struct fault *fault)
{
	AUTO_CLOSE int tree_fd = -1;
	struct inside_go go;
	char byte;

	send_namespace(socket_fd, "/proc/self/ns/user");
	send_namespace(socket_fd, "/proc/self/ns/net");

	/* A failure is told only after the message is read: the parent is not listening before. */
	int r = spec->cgroup ? cgroup_join(spec->cgroup) : 0;
	if (unix_receive(socket_fd, &go, sizeof(go), &tree_fd) != sizeof(go) ||
	    unix_receive(socket_fd, &byte, sizeof(byte), ret_original_fd) != sizeof(byte))
		return fault_errno(fault, -EPIPE, "The session's root did not arrive");
	if (r < 0)
		return fault_errno(fault, r, "Cannot join the session's cgroup");
	if (unshare(CLONE_NEWCGROUP) < 0)
		return fault_errno(fault, -errno, "Cannot make the session's cgroup namespace");

	r = identity_has_block(spec->identity) ? spawn_become(0, 0) : 0;
	if (r < 0)
		return fault_errno(fault, r, "Cannot become the session's root");
	if (setsid() < 0 || sethostname(SESSION_HOSTNAME, strlen(SESSION_HOSTNAME)) < 0 ||
	    setdomainname("", 0) < 0)
		return fault_errno(fault, -errno, "Cannot name the session");

	r = enter_root(tree_fd, gpu_is_present(&spec->rootfs.gpu), fault);
	if (r == 0)
		r = confine(spec, go.id_mapped, fault);
	if (r < 0)
		return r;
	r = die_with_parent(socket_fd);
	return r < 0 ? fault_errno(fault, r, "Cannot tie the session to its keeper") : 0;
}

static int run_program(const struct sandbox_spec *spec, int original_fd)
{
	struct program_run run = spec->run;
	int fds[SPAWN_FDS_MAX];

	if (spec->original_at > 0) {
		run.fds = memcpy(fds, run.fds, run.fd_count * sizeof(*fds));
		fds[spec->original_at] = original_fd;
	}
	return program_exec(&run);
}

void inside_run(const struct sandbox_spec *spec, int socket_fd)
{
	struct fault fault = { 0 };
	int original_fd = -1;

	/* Out of the way of the descriptors that the program is to get. */
	int report_fd = fcntl(socket_fd, F_DUPFD_CLOEXEC, SPAWN_FDS_MAX);

	if (set_up(spec, socket_fd, &original_fd, &fault) == 0)
		fault_errno(&fault, run_program(spec, original_fd), "Cannot run %s",
			    spec->run.argv[0]);
	unix_send(report_fd, &(struct iovec){ &fault, sizeof(fault) }, 1, -1);
	_exit(EXIT_FAILURE);
}
