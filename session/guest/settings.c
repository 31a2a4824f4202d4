#include "session/guest/settings.h"

#include <fcntl.h>
#include <libgen.h>

#include "common/file.h"
#include "common/own.h"
#include "session/guest/embed.h"

EMBED(settings_jwm, "session/guest/jwm.xml");
EMBED(settings_chromium, "session/guest/chromium-policy.json");
EMBED(settings_xvfb, "xvfb-preload.so");

static const struct {
	const char *path;
	const char *start;
	const char *end;
} files[] = {
	{ SETTINGS_JWM_PATH, settings_jwm, settings_jwm_end },
	{ "/etc/chromium/policies/managed/deskbox.json", settings_chromium, settings_chromium_end },
	{ SETTINGS_XVFB_PRELOAD_PATH, settings_xvfb, settings_xvfb_end },
};

static int install(const char *path, const char *data, size_t size)
{
	AUTO_FREE char *copy = must_strdup(path);

	int r = file_make_directories(AT_FDCWD, dirname(copy), 0755);
	if (r < 0)
		return r;

	unlink(path);
	return file_create(AT_FDCWD, path, 0644, data, size);
}

int settings_install(struct fault *fault)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		int r = install(files[i].path, files[i].start,
				(size_t)(files[i].end - files[i].start));
		if (r < 0)
			return fault_errno(fault, r, "Cannot write %s in the session",
					   files[i].path);
	}
	return 0;
}
