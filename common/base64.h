/* Base64 with the standard alphabet. */
#pragma once

#include <stddef.h>

#include "common/buffer.h"

int base64_encode(struct buffer *out, const void *data, size_t size);

/* Padding is optional and line breaks are skipped. Anything else out of place is -EINVAL. */
int base64_decode(struct buffer *out, const char *text, size_t size);
