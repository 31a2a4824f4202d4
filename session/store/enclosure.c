#include "session/store/enclosure.h"

#include <fcntl.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/file.h"
#include "common/own.h"
#include "common/spawn.h"
#include "session/devices.h"
#include "session/filter.h"
#include "session/inside.h"
#include "session/store/builder.h"
#include "session/template.h"

#define INERT (MS_NOSUID | MS_NODEV | MS_NOEXEC)

/* Linux 6.12 added it. */
#define SCOPE_ABSTRACT_UNIX_SOCKET 1

static const int changes_of_id[] = {
	SCMP_SYS(chown),     SCMP_SYS(fchown),	 SCMP_SYS(fchownat),  SCMP_SYS(lchown),
	SCMP_SYS(setgid),    SCMP_SYS(setregid), SCMP_SYS(setresgid), SCMP_SYS(setgroups),
	SCMP_SYS(setresuid), SCMP_SYS(setreuid), SCMP_SYS(setuid),
};

/* Leaves the working directory in the root's own mount, the only writable one of the host's. */
static int attach_root(void)
{
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY, .propagation = MS_PRIVATE };

	AUTO_CLOSE int fd = open_tree(AT_FDCWD, ".", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	if (fd < 0 ||
	    mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &read_only, sizeof(read_only)) < 0 ||
	    mount("tmpfs", BUILDER_STAGE, "tmpfs", MS_NOSUID | MS_NODEV, NULL) < 0 ||
	    mkdir(BUILDER_ROOT, 0755) < 0 ||
	    move_mount(fd, "", AT_FDCWD, BUILDER_ROOT, MOVE_MOUNT_F_EMPTY_PATH) < 0 ||
	    chdir(BUILDER_ROOT) < 0 || mount(NULL, ".", NULL, MS_PRIVATE, NULL) < 0)
		return -errno;
	return 0;
}

/* The first step makes the two directories. No later one can replace them, as they are in use. */
static int mount_kernel_files(bool sees_host)
{
	if (sees_host && (mkdir("dev", 0755) < 0 || mkdir("proc", 0755) < 0))
		return -errno;
	if (mount("proc", "proc", "proc", INERT, NULL) < 0 ||
	    mount("tmpfs", "dev", "tmpfs", MS_NOSUID | MS_NODEV, "mode=0755") < 0 ||
	    mkdir("dev/shm", 0) < 0 || chmod("dev/shm", 01777) < 0 || mkdir("dev/pts", 0755) < 0 ||
	    mount("devpts", "dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "ptmxmode=0666") < 0)
		return -errno;

	/* mmdebstrap makes the links itself, and fails if they are there. */
	return devices_mount(".") ?: sees_host ? 0 : devices_link_descriptors(".");
}

static int leave_host(void)
{
	if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0)
		return -errno;
	return chdir("/") < 0 ? -errno : 0;
}

/* They come with the network, and a desktop's X server has one. An older kernel cannot do this. */
static int shut_out_abstract_sockets(void)
{
	const uint64_t rules[] = { 0, 0, SCOPE_ABSTRACT_UNIX_SOCKET };

	AUTO_CLOSE int fd = (int)syscall(SYS_landlock_create_ruleset, rules, sizeof(rules), 0);
	return fd >= 0 && syscall(SYS_landlock_restrict_self, fd, 0) < 0 ? -errno : 0;
}

/*
 * An ordinary user has one id, and packages fail if they cannot use others. So those calls succeed
 * and do nothing. No owner is lost by that, since every file in that user's store is the user's.
 */
static int feign_changes_of_id(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	if (!filter)
		return -ENOMEM;

	int r = 0;
	for (size_t i = 0; i < ARRAY_SIZE(changes_of_id) && r == 0; i++)
		r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), changes_of_id[i], 0);
	if (r == 0)
		r = seccomp_load(filter);
	seccomp_release(filter);
	return r;
}

static int confine(const struct identity *identity)
{
	int r = shut_out_abstract_sockets() ?: inside_limit_root();

	if (r == 0 && !identity_has_block(identity))
		r = feign_changes_of_id();
	return r ?: filter_load(false, false);
}

int enclosure_enter(const struct identity *identity, bool sees_host, struct fault *fault)
{
	int r = identity_has_block(identity) ? spawn_become(0, 0) : 0;
	if (r < 0)
		return fault_errno(fault, r, "Cannot become the build's root");
	if (setsid() < 0 || sethostname(SESSION_HOSTNAME, strlen(SESSION_HOSTNAME)) < 0 ||
	    setdomainname("", 0) < 0)
		return fault_errno(fault, -errno,
				   "Cannot use the build's namespaces (see `deskbox doctor`)");

	r = attach_root() ?: mount_kernel_files(sees_host);
	if (r == 0 && !sees_host)
		r = leave_host();
	if (r < 0)
		return fault_errno(fault, r, "Cannot mount the new root (see `deskbox doctor`)");

	r = confine(identity);
	return r < 0 ? fault_errno(fault, r, "Cannot confine the build") : 0;
}
