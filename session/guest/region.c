#include "session/guest/region.h"

#include <fcntl.h>
#include <locale.h>
#include <string.h>

#include "common/file.h"
#include "common/own.h"
#include "common/text.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ZONE_DIRECTORY "/usr/share/zoneinfo/"
#define ZONE_MAGIC "TZif"

/* The default's LANG speaks English too, is on every root file system, and sorts by bytes. */
static struct {
	const char *locale;
	const char *lang;
	const char *timezone;
} region = { REGION_LOCALE_DEFAULT, "C.UTF-8", REGION_TIMEZONE_DEFAULT };

static bool is_language_and_region(const char *tag)
{
	size_t language = strspn(tag, LOWER);
	const char *rest = tag + language;

	return language >= 2 && language <= 3 && rest[0] == '-' && strspn(rest + 1, UPPER) == 2 &&
	       !rest[3];
}

static int choose_locale(const char *tag, struct fault *fault)
{
	if (!is_language_and_region(tag))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"locale\" must be a language and a region, such as \"de-DE\" or "
				 "\"pt-BR\", and not \"%.64s\".",
				 tag);

	AUTO_FREE char *lang = must_format("%s.UTF-8", tag);
	*strchr(lang, '-') = '_';

	/* An image's C library may be of another age, and this part's format does not change. */
	locale_t found = newlocale(LC_NUMERIC_MASK, lang, NULL);
	if (!found)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The \"locale\" \"%s\" is not installed: use one that `locale -a` "
				 "lists, in the form \"de-DE\", or install locales-all.",
				 tag);
	freelocale(found);
	region.locale = must_strdup(tag);
	region.lang = take_ptr(&lang);
	return 0;
}

/* What starts in lower case there is not a zone's name: "localtime", "right/", "zone.tab". */
static bool is_zone(const char *name)
{
	char magic[sizeof(ZONE_MAGIC)] = "";

	if (strspn(name, UPPER) == 0 || name[strspn(name, UPPER LOWER "0123456789_+-/")] ||
	    strstr(name, "//"))
		return false;

	AUTO_FREE char *path = must_format(ZONE_DIRECTORY "%s", name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd >= 0 && read(fd, magic, sizeof(magic) - 1) > 0 && text_equal(magic, ZONE_MAGIC);
}

static int choose_timezone(const char *name, struct fault *fault)
{
	if (!is_zone(name))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"timezone\" must be the name of a zone in " ZONE_DIRECTORY
				 ", such as \"Europe/Berlin\" or \"UTC\", and not \"%.64s\".",
				 name);
	region.timezone = must_strdup(name);
	return 0;
}

int region_choose(const char *locale, const char *timezone, struct fault *fault)
{
	int r = 0;

	if (locale && !text_equal(locale, region.locale))
		r = choose_locale(locale, fault);
	if (r == 0 && timezone && !text_equal(timezone, region.timezone))
		r = choose_timezone(timezone, fault);
	return r;
}

int region_install(struct fault *fault)
{
	if (text_equal(region.timezone, REGION_TIMEZONE_DEFAULT))
		return 0;

	AUTO_FREE char *path = must_format(ZONE_DIRECTORY "%s", region.timezone);
	AUTO_FREE char *line = must_format("%s\n", region.timezone);

	unlink("/etc/localtime");
	unlink("/etc/timezone");

	int r = symlink(path, "/etc/localtime") < 0
			? -errno
			: file_create(AT_FDCWD, "/etc/timezone", 0644, line, strlen(line));
	return r < 0 ? fault_errno(fault, r, "Cannot set the session's time zone") : 0;
}

const char *region_locale(void)
{
	return region.locale;
}

const char *region_timezone(void)
{
	return region.timezone;
}

void region_set_variables(json_t *variables)
{
	if (!text_equal(region.locale, REGION_LOCALE_DEFAULT) ||
	    !json_object_get(variables, "LANG"))
		json_object_set_new(variables, "LANG", json_string(region.lang));
	/* An image's would win over LANG. */
	if (!text_equal(region.locale, REGION_LOCALE_DEFAULT)) {
		json_object_del(variables, "LC_ALL");
		json_object_del(variables, "LANGUAGE");
	}
	if (!text_equal(region.timezone, REGION_TIMEZONE_DEFAULT))
		json_object_set_new(variables, "TZ", json_string(region.timezone));
}
