#include "session/page/naming.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

#define EXTENSION_SIZE_MAX 16
#define TAR ".tar"

/* The end of the name if it has none. */
static const char *find_extension(const char *name)
{
	const char *dot = strrchr(name, '.');

	if (!dot || strlen(dot) > EXTENSION_SIZE_MAX)
		return strchr(name, '\0');
	if ((size_t)(dot - name) > strlen(TAR) && text_after(dot - strlen(TAR), TAR))
		return dot - strlen(TAR);
	return dot;
}

char *naming_make_safe(const char *suggested)
{
	AUTO_FREE char *name = must_strdup(suggested + strspn(suggested, ".- "));
	size_t size = strlen(name);

	if (size == 0)
		return must_strdup("download");
	for (size_t at = 0, length; at < size; at += length) {
		uint32_t character;

		length = text_decode((const uint8_t *)name + at, size - at, &character);
		if (character == '/' || !text_is_inert(character))
			memset(name + at, '_', length);
	}

	const char *extension = find_extension(name);
	size_t stem = (size_t)(extension - name);
	if (size > NAMING_SIZE_MAX)
		stem = NAMING_SIZE_MAX - strlen(extension);
	while ((name[stem] & 0xc0) == 0x80)
		stem--;
	return must_format("%.*s%s", (int)stem, name, extension);
}

int naming_move(const char *from, const char *directory, const char *name, char **ret_path)
{
	const char *extension = find_extension(name);

	for (int number = 0; number <= NAMING_NUMBER_MAX; number++) {
		AUTO_FREE char *path =
			number == 0 ? must_format("%s/%s", directory, name)
				    : must_format("%s/%.*s (%d)%s", directory,
						  (int)(extension - name), name, number, extension);

		if (renameat2(AT_FDCWD, from, AT_FDCWD, path, RENAME_NOREPLACE) == 0) {
			*ret_path = take_ptr(&path);
			return 0;
		}
		if (errno != EEXIST)
			return -errno;
	}
	return -EEXIST;
}
