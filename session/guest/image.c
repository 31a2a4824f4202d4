#include "session/guest/image.h"

#include <fcntl.h>
#include <string.h>

#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "session/guest/accounts.h"
#include "session/guest/environment.h"
#include "session/guest/machine.h"

static const struct need {
	const char *path; /* Or the name of a program. */
	const char *package;
	bool is_for_desktop; /* And not for a headless session. */
} needs[] = {
	{ "/bin/sh", "dash", false },	       { "Xvfb", "xvfb", false },
	{ "xkbcomp", "x11-xkb-utils", false }, { "/usr/share/X11/xkb", "xkb-data", false },
	{ "chromium", "chromium", false },     { "jwm", "jwm", true },
	{ "lxterminal", "lxterminal", true },
};

static json_t *image;

json_t *image_variables(void)
{
	return json_object_get(image, "env");
}

/* "/" is what an image says that has not chosen one, and agent could write nothing there. */
const char *image_directory(void)
{
	const char *path = field_text(image, "workdir");

	return path && path[0] == '/' && path[1] ? path : NULL;
}

static bool is_met(const struct need *need)
{
	AUTO_FREE char *directories = must_strdup(ENVIRONMENT_SYSTEM_PATH);

	if (need->path[0] == '/')
		return access(need->path, X_OK) == 0;
	for (char *rest = directories; rest;) {
		AUTO_FREE char *path = must_format("%s/%s", strsep(&rest, ":"), need->path);

		if (access(path, X_OK) == 0)
			return true;
	}
	return false;
}

static int check_needs(const char *name, bool has_desktop, struct fault *fault)
{
	AUTO_BUFFER struct buffer missing = { 0 };
	AUTO_BUFFER struct buffer packages = { 0 };

	for (const struct need *need = needs; need < needs + ARRAY_SIZE(needs); need++)
		if ((has_desktop || !need->is_for_desktop) && !is_met(need) &&
		    (buffer_printf(&missing, "%s%s", missing.size ? ", " : "", need->path) < 0 ||
		     buffer_printf(&packages, " %s", need->package) < 0))
			return fault_errno(fault, -ENOMEM, "Cannot check the image");
	if (missing.size == 0)
		return 0;
	return fault_set(
		fault, FAULT_UNSUPPORTED,
		"The image \"%s\" lacks what a %s session needs: %.*s. Use the kind \"shell\", "
		"or an image with these packages, as Debian names them:%.*s.",
		name, has_desktop ? "desktop" : "headless", (int)missing.size,
		(const char *)missing.data, (int)packages.size, (const char *)packages.data);
}

static int check_variables(const char *name, struct fault *fault)
{
	struct fault why;

	if (environment_check(image_variables(), &why) < 0)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "The ENV of the image \"%s\" cannot be used: %.500s", name,
				 why.message);
	return 0;
}

/* Where it cannot be made, commands start in their home. */
static void make_directory(const char *path)
{
	if (path && access(path, F_OK) < 0 && file_make_directories(AT_FDCWD, path, 0755) == 0)
		(void)!lchown(path, user_agent.id, user_agent.id);
}

int image_enter(json_t *record, bool has_screen, bool has_desktop, struct fault *fault)
{
	const char *name = field_text(record, "image");

	if (!name)
		return 0;
	json_decref(image);
	image = json_incref(record);

	int r = machine_check(name, fault) ?: check_variables(name, fault);
	if (r == 0 && has_screen)
		r = check_needs(name, has_desktop, fault);
	if (r < 0)
		return r;
	make_directory(image_directory());
	return accounts_install(fault);
}
