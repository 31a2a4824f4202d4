#include "manager/masking.h"

#define MASK_BIT 0x80
#define MASK_SIZE 4
#define LENGTH_IN_2_BYTES 126
#define LENGTH_IN_8_BYTES 127

static void take_header_byte(struct masking *masking, uint8_t byte)
{
	const uint8_t *header = masking->header;

	masking->header[masking->header_size++] = byte;
	if (masking->header_size < 2)
		return;
	masking->has_failed = !(header[1] & MASK_BIT);

	uint64_t length = header[1] & (MASK_BIT - 1);
	size_t extra = length == LENGTH_IN_2_BYTES ? 2 : length == LENGTH_IN_8_BYTES ? 8 : 0;
	if (masking->header_size < 2 + extra + MASK_SIZE)
		return;

	masking->payload_left = extra > 0 ? 0 : length;
	for (size_t i = 0; i < extra; i++)
		masking->payload_left = masking->payload_left << 8 | header[2 + i];
	masking->header_size = 0;
}

static enum masking_stage stage_after(enum masking_stage stage, uint8_t byte)
{
	if (stage == MASKING_HEAD_DONE)
		return MASKING_PAST_HEAD;
	if (byte == '\n')
		return stage == MASKING_LINE ? MASKING_LINE_START : MASKING_HEAD_DONE;
	return byte == '\r' ? stage : MASKING_LINE;
}

bool masking_upgrade(struct masking *masking)
{
	if (masking->stage != MASKING_HEAD_DONE)
		return false;
	masking->stage = MASKING_FRAMES;
	return true;
}

bool masking_check(struct masking *masking, const uint8_t *data, size_t size)
{
	for (size_t at = 0; at < size && masking->stage < MASKING_PAST_HEAD; at++)
		masking->stage = stage_after(masking->stage, data[at]);
	if (masking->stage != MASKING_FRAMES)
		return true;

	for (size_t at = 0; at < size && !masking->has_failed;) {
		size_t skipped = masking->payload_left < size - at ? (size_t)masking->payload_left
								   : size - at;

		masking->payload_left -= skipped;
		at += skipped;
		if (at < size)
			take_header_byte(masking, data[at++]);
	}
	return !masking->has_failed;
}
