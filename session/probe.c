#include "session/probe.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/worker.h"
#include "session/network.h"
#include "session/program.h"

#define WRAPPER_SIZE_MAX (64 * KIB)

static const char *const bundle_commands[] = { "/snap/bin/", "snap run ", "flatpak run " };

static const struct {
	const char *name;
	long number;
} recent_calls[] = {
	{ "pidfd_open", SYS_pidfd_open },
	{ "openat2", SYS_openat2 },
	{ "close_range", SYS_close_range },
	{ "mount_setattr", SYS_mount_setattr },
};

static const struct {
	const char *name;
	int flag;
} namespaces[] = {
	{ "network", CLONE_NEWNET },   { "IPC", CLONE_NEWIPC }, { "UTS", CLONE_NEWUTS },
	{ "cgroup", CLONE_NEWCGROUP }, { "pid", CLONE_NEWPID },
};

int probe_kernel(const struct check *check, const struct check_context *context,
		 struct fault *fault)
{
	(void)check;
	(void)context;

	/* Arguments that each of them rejects, if it exists at all. */
	for (size_t i = 0; i < ARRAY_SIZE(recent_calls); i++)
		if (syscall(recent_calls[i].number, -1, 0, -1, 0, 0) < 0 && errno == ENOSYS)
			return fault_set(fault, FAULT_UNSUPPORTED,
					 "This kernel has no system call %s.",
					 recent_calls[i].name);
	return 0;
}

/* As the workers do it: they are never root, even when the keeper is. */
int probe_user_namespaces(const struct check *check, const struct check_context *context,
			  struct fault *fault)
{
	(void)check;

	/* If this fails, the check on host ids says why. */
	identity_become_worker(&context->identity);

	int r = worker_confine(true);
	if (r == -ENOSPC)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "User namespaces are disabled or used up.");
	return r < 0 ? fault_errno(fault, r, "User namespaces cannot be used") : 0;
}

static int enter_workshop(const struct check_context *context, struct fault *fault)
{
	int r = identity_enter_workshop(&context->identity);

	return r < 0 ? fault_errno(fault, r, "Cannot make a mount namespace") : 0;
}

int probe_host_ids(const struct check *check, const struct check_context *context,
		   struct fault *fault)
{
	uid_t last = IDENTITY_SPARE_BASE + LAUNCH_UID_BLOCK - 1;
	struct identity identity;

	(void)check;
	if (!identity_has_block(&context->identity))
		return 0;

	int r = enter_workshop(context, fault);
	if (r < 0)
		return r;

	AUTO_CLOSE int claim_fd = identity_claim(&identity);
	if (claim_fd < 0)
		return fault_errno(fault, claim_fd, "Cannot claim host ids under /run");
	r = setegid(LAUNCH_UID_BASE) < 0 ? -errno : spawn_become(last, last);
	if (r < 0)
		return fault_errno(fault, r, "Root cannot use the ids from %u to %u here",
				   LAUNCH_UID_BASE, last);
	return 0;
}

/* A container that masks parts of these keeps them from being mounted afresh. */
static int mount_kernel_files(struct fault *fault)
{
	unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC;

	if (mount("proc", "/proc", "proc", flags, NULL) < 0)
		return fault_errno(fault, -errno, "Cannot mount /proc in a new namespace");
	if (mount("sysfs", "/sys", "sysfs", flags | MS_RDONLY, NULL) < 0)
		return fault_errno(fault, -errno, "Cannot mount /sys in a new namespace");
	return 0;
}

int probe_namespaces(const struct check *check, const struct check_context *context,
		     struct fault *fault)
{
	int status;

	(void)check;
	(void)context;
	if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
		return fault_errno(fault, -errno, "Cannot make a mount namespace");
	for (size_t i = 0; i < ARRAY_SIZE(namespaces); i++)
		if (unshare(namespaces[i].flag) < 0)
			return fault_errno(fault, -errno, "Cannot make a new %s namespace",
					   namespaces[i].name);

	/* Only a child is in the new pid namespace. The fault is in memory that it shares. */
	pid_t pid = spawn_fork();
	if (pid == 0)
		_exit(mount_kernel_files(fault) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		return fault_errno(fault, pid < 0 ? pid : -errno, "Cannot start a process");
	return status == 0 ? 0 : -EPERM;
}

int probe_overlay(const struct check *check, const struct check_context *context,
		  struct fault *fault)
{
	(void)check;

	int r = enter_workshop(context, fault);
	if (r < 0)
		return r;

	AUTO_CLOSE int fd = fsopen("overlay", FSOPEN_CLOEXEC);
	return fd < 0 ? fault_errno(fault, -errno, "The overlay file system is missing") : 0;
}

int probe_veth(const struct check *check, const struct check_context *context, struct fault *fault)
{
	struct network *network = NULL;

	(void)check;

	int r = enter_workshop(context, fault);
	if (r < 0)
		return r;

	AUTO_CLOSE int netns_fd =
		unshare(CLONE_NEWNET) < 0 ? -1 : open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	if (netns_fd < 0)
		return fault_errno(fault, -errno, "Cannot make a network namespace");
	r = network_new(&network, netns_fd, fault);
	network_free(network);
	return r;
}

int probe_seccomp(const struct check *check, const struct check_context *context,
		  struct fault *fault)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	const struct sock_fprog program = { 1, &allow };

	(void)check;
	(void)context;
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0)
		return fault_errno(fault, -errno, "Cannot load a seccomp filter");
	return 0;
}

/* Of the host, a session sees only /usr. */
static bool leads_into_usr(const char *path)
{
	AUTO_FREE char *target = realpath(path, NULL);

	return target && text_after(target, "/usr/") && !text_after(target, "/usr/local/");
}

int probe_merged_usr(const struct check *check, const struct check_context *context,
		     struct fault *fault)
{
	(void)check;
	(void)context;
	if (!leads_into_usr("/bin") || !leads_into_usr("/lib"))
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "/bin and /lib are not links into /usr.");
	return 0;
}

int probe_own_programs(const struct check *check, const struct check_context *context,
		       struct fault *fault)
{
	(void)check;
	(void)context;
	for (enum program_id id = 0; id < PROGRAM_COUNT; id++) {
		AUTO_CLOSE int fd = program_open(id, fault);
		if (fd < 0)
			return fd;
	}
	return 0;
}

/* A link to snap or flatpak, or a script that runs one. What they start is outside /usr. */
static bool is_bundle_wrapper(const char *path)
{
	AUTO_FREE char *target = realpath(path, NULL);
	AUTO_BUFFER struct buffer script = { 0 };

	if (text_equal(target, "/usr/bin/snap"))
		return true;
	if (file_read(AT_FDCWD, path, WRAPPER_SIZE_MAX, &script) < 0)
		return false;

	const char *text = (const char *)script.data;
	for (size_t i = 0; i < ARRAY_SIZE(bundle_commands) && text_after(text, "#!"); i++)
		if (strstr(text, bundle_commands[i]))
			return true;
	return false;
}

int probe_program(const struct check *check, const struct check_context *context,
		  struct fault *fault)
{
	AUTO_FREE char *path = must_format("/usr/bin/%s", check->subject);

	if (context->image)
		return 0;
	if (access(path, X_OK) < 0 || !leads_into_usr(path))
		return fault_set(fault, FAULT_UNSUPPORTED, "The program %s is missing.", path);
	if (is_bundle_wrapper(path))
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "%s only starts a snap or a Flatpak, which a session cannot run.",
				 path);
	return 0;
}
