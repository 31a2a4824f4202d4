#include "session/debian.h"

#include <string.h>
#include <unistd.h>

#include "common/field.h"
#include "common/text.h"

#define MMDEBSTRAP "/usr/bin/mmdebstrap"
#define KEYRING "/usr/share/keyrings/debian-archive-keyring.gpg"

#define SUITE_SIZE_MAX 64
#define MIRROR_SIZE_MAX 4096

static bool is_suite(const char *suite)
{
	size_t size = strspn(suite, "abcdefghijklmnopqrstuvwxyz0123456789-");

	return size > 0 && size <= SUITE_SIZE_MAX && !suite[size] && suite[0] != '-';
}

static bool is_mirror(const char *mirror)
{
	size_t scheme_size = strspn(mirror, "abcdefghijklmnopqrstuvwxyz+");
	bool is_url = scheme_size > 0 && text_after(mirror + scheme_size, ":/") &&
		      !strpbrk(mirror, " \t");

	return (is_url || text_after(mirror, "deb ")) && !strpbrk(mirror, "\r\n") &&
	       strlen(mirror) <= MIRROR_SIZE_MAX;
}

/* A mirror is not quoted, as it may hold a password. */
int debian_check_options(const json_t *options, struct fault *fault)
{
	const json_t *mirrors = json_object_get(options, "mirror");

	if (!is_suite(debian_suite(options)))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--suite takes the name of a Debian release, such as bookworm or "
				 "trixie, not \"%.80s\".",
				 debian_suite(options));
	if (json_array_size(mirrors) > DEBIAN_MIRRORS_MAX)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--mirror may be given at most %d times.", DEBIAN_MIRRORS_MAX);
	for (size_t i = 0; i < json_array_size(mirrors); i++)
		if (!is_mirror(json_string_value(json_array_get(mirrors, i))))
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "--mirror takes a URL, such as http://example.com/debian, "
					 "or one `deb` line of sources.list, in at most %d bytes.",
					 MIRROR_SIZE_MAX);
	return 0;
}

const char *debian_suite(const json_t *options)
{
	return field_text(options, "suite") ?: DEBIAN_SUITE_DEFAULT;
}

/* A `deb` line says itself whose signature it wants. */
static bool needs_keyring(const json_t *mirrors)
{
	for (size_t i = 0; i < json_array_size(mirrors); i++)
		if (!text_after(json_string_value(json_array_get(mirrors, i)), "deb "))
			return true;
	return !mirrors;
}

const char *debian_missing_packages(const json_t *options)
{
	bool lacks_keyring =
		needs_keyring(json_object_get(options, "mirror")) && access(KEYRING, R_OK) < 0;

	if (access(MMDEBSTRAP, X_OK) < 0)
		return lacks_keyring ? "mmdebstrap debian-archive-keyring" : "mmdebstrap";
	return lacks_keyring ? "debian-archive-keyring" : NULL;
}
