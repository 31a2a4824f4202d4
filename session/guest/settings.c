#include "session/guest/settings.h"

#include <fcntl.h>
#include <libgen.h>

#include "common/embed.h"
#include "common/file.h"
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

static int install(const char *path, const void *data, size_t size)
{
	AUTO_FREE char *copy = must_strdup(path);

	int r = file_make_directories(AT_FDCWD, dirname(copy), 0755);
	if (r < 0)
		return r;

	unlink(path);
	return file_create(AT_FDCWD, path, 0644, data, size);
}

int settings_put(const char *path, const void *data, size_t size, struct fault *fault)
{
	int r = install(path, data, size);

	return r < 0 ? fault_errno(fault, r, "Cannot write %s in the session", path) : 0;
}

int settings_install(struct fault *fault)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(files); i++)
		r = settings_put(files[i].path, files[i].start,
				 (size_t)(files[i].end - files[i].start), fault);
	return r;
}
