#include "session/guest/settings.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>

#include "common/file.h"
#include "common/own.h"
#include "session/guest/embed.h"

EMBED(settings_jwm, "session/guest/jwm.xml");
EMBED(settings_chromium, "session/guest/chromium-policy.json");

static const struct {
	const char *path;
	const char *text;
} files[] = {
	{ SETTINGS_JWM_PATH, settings_jwm },
	{ "/etc/chromium/policies/managed/deskbox.json", settings_chromium },
};

static int install(const char *path, const char *text)
{
	AUTO_FREE char *copy = must_strdup(path);

	int r = file_make_directories(AT_FDCWD, dirname(copy), 0755);
	if (r < 0)
		return r;

	unlink(path);
	return file_create(AT_FDCWD, path, 0644, text, strlen(text));
}

int settings_install(struct fault *fault)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		int r = install(files[i].path, files[i].text);
		if (r < 0)
			return fault_errno(fault, r, "Cannot write %s in the session",
					   files[i].path);
	}
	return 0;
}
