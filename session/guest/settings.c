#include "session/guest/settings.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "common/embed.h"
#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "session/guest/preload/paths.h"

EMBED(settings_jwm, "session/guest/jwm.xml");
EMBED(settings_chromium, "session/guest/chromium-policy.json");
EMBED(preload_xvfb, "xvfb-preload.so");
EMBED(preload_chromium, "chromium-preload.so");

static const struct {
	const char *path;
	const char *start;
	const char *end;
} files[] = {
	{ SETTINGS_JWM_PATH, settings_jwm, settings_jwm_end },
	{ "/etc/chromium/policies/managed/deskbox.json", settings_chromium, settings_chromium_end },
	{ PRELOAD_XVFB_PATH, preload_xvfb, preload_xvfb_end },
	{ PRELOAD_CHROMIUM_PATH, preload_chromium, preload_chromium_end },
};

/* From the real path of each file that was put, to its stamp. */
static json_t *stamps;

static json_t *make_stamp(const struct stat *status)
{
	return json_pack("[III]", (json_int_t)status->st_size, (json_int_t)status->st_ctim.tv_sec,
			 (json_int_t)status->st_ctim.tv_nsec);
}

static void remember(const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	struct stat status;

	if (!stamps)
		stamps = json_object();
	if (real && stat(real, &status) == 0)
		json_object_set_new(stamps, real, make_stamp(&status));
}

bool settings_is_pristine(const char *path, const struct stat *status)
{
	const json_t *then = json_object_get(stamps, path);
	AUTO_JSON json_t *now = then ? make_stamp(status) : NULL;

	return json_equal(then, now);
}

static int install(const char *path, const void *data, size_t size, const struct stat *like,
		   struct fault *fault)
{
	AUTO_FREE char *copy = must_strdup(path);

	unlink(path);

	int r = file_make_directories(AT_FDCWD, dirname(copy), 0755)
			?: file_create(AT_FDCWD, path, like ? like->st_mode & 0777 : 0644, data,
				       size);
	if (r == 0 && like && like->st_gid != getgid() && chown(path, (uid_t)-1, like->st_gid) < 0)
		r = -errno;
	if (r < 0)
		return fault_errno(fault, r, "Cannot write %s in the session", path);
	remember(path);
	return 0;
}

int settings_put(const char *path, const void *data, size_t size, struct fault *fault)
{
	return install(path, data, size, NULL, fault);
}

int settings_put_like(const char *path, const struct buffer *text, const struct stat *like,
		      struct fault *fault)
{
	return install(path, text->data, text->size, like, fault);
}

/* A link must not lead to what this process holds, such as /proc/self/exe. */
static int read_regular(const char *path, size_t max, struct buffer *out, struct stat *ret_status)
{
	struct open_how how = { .flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
				.resolve = RESOLVE_NO_MAGICLINKS };
	struct statfs system;

	AUTO_CLOSE int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	if (fd < 0 || fstat(fd, ret_status) < 0 || fstatfs(fd, &system) < 0)
		return -errno;
	if (!S_ISREG(ret_status->st_mode) || system.f_type == PROC_SUPER_MAGIC)
		return -EINVAL;
	return file_read_all(fd, max, out);
}

int settings_read(const char *path, size_t max, struct buffer *out, struct stat *ret_status,
		  struct fault *fault)
{
	int r = read_regular(path, max, out, ret_status ?: &(struct stat){ 0 });

	if (r == -EINVAL || r == -ELOOP || r == -EFBIG)
		return fault_set(
			fault, FAULT_UNSUPPORTED,
			"The session's %.1000s has to be a regular file of at most %zu MiB.", path,
			max / MIB);
	return r < 0 && r != -ENOENT
		       ? fault_errno(fault, r, "Cannot read %.1000s in the session", path)
		       : 0;
}

int settings_install(struct fault *fault)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(files); i++)
		r = settings_put(files[i].path, files[i].start,
				 (size_t)(files[i].end - files[i].start), fault);
	return r;
}
