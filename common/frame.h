/* The binary frame: a 4-byte big-endian length, that many bytes of JSON, then a raw tail. */
#pragma once

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"
#include "common/fault.h"

#define FRAME_LENGTH_SIZE ((size_t)4)

/* Borrows from the bytes that it was split from. */
struct frame {
	const uint8_t *json;
	size_t json_size;
	const uint8_t *tail;
	size_t tail_size;
};

uint32_t frame_get_length(const uint8_t *bytes);
void frame_put_length(uint8_t *bytes, size_t length);

/* Returns -EBADMSG if data is shorter than its length says. */
int frame_split(const uint8_t *data, size_t size, struct frame *ret);

/* Parses a JSON object or array, no deeper than JSON_DEPTH_MAX. The caller owns *ret. */
int frame_parse_json(const uint8_t *json, size_t size, json_t **ret, struct fault *fault);

/* The flag for json_dump: 15 digits, which keep 0.1 short, unless that would change a number. */
size_t frame_json_precision(const json_t *json);

/* Appends json as compact text. */
int frame_append_json(struct buffer *out, const json_t *json);

/* Appends all of a frame but its tail. */
int frame_append_head(struct buffer *out, const json_t *json);
