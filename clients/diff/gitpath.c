#include "clients/diff/gitpath.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "common/text.h"

/* Windows has the second one too. */
#define SEPARATORS "/\\"

bool gitpath_is_inside(const char *path)
{
	if (strlen(path) >= PATH_MAX)
		return false;
	for (size_t length;; path += length + 1) {
		length = strcspn(path, "/");
		if (length <= 2 && strspn(path, ".") == length)
			return false;
		if (!path[length])
			return true;
	}
}

/* Past the characters that HFS+ leaves out when it compares names. */
static const char *skip_unseen(const char *name)
{
	while (*name) {
		uint32_t c;
		size_t size = text_decode((const uint8_t *)name, strnlen(name, 4), &c);

		if (!(c >= 0x200c && c <= 0x200f) && !(c >= 0x202a && c <= 0x202e) &&
		    !(c >= 0x206a && c <= 0x206f) && c != 0xfeff)
			break;
		name += size;
	}
	return name;
}

/* NTFS drops dots and spaces at the end of a name, and a colon there starts a stream's name. */
static bool stands_for(const char *name, const char *word)
{
	for (name = skip_unseen(name); *word; name = skip_unseen(name + 1))
		if (tolower((unsigned char)*name) != *word++)
			return false;
	return strchr(SEPARATORS ":", name[strspn(name, ". ")]) != NULL;
}

bool gitpath_is_reserved(const char *path, bool is_link)
{
	for (const char *name = path;; name++) {
		if (stands_for(name, ".git") || stands_for(name, "git~1") ||
		    (is_link && stands_for(name, ".gitmodules")))
			return true;
		name += strcspn(name, SEPARATORS);
		if (!*name)
			return false;
	}
}

static int rank(char c)
{
	return c == '\0' ? 0 : c == '/' ? 1 : (unsigned char)c + 1;
}

int gitpath_compare(const char *a, const char *b)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	return rank(*a) - rank(*b);
}
