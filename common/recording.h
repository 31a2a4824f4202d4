/* The files of a recording. docs/recording.md describes them. */
#pragma once

#include <stdint.h>

#include "common/limits.h"

#define RECORDING_VERSION 1

/* A recording is the directory RECORDINGS_DIR/SESSION_ID in the data directory. */
#define RECORDINGS_DIR "recordings"
#define RECORDING_META_FILE "meta.json"
#define RECORDING_EVENTS_FILE "events" /* Under an exclusive flock while it is written. */
#define RECORDING_FRAMES_FILE "frames"

/* How a record of the frames file starts. All of it is big-endian, and a PNG follows. */
struct recording_head {
	uint32_t length; /* Of the rest of the record. */
	uint64_t time_ms;
	uint16_t screen_width;
	uint16_t screen_height;
	uint16_t x;
	uint16_t y;
} __attribute__((packed));

/* The largest screen, if it does not compress at all, is within this. */
#define RECORDING_LENGTH_MAX (32 * MIB)
