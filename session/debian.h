/* Where the packages of a built image come from: for `deskbox image build` and `deskbox setup`. */
#pragma once

#include "common/option.h"

#define DEBIAN_SUITE_DEFAULT "bookworm"
#define DEBIAN_MIRRORS_MAX 16

/* clang-format off */
#define DEBIAN_OPTIONS \
	{ "suite", 0, OPTION_TEXT, "NAME", "Debian's release. Default: " DEBIAN_SUITE_DEFAULT "." }, \
	{ "mirror", 0, OPTION_LIST, "URL", "In place of Debian's servers: a URL, or a `deb` line." }
/* clang-format on */

/* Each takes those options as option_parse gives them. */
int debian_check_options(const json_t *options, struct fault *fault);
const char *debian_suite(const json_t *options);

/* What this machine has to install before it can build, separated by spaces, or NULL. */
const char *debian_missing_packages(const json_t *options);
