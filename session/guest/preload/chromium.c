/*
 * A library that is preloaded into Chromium's first process, and into none of its children.
 *
 * Chromium needs longer to link itself and start its zygotes than Xvfb and the window manager need
 * altogether, so all start at once. But once connected it asks what the window manager can do, and
 * never asks again. This holds its connection back while the guest has this library's file locked.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>
#include <xcb/xcb.h>

#include "session/guest/preload/paths.h"

/* Before glibc 2.34 it is in a library that a shell does not load. */
#pragma weak dlsym

static typeof(xcb_connect) *real_connect;

/* A script that starts Chromium has no such function, and has to pass the variable on. */
__attribute__((constructor)) static void on_load(void)
{
	if (dlsym)
		real_connect = (typeof(real_connect))dlsym(RTLD_NEXT, "xcb_connect");
	if (real_connect)
		unsetenv("LD_PRELOAD");
}

static void await_desktop(void)
{
	int fd = open(PRELOAD_CHROMIUM_PATH, O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));
		close(fd);
	}
}

xcb_connection_t *xcb_connect(const char *displayname, int *screenp)
{
	await_desktop();
	return real_connect(displayname, screenp);
}
