#include "clients/cli/tape.h"

#include <endian.h>
#include <string.h>

#include "common/field.h"
#include "common/own.h"

/* The signature, and the length and name of the chunk that every PNG begins with. */
#define PNG_START "\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
#define PNG_START_SIZE (sizeof(PNG_START) - 1)

static bool is_time(const json_t *value)
{
	double time = json_number_value(value);

	return json_is_number(value) && time >= 0 && time < TAPE_TIME_MAX;
}

int tape_parse_meta(const void *data, size_t size, json_t **ret, struct fault *fault)
{
	AUTO_JSON json_t *meta = json_loadb(data, size, JSON_ALLOW_NUL, NULL);
	const json_t *version = json_object_get(meta, "version");

	if (json_is_integer(version) && json_integer_value(version) != RECORDING_VERSION) {
		fault_format(fault, FAULT_UNSUPPORTED,
			     "its format is version %lld, and this deskbox reads version %d; use "
			     "the release that made it, or a later one",
			     json_integer_value(version), RECORDING_VERSION);
		return -EPROTONOSUPPORT;
	}
	if (!json_is_integer(version) || !field_text(meta, "kind") ||
	    !is_time(json_object_get(meta, "started_at")))
		return fault_set(fault, FAULT_INVALID_PARAMS, "its meta.json is damaged");
	*ret = take_ptr(&meta);
	return 0;
}

json_t *tape_parse_event(const void *line, size_t size)
{
	AUTO_JSON json_t *event = json_loadb(line, size, JSON_ALLOW_NUL, NULL);

	if (!field_text(event, "type") || !is_time(json_object_get(event, "time")))
		return NULL;
	return take_ptr(&event);
}

static unsigned read_side(const uint8_t *bytes)
{
	uint32_t side;

	memcpy(&side, bytes, sizeof(side));
	return be32toh(side);
}

static bool lies_within(unsigned start, unsigned length, unsigned side, unsigned side_max)
{
	return side <= side_max && start < side && length > 0 && length <= side - start;
}

int tape_parse_patch(const uint8_t head[TAPE_HEAD_SIZE], struct tape_patch *ret)
{
	struct recording_head raw;
	const uint8_t *png = head + sizeof(raw);

	memcpy(&raw, head, sizeof(raw));
	struct tape_patch patch = {
		.size = sizeof(raw.length) + (uint64_t)be32toh(raw.length),
		.time = (double)be64toh(raw.time_ms) / 1000,
		.screen_width = be16toh(raw.screen_width),
		.screen_height = be16toh(raw.screen_height),
		.x = be16toh(raw.x),
		.y = be16toh(raw.y),
		.width = read_side(png + PNG_START_SIZE),
		.height = read_side(png + PNG_START_SIZE + sizeof(uint32_t)),
	};

	if (memcmp(png, PNG_START, PNG_START_SIZE) != 0 ||
	    be32toh(raw.length) > RECORDING_LENGTH_MAX || patch.size < TAPE_HEAD_SIZE ||
	    patch.time >= TAPE_TIME_MAX ||
	    !lies_within(patch.x, patch.width, patch.screen_width, SCREEN_WIDTH_MAX) ||
	    !lies_within(patch.y, patch.height, patch.screen_height, SCREEN_HEIGHT_MAX))
		return -EBADMSG;
	*ret = patch;
	return 0;
}
