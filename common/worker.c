#include "common/worker.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common/log.h"
#include "common/own.h"

static int enter_empty_root(void)
{
	unsigned long flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC;

	/* Any directory will do as the mount point, and /proc is one that every host has. */
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("empty", "/proc", "tmpfs", flags, "mode=0555") < 0 || chdir("/proc") < 0 ||
	    syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return -errno;
	return 0;
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return -errno;
	return 0;
}

int worker_confine(bool keep_network)
{
	int namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWIPC;

	if (unshare(namespaces | (keep_network ? 0 : CLONE_NEWNET)) < 0)
		return -errno;

	int r = enter_empty_root();
	return r < 0 ? r : drop_capabilities();
}

static void on_keeper_gone(struct peer *peer, void *context)
{
	(void)peer;
	(void)context;

	/* Not exit: the leak checker of a sanitizer build cannot run without /proc. */
	_exit(EXIT_SUCCESS);
}

struct peer *worker_connect_keeper(void)
{
	const struct peer_options options = {
		.name = "keeper",
		.on_close = on_keeper_gone,
		.accepts_fds = true,
	};

	struct peer *keeper = peer_new(WORKER_FD_KEEPER, &options);
	if (!keeper) {
		log_line("this program is started by a session's keeper, not by hand");
		_exit(EXIT_FAILURE);
	}
	return keeper;
}
