/* Percent-encoding, which carries any bytes in a URL. */
#pragma once

#include "common/buffer.h"

/* Appends text with all but letters, digits and "-._~/" encoded, and an uncounted NUL. */
int percent_encode(struct buffer *out, const char *text);

/* Appends the bytes that text stands for, and an uncounted NUL. A stray "%" or "%00" is -EINVAL. */
int percent_decode(struct buffer *out, const char *text);
