#include "manager/assets.h"

#include <fcntl.h>
#include <string.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/log.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/text.h"

#define OWN_DIR "../share/web"
#define NOVNC_DIR "/usr/share/novnc"

#define ASSETS_MAX 512
#define ASSET_SIZE_MAX (4 * MIB)
#define DIRECTORY_DEPTH_MAX 8

static struct asset assets[ASSETS_MAX];
static size_t asset_count;

/* NULL for a file that is not served. */
static const char *content_type_of(const char *name)
{
	const char *extension = strrchr(name, '.');

	if (text_equal(extension, ".html"))
		return "text/html; charset=utf-8";
	if (text_equal(extension, ".js"))
		return "text/javascript; charset=utf-8";
	if (text_equal(extension, ".css"))
		return "text/css; charset=utf-8";
	return NULL;
}

static int load_file(int dir_fd, const char *file, const char *prefix)
{
	if (asset_count == ASSETS_MAX)
		return -EMFILE;

	struct asset *asset = &assets[asset_count++];
	asset->name = must_format("%s%s", prefix, file);
	asset->content_type = content_type_of(file);
	return file_read(dir_fd, file, ASSET_SIZE_MAX, &asset->content);
}

static int load_directory(int parent_fd, const char *path, const char *prefix, int depth)
{
	AUTO_CLOSE int fd = openat(parent_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	int r = 0;

	if (!dir)
		return -errno;
	take_fd(&fd);

	for (const struct dirent *entry; r == 0 && (entry = readdir(dir));) {
		AUTO_FREE char *below = must_format("%s%s/", prefix, entry->d_name);

		if (content_type_of(entry->d_name))
			r = load_file(dirfd(dir), entry->d_name, prefix);
		else if (entry->d_name[0] != '.' && depth < DIRECTORY_DEPTH_MAX)
			r = load_directory(dirfd(dir), entry->d_name, below, depth + 1);
		if (r == -ENOTDIR)
			r = 0;
	}
	return r;
}

int assets_load(struct fault *fault)
{
	AUTO_CLOSE int own_fd = spawn_open_beside_self(OWN_DIR, O_PATH | O_DIRECTORY);

	int r = own_fd < 0 ? own_fd : load_directory(own_fd, ".", "", 0);
	if (r < 0)
		return fault_errno(fault, r, "Cannot read " OWN_DIR " beside the manager");

	/* Agents can work without the watch page, so this does not stop the manager. */
	if (load_directory(AT_FDCWD, NOVNC_DIR "/core", "novnc/core/", 0) < 0 ||
	    load_directory(AT_FDCWD, NOVNC_DIR "/vendor", "novnc/vendor/", 0) < 0)
		log_warning("The watch page will not work without " NOVNC_DIR ": install novnc.");
	return 0;
}

void assets_free(void)
{
	while (asset_count > 0) {
		struct asset *asset = &assets[--asset_count];

		free(asset->name);
		buffer_finish(&asset->content);
	}
}

const struct asset *assets_find(const char *name)
{
	for (size_t i = 0; i < asset_count; i++)
		if (text_equal(assets[i].name, name))
			return &assets[i];
	return NULL;
}
