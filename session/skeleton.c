#include "session/skeleton.h"

#include <fcntl.h>

#include "common/folder.h"
#include "common/limits.h"
#include "common/own.h"
#include "session/toolset.h"
#include "session/tree.h"

static const struct stage_directory mount_points[] = {
	{ "", 0755, 0 },
	{ "root", 0755, 0 },
	{ "root/dev", 0755, 0 },
	{ "root" FOLDER_HOME, 0755, AGENT_UID },
	{ "root/proc", 0755, 0 },
	{ "root/sys", 0755, 0 },
	{ "root/tmp", 01777, 0 },
	{ "root/tmp/.X11-unix", 01777, 0 },
	{ "tmp", 01777, 0 },
	{ "tmp/.X11-unix", 01777, 0 },
	{ 0 },
};

static const struct stage_directory host_mount_points[] = {
	{ "root/usr", 0755, 0 },
	{ "usr", 0755, 0 },
	{ "dpkg", 0755, 0 },
	{ 0 },
};

static const struct stage_directory usual[] = {
	{ "", 0755, 0 },
	{ "root", 0755, 0 },
	{ "root/etc", 0755, 0 },
	{ "root/etc/ssl", 0755, 0 },
	{ "root/etc/ssl/certs", 0755, 0 },
	{ "root/opt", 0755, 0 },
	{ "root/root", 0700, 0 },
	{ "root/run", 0755, 0 },
	{ "root/run/lock", 01777, 0 },
	{ "root/srv", 0755, 0 },
	{ "root/var", 0755, 0 },
	{ "root/var/cache", 0755, 0 },
	{ "root/var/lib", 0755, 0 },
	{ "root/var/log", 0755, 0 },
	{ "root/var/tmp", 01777, 0 },
	{ 0 },
};

static const struct stage_directory home[] = {
	{ "root/home", 0755, 0 },
	{ "root" AGENT_HOME, 0755, AGENT_UID },
	{ 0 },
};

static const struct stage_directory usr_local[] = {
	{ "usr", 0755, 0 },
	{ "usr/local", 0755, 0 },
	{ "usr/local/bin", 0755, 0 },
	{ "usr/local/etc", 0755, 0 },
	{ "usr/local/include", 0755, 0 },
	{ "usr/local/lib", 0755, 0 },
	{ "usr/local/sbin", 0755, 0 },
	{ "usr/local/share", 0755, 0 },
	{ "usr/local/share/ca-certificates", 0755, 0 },
	{ "usr/local/src", 0755, 0 },
	{ 0 },
};

/* The guest puts the session's authority here, and that is none of the session's changes. */
static const struct stage_directory authorities[] = {
	{ "root/usr", 0755, 0 },
	{ "root/usr/local", 0755, 0 },
	{ "root/usr/local/share", 0755, 0 },
	{ "root/usr/local/share/ca-certificates", 0755, 0 },
	{ 0 },
};

static const struct stage_directory above_image[] = {
	{ "", 0755, 0 },
	{ "root", 0755, 0 },
	{ "root/etc", 0755, 0 },
	{ 0 },
};

/* What the template's /etc has that replaces an image's. */
static const char *const own_settings[] = { "hostname", "hosts", "nsswitch.conf", "resolv.conf" };

static int copy_own_settings(const struct identity *identity)
{
	AUTO_CLOSE int from_fd = tree_open(AT_FDCWD, TEMPLATE_ROOT "/etc");
	AUTO_CLOSE int to_fd = tree_open(AT_FDCWD, SKELETON_OWN "root/etc");

	int r = from_fd < 0 ? from_fd : to_fd < 0 ? to_fd : 0;
	for (size_t i = 0; i < ARRAY_SIZE(own_settings) && r == 0; i++) {
		AUTO_FREE char *path = must_format(SKELETON_OWN "root/etc/%s", own_settings[i]);

		r = tree_copy_public(from_fd, to_fd, own_settings[i])
			    ?: identity_give(identity, path, 0);
	}
	return r;
}

static int make_for_image(const struct identity *identity, const struct stack *stack)
{
	return stage_make(SKELETON_DEFAULTS, usual, identity) ?: stage_make(SKELETON_DEFAULTS, authorities, identity)
		       ?: toolset_stage(SKELETON_DEFAULTS "root/", identity, stack_image_check_directory(stack, "/etc/apt") == 0) ?: stage_make(SKELETON_OWN, above_image, identity)
		       ?: copy_own_settings(identity);
}

static int make_for_host(const struct identity *identity)
{
	int r = stage_make(SKELETON_TOP, host_mount_points, identity)
			?: stage_make(SKELETON_OWN, usual, identity)
			?: stage_make(SKELETON_OWN, usr_local, identity);

	/* Debian has no `python` unless asked for one, and scripts and models expect it. */
	if (r == 0 && access("/usr/bin/python", F_OK) < 0 &&
	    symlink("/usr/bin/python3", SKELETON_OWN "usr/local/bin/python") < 0)
		return -errno;
	return r;
}

int skeleton_make(const struct identity *identity, const struct stack *stack)
{
	return stage_make(SKELETON_TOP, mount_points, identity)
		       ?: (stack->image ? make_for_image(identity, stack) : make_for_host(identity))
		       ?: stage_make(SKELETON_OWN, home, identity);
}
