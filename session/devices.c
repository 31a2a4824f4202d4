#include "session/devices.h"

#include <sys/mount.h>
#include <sys/stat.h>

#include "common/own.h"

static const char *const devices[] = {
	"/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero",
};

static const struct {
	const char *path;
	const char *target;
} descriptor_links[] = {
	{ "/dev/fd", "/proc/self/fd" },
	{ "/dev/stdin", "/proc/self/fd/0" },
	{ "/dev/stdout", "/proc/self/fd/1" },
	{ "/dev/stderr", "/proc/self/fd/2" },
};

static int make_link(const char *root, const char *place, const char *target)
{
	AUTO_FREE char *path = must_format("%s%s", root, place);

	return symlink(target, path) < 0 ? -errno : 0;
}

int devices_mount(const char *root)
{
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		AUTO_FREE char *path = must_format("%s%s", root, devices[i]);

		if (mknod(path, S_IFREG, 0) < 0 || mount(devices[i], path, NULL, MS_BIND, NULL) < 0)
			return -errno;
	}
	return make_link(root, "/dev/ptmx", "pts/ptmx");
}

int devices_link_descriptors(const char *root)
{
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(descriptor_links) && r == 0; i++)
		r = make_link(root, descriptor_links[i].path, descriptor_links[i].target);
	return r;
}
