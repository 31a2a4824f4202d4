#include "session/view.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/own.h"
#include "session/rootfs.h"
#include "session/template.h"
#include "session/tree.h"

int view_prepare(const struct stack *stack, struct fault *fault)
{
	const struct identity identity = identity_spare();

	/* The working directory moves to a new mount namespace, which a descriptor does not. */
	int r = fchdir(stack->catalog.fd) < 0 ? -errno : identity_enter_workshop(&identity);
	if (r < 0)
		return fault_errno(fault, r,
				   "Cannot make a mount namespace (try `deskbox doctor`)");
	if (mount("tmpfs", CATALOG_MOUNT_POINT, "tmpfs", MS_NOSUID | MS_NODEV, "mode=0755") < 0 ||
	    chdir(CATALOG_MOUNT_POINT) < 0)
		return fault_errno(fault, -errno, "Cannot mount a tmpfs in %s",
				   stack->catalog.path);

	AUTO_CLOSE int template_fd = tree_open(AT_FDCWD, ".");
	if (template_fd < 0)
		return fault_errno(fault, template_fd, "Cannot open a template");
	umask(022);
	return template_build(template_fd, fault);
}

int view_open(const struct stack *stack, size_t skipped, struct fault *fault)
{
	return rootfs_build_view(stack, skipped, fault);
}
