#include "session/page/image.h"

#include <errno.h>
#include <string.h>

#include "common/frame.h"

#define PNG_START "\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
#define PNG_START_SIZE (sizeof(PNG_START) - 1)

/* A segment is 0xff, a marker and a length. A frame's goes on with a precision, height and width.
 */
#define JPEG_START 0xffd8
#define JPEG_BASELINE_FRAME 0xffc0
#define JPEG_PROGRESSIVE_FRAME 0xffc2
#define JPEG_FRAME_HEAD_SIZE 9

static uint32_t get_16(const uint8_t *bytes)
{
	return (uint32_t)bytes[0] << 8 | bytes[1];
}

int image_measure(const uint8_t *data, size_t size, uint32_t *ret_width, uint32_t *ret_height)
{
	if (size >= PNG_START_SIZE + 8 && memcmp(data, PNG_START, PNG_START_SIZE) == 0) {
		*ret_width = frame_get_length(data + PNG_START_SIZE);
		*ret_height = frame_get_length(data + PNG_START_SIZE + 4);
		return 0;
	}
	if (size < 2 || get_16(data) != JPEG_START)
		return -EBADMSG;

	for (size_t at = 2; at + JPEG_FRAME_HEAD_SIZE <= size; at += 2 + get_16(data + at + 2)) {
		uint32_t marker = get_16(data + at);

		if (marker >= JPEG_BASELINE_FRAME && marker <= JPEG_PROGRESSIVE_FRAME) {
			*ret_height = get_16(data + at + 5);
			*ret_width = get_16(data + at + 7);
			return 0;
		}
	}
	return -EBADMSG;
}
