/* Latin-1, which old X programs and old VNC viewers have in place of UTF-8. */
#pragma once

#include "common/buffer.h"

/* Appends the bytes to out as UTF-8. */
int latin1_decode(struct buffer *out, const uint8_t *bytes, size_t size);

/* The reverse, with "?" for each character that Latin-1 lacks. */
int latin1_encode(struct buffer *out, const uint8_t *text, size_t size);
