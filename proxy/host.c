#include "proxy/host.h"

#include <errno.h>
#include <string.h>

#include "common/text.h"

#define DIGITS "0123456789"

static bool label_is_valid(const char *label, size_t size)
{
	return size > 0 && size <= HOST_LABEL_MAX && label[0] != '-' &&
	       strspn(label, "abcdefghijklmnopqrstuvwxyz-_" DIGITS) == size;
}

/* The test that browsers apply to the last label, to tell an address from a name. */
static bool label_is_number(const char *label)
{
	const char *hex = text_after(label, "0x");

	return hex ? !hex[strspn(hex, DIGITS "abcdef")] : !label[strspn(label, DIGITS)];
}

int host_parse(const char *text, size_t size, struct host *ret)
{
	struct host host = { 0 };

	if (size > 0 && text[size - 1] == '.')
		size--;
	if (size == 0 || size > HOST_NAME_LENGTH_MAX || memchr(text, '\0', size))
		return -EINVAL;
	for (size_t i = 0; i < size; i++)
		host.name[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] | 0x20 : text[i]);

	const char *label = host.name;
	for (;;) {
		size_t length = strcspn(label, ".");
		if (!label_is_valid(label, length))
			return -EINVAL;
		if (!label[length])
			break;
		label += length + 1;
	}
	if (label_is_number(label))
		return -EAFNOSUPPORT;

	*ret = host;
	return 0;
}

int host_parse_port(const char *text, size_t size, uint16_t *ret)
{
	char digits[sizeof("65535")] = "";
	long long port;

	if (size >= sizeof(digits) || memchr(text, '\0', size))
		return -EINVAL;
	memcpy(digits, text, size);
	if (text_parse_integer(digits, 1, UINT16_MAX, &port) < 0)
		return -EINVAL;

	*ret = (uint16_t)port;
	return 0;
}

int host_parse_authority(const char *text, size_t size, struct host *ret, uint16_t *ret_port)
{
	const char *colon = memchr(text, ':', size);
	size_t name_size = colon ? (size_t)(colon - text) : size;
	uint16_t port = 0;

	if (colon && host_parse_port(colon + 1, size - name_size - 1, &port) < 0)
		return -EINVAL;

	int r = host_parse(text, name_size, ret);
	if (r < 0)
		return r;

	*ret_port = port;
	return 0;
}

bool host_equal(const struct host *a, const struct host *b)
{
	return text_equal(a->name, b->name);
}
