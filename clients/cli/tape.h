/* The parsers of a recording's three files, as docs/recording.md describes them. They do no I/O. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/fault.h"
#include "common/recording.h"

#define TAPE_META_MAX MIB
#define TAPE_LINE_MAX MIB

/* A record's own 20 bytes, and its PNG as far as the height. */
#define TAPE_HEAD_SIZE 44

/* The start of the year 10000, in seconds since the epoch. No time is later. */
#define TAPE_TIME_MAX 253402300800.0

struct tape_patch {
	uint64_t size; /* Of the whole record. */
	double time;   /* In seconds since the epoch. */
	unsigned screen_width, screen_height;
	unsigned x, y, width, height;
};

/* Returns -EPROTONOSUPPORT for a version that is not known. The caller owns *ret. */
int tape_parse_meta(const void *data, size_t size, json_t **ret, struct fault *fault);

/* Returns the event on one line, which the caller owns, or NULL if that is no event. */
json_t *tape_parse_event(const void *line, size_t size);

/* Returns -EBADMSG unless head starts a patch that lies within a possible screen. */
int tape_parse_patch(const uint8_t head[TAPE_HEAD_SIZE], struct tape_patch *ret);
