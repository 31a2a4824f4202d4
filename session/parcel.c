#include "session/parcel.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "common/text.h"

ssize_t parcel_parse(const uint8_t *data, size_t size, struct parcel *ret)
{
	struct parcel_header header;

	if (size < sizeof(header))
		return 0;
	memcpy(&header, data, sizeof(header));
	if (header.size > PARCEL_SIZE_MAX)
		return -EMSGSIZE;
	if (size - sizeof(header) < header.size)
		return 0;

	*ret = (struct parcel){ header.type, data + sizeof(header), header.size };
	return (ssize_t)(sizeof(header) + header.size);
}

bool parcel_take(struct parcel *parcel, void *ret, size_t size)
{
	if (parcel->size < size)
		return false;
	memcpy(ret, parcel->data, size);
	parcel->data += size;
	parcel->size -= size;
	return true;
}

bool parcel_take_text(struct parcel *parcel, const char **ret)
{
	const uint8_t *end = memchr(parcel->data, '\0', parcel->size);

	if (!end)
		return false;
	*ret = (const char *)parcel->data;
	parcel->size -= (size_t)(end + 1 - parcel->data);
	parcel->data = end + 1;
	return true;
}

int parcel_clean_path(const char *path, char ret[PARCEL_PATH_SIZE])
{
	size_t size = 0;
	size_t depth = 0;

	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		if (length == 0 || (length == 1 && path[0] == '.'))
			continue;
		if (length == 2 && path[0] == '.' && path[1] == '.')
			return -EXDEV;
		if (length > NAME_MAX || ++depth > PARCEL_DEPTH_MAX ||
		    size + (size > 0) + length >= PARCEL_PATH_SIZE)
			return -ENAMETOOLONG;
		if (size > 0)
			ret[size++] = '/';
		memcpy(ret + size, path, length);
		size += length;
	}
	ret[size] = '\0';
	return 0;
}

bool parcel_is_digest(const char *text)
{
	const char *digits = text ? text_after(text, "sha256:") : NULL;

	return digits && strlen(text) == PARCEL_DIGEST_SIZE - 1 &&
	       !digits[strspn(digits, "0123456789abcdef")];
}
