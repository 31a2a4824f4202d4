#include "session/runtime.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "common/own.h"

#ifdef __SANITIZE_ADDRESS__
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

static int mount_library(struct dl_phdr_info *library, size_t size, void *directory)
{
	struct mount_attr inert = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID };

	(void)size;
	if (library->dlpi_name[0] != '/')
		return 0;

	AUTO_FREE char *path =
		must_format("%s%s", (const char *)directory, strrchr(library->dlpi_name, '/'));
	if (mknod(path, S_IFREG, 0) < 0 ||
	    mount(library->dlpi_name, path, NULL, MS_BIND, NULL) < 0 ||
	    mount_setattr(AT_FDCWD, path, 0, &inert, sizeof(inert)) < 0)
		return -errno;
	return 0;
}

int runtime_mount(const char *root)
{
	if (!IS_SANITIZED)
		return 0;

	AUTO_FREE char *directory = must_format("%s" RUNTIME_DIRECTORY, root);
	return mkdir(directory, 0755) < 0 ? -errno : dl_iterate_phdr(mount_library, directory);
}
