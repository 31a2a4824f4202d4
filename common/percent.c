#include "common/percent.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

int percent_encode(struct buffer *out, const char *text)
{
	int r = 0;

	for (const uint8_t *c = (const uint8_t *)text; r == 0 && *c; c++)
		r = (isascii(*c) && isalnum(*c)) || strchr("-._~/", *c)
			    ? buffer_append(out, c, 1)
			    : buffer_printf(out, "%%%02X", *c);
	return r ?: buffer_terminate(out);
}

int percent_decode(struct buffer *out, const char *text)
{
	int r = 0;

	for (; r == 0 && *text; text++) {
		uint8_t byte = (uint8_t)*text;

		if (byte == '%') {
			if (!isxdigit((uint8_t)text[1]) || !isxdigit((uint8_t)text[2]))
				return -EINVAL;
			byte = (uint8_t)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
			text += 2;
		}
		r = byte ? buffer_append(out, &byte, 1) : -EINVAL;
	}
	return r ?: buffer_terminate(out);
}
