/* The size of a PNG or a JPEG, from its header. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns -EBADMSG for anything else. */
int image_measure(const uint8_t *data, size_t size, uint32_t *ret_width, uint32_t *ret_height);
