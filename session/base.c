#include "session/base.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/field.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"
#include "session/tree.h"

#define PACKAGE_LIST "/var/lib/dpkg/status"
#define LIST_SIZE_MAX (64 * MIB)
#define SYSTEM_NAME_MAX 100

#define CONSEQUENCE                                                                               \
	"Its files are whole, but what was installed in it may not fit, and a browser's profile " \
	"may not open. If so, take it again here."

static uint64_t hash_line(uint64_t hash, const char *line)
{
	return hash_more(hash, line, strcspn(line, "\n"));
}

/* Hashes are added up, so that the order of a list does not count. */
static uint64_t hash_packages(char *list)
{
	uint64_t sum = 0, package = HASH_START;

	for (const char *line; (line = strsep(&list, "\n"));) {
		if (*line == 'P' && text_after(line, "Package: "))
			package = hash_line(HASH_START, line);
		else if (*line == 'S' && text_after(line, "Status: ") &&
			 !strstr(line, " installed"))
			package = 0;
		else if (*line == 'V' && text_after(line, "Version: ") && package)
			sum += hash_line(package, line);
	}
	return sum;
}

static int add_program(int dir_fd, const char *name, void *sum)
{
	struct stat status;

	if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(status.st_mode))
		*(uint64_t *)sum +=
			(hash_line(HASH_START, name) ^ (uint64_t)status.st_size) * HASH_PRIME;
	return 0;
}

static uint64_t hash_host(void)
{
	AUTO_BUFFER struct buffer list = { 0 };
	uint64_t sum = 0;

	if (file_read(AT_FDCWD, PACKAGE_LIST, LIST_SIZE_MAX, &list) == 0 && list.size > 0)
		return hash_packages((char *)list.data);

	AUTO_CLOSE int fd = tree_open(AT_FDCWD, "/usr/bin");
	if (fd >= 0)
		tree_list(fd, add_program, &sum);
	return sum;
}

static char *name_system(void)
{
	static const char key[] = "PRETTY_NAME=\"";
	AUTO_BUFFER struct buffer release = { 0 };
	int length = 0;

	const char *name = file_read(AT_FDCWD, "/usr/lib/os-release", MIB, &release) == 0
				   ? strstr((const char *)release.data, key)
				   : NULL;
	if (!name)
		return must_strdup("Linux");

	name += strlen(key);
	while (length < SYSTEM_NAME_MAX && name[length] >= ' ' && name[length] <= '~' &&
	       name[length] != '"')
		length++;
	return must_format("%.*s", length, name);
}

const char *base_fingerprint(void)
{
	static char fingerprint[BASE_FINGERPRINT_MAX + 1];
	struct utsname kernel = { 0 };

	if (!fingerprint[0]) {
		AUTO_FREE char *system = name_system();

		uname(&kernel);
		snprintf(fingerprint, sizeof(fingerprint), "%.100s, %s, %016" PRIx64, system,
			 kernel.machine, hash_host());
	}
	return fingerprint;
}

json_t *base_warning(const char *name, const json_t *record)
{
	const json_t *base = json_object_get(record, "base");
	const json_t *former = json_object_get(record, "taken_on");
	const char *host = field_text(base, "host");

	if (field_text(former, "image") && field_text(former, "digest") &&
	    field_text(base, "image"))
		return json_sprintf(
			"The base of the snapshot \"%s\" has changed: it was taken on the "
			"image \"%s\" (%s), and runs on \"%s\" (%s). " CONSEQUENCE,
			name, field_text(former, "image"), field_text(former, "digest"),
			field_text(base, "image"), field_text(base, "digest"));
	if (host && !text_equal(host, base_fingerprint()))
		return json_sprintf(
			"The base of the snapshot \"%s\" has changed: it was taken on the "
			"/usr of \"%s\", and this host has \"%s\". " CONSEQUENCE,
			name, host, base_fingerprint());
	return NULL;
}
