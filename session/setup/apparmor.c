#include "session/setup/apparmor.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "common/hash.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"
#include "session/setup/command.h"

#define RESTRICTION "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
#define PROFILES "/etc/apparmor.d"
#define SETTING_SIZE_MAX (4 * KIB)

/* So that no character of a path can act as a wildcard, a variable or a closing quote. */
static char *escape(const char *path)
{
	char *escaped = must_alloc(strlen(path) * strlen("\\000") + 1);

	for (char *end = escaped; *path; path++) {
		uint8_t byte = (uint8_t)*path;

		end += sprintf(end, isalnum(byte) || strchr("/._-", byte) ? "%c" : "\\%03o", byte);
	}
	return escaped;
}

void profile_init(struct profile *profile, const char *directory)
{
	AUTO_FREE char *pattern = escape(directory);

	profile->name = must_format("deskbox-%016" PRIx64,
				    hash_more(HASH_START, directory, strlen(directory)));
	profile->file = must_format(PROFILES "/%s", profile->name);
	profile->text = must_format("# Written by `deskbox setup`. It allows user namespaces.\n"
				    "abi <abi/4.0>,\n\n"
				    "profile %s \"%s/deskbox-*\" flags=(unconfined) {\n"
				    "  userns,\n"
				    "}\n",
				    profile->name, pattern);
}

void profile_finish(struct profile *profile)
{
	free(profile->name);
	free(profile->file);
	free(profile->text);
}

static bool starts_with(const char *path, const char *prefix)
{
	AUTO_BUFFER struct buffer text = { 0 };

	return file_read(AT_FDCWD, path, SETTING_SIZE_MAX, &text) == 0 &&
	       text_after((const char *)text.data, prefix);
}

/* This program is one of those that it covers, and only root may list the loaded profiles. */
bool profile_is_needed(const struct profile *profile)
{
	return starts_with(RESTRICTION, "1") &&
	       (!starts_with("/proc/self/attr/apparmor/current", profile->name) ||
		access(profile->file, F_OK) < 0);
}

int profile_install(const struct profile *profile, struct fault *fault)
{
	const char *const check[] = { APPARMOR_PARSER, "--skip-kernel-load", "--skip-cache",
				      "--quiet", NULL };
	const char *const load[] = { APPARMOR_PARSER, "--replace", "--skip-cache", NULL };
	const char *const store[] = { "tee", profile->file, NULL };

	int r = command_run(&(struct command){ check, false, profile->text }, fault);
	if (r == 0)
		r = command_run(&(struct command){ load, true, profile->text }, fault);
	return r ?: command_run(&(struct command){ store, true, profile->text }, fault);
}
