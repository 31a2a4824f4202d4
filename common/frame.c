#include "common/frame.h"

#include <endian.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/limits.h"

uint32_t frame_get_length(const uint8_t *bytes)
{
	uint32_t length;

	memcpy(&length, bytes, sizeof(length));
	return be32toh(length);
}

void frame_put_length(uint8_t *bytes, size_t length)
{
	uint32_t big_endian = htobe32((uint32_t)length);

	memcpy(bytes, &big_endian, sizeof(big_endian));
}

int frame_split(const uint8_t *data, size_t size, struct frame *ret)
{
	if (size < FRAME_LENGTH_SIZE)
		return -EBADMSG;

	size_t json_size = frame_get_length(data);
	if (json_size > size - FRAME_LENGTH_SIZE)
		return -EBADMSG;

	*ret = (struct frame){
		.json = data + FRAME_LENGTH_SIZE,
		.json_size = json_size,
		.tail = data + FRAME_LENGTH_SIZE + json_size,
		.tail_size = size - FRAME_LENGTH_SIZE - json_size,
	};
	return 0;
}

/* jansson spends some 200 bytes on a value, so 64 MiB of "{}," would cost it gigabytes. */
static int check_shape(const uint8_t *json, size_t size, struct fault *fault)
{
	size_t values = 0;
	int depth = 0;
	bool in_string = false;

	for (size_t i = 0; i < size; i++) {
		uint8_t c = json[i];

		if (c == '"')
			in_string = !in_string;
		else if (in_string)
			i += c == '\\';
		else if ((c == '{' || c == '[') && ++depth > JSON_DEPTH_MAX)
			return fault_set(fault, FAULT_TOO_LARGE,
					 "The JSON is nested more than %d levels deep.",
					 JSON_DEPTH_MAX);
		else if (c == '}' || c == ']')
			depth -= depth > 0;

		if (!in_string && (c == ',' || c == '{' || c == '[') && ++values > JSON_VALUES_MAX)
			return fault_set(fault, FAULT_TOO_LARGE,
					 "The JSON has more than %d values.", JSON_VALUES_MAX);
	}
	return 0;
}

int frame_parse_json(const uint8_t *json, size_t size, json_t **ret, struct fault *fault)
{
	json_error_t error;

	int r = check_shape(json, size, fault);
	if (r < 0)
		return r;

	json_t *value = json_loadb(size > 0 ? (const char *)json : "", size,
				   JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
	if (!value) {
		/* jansson ends with a quotation, which may be part of a secret. */
		char *quotation = strstr(error.text, " near '");

		if (quotation)
			*quotation = '\0';
		return fault_set(fault, FAULT_INVALID_REQUEST,
				 "The message is not valid JSON: %s, at byte %d.", error.text,
				 error.position);
	}
	*ret = value;
	return 0;
}

static int on_json_text(const char *text, size_t size, void *out)
{
	return buffer_append(out, text, size);
}

static bool needs_all_digits(const json_t *json)
{
	const char *name;
	json_t *member;
	size_t i;

	if (json_is_real(json)) {
		char text[32];

		snprintf(text, sizeof(text), "%.15g", json_real_value(json));
		return islessgreater(strtod(text, NULL), json_real_value(json));
	}
	json_array_foreach(json, i, member)
		if (needs_all_digits(member))
			return true;
	json_object_foreach((json_t *)json, name, member)
		if (needs_all_digits(member))
			return true;
	return false;
}

size_t frame_json_precision(const json_t *json)
{
	return needs_all_digits(json) ? JSON_REAL_PRECISION(17) : JSON_REAL_PRECISION(15);
}

int frame_append_json(struct buffer *out, const json_t *json)
{
	size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | frame_json_precision(json);

	return json_dump_callback(json, on_json_text, out, flags) < 0 ? -ENOMEM : 0;
}

int frame_append_head(struct buffer *out, const json_t *json)
{
	static const uint8_t unknown_length[FRAME_LENGTH_SIZE];
	size_t start = out->size;

	if (buffer_append(out, unknown_length, sizeof(unknown_length)) < 0 ||
	    frame_append_json(out, json) < 0)
		return -ENOMEM;
	frame_put_length(out->data + start, out->size - start - FRAME_LENGTH_SIZE);
	return 0;
}
