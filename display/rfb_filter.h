/*
 * Reads what a VNC viewer sends, and lets through only whole, checked messages that ask to see the
 * screen. Keys, the pointer, the clipboard and resizing end here. It does no I/O.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define RFB_FILTER_VERSION "RFB 003.008\n"
#define RFB_FILTER_VERSION_SIZE (sizeof(RFB_FILTER_VERSION) - 1)

#define RFB_FILTER_ENCODINGS_MAX 256
#define RFB_FILTER_CLIPBOARD_MAX ((size_t)1024 * 1024)

/* The most that the filter needs to see at once, and the most that it lets through. */
#define RFB_FILTER_MESSAGE_MAX (4 + 4 * RFB_FILTER_ENCODINGS_MAX)

enum rfb_filter_stage {
	RFB_FILTER_AT_VERSION,
	RFB_FILTER_AT_SECURITY,
	RFB_FILTER_AT_INIT,
	RFB_FILTER_AT_MESSAGES,
};

/* Starts as all zeroes. Its owner keeps width and height equal to the screen's. */
struct rfb_filter {
	int width;
	int height;
	enum rfb_filter_stage stage;
	size_t skip; /* What is left of a message that is being dropped. */
};

struct rfb_message {
	size_t size;
	uint8_t bytes[RFB_FILTER_MESSAGE_MAX];
};

/*
 * Returns the bytes consumed, 0 if more are needed, or -EPROTO, after which the viewer is to be
 * closed. *ret is what to pass on for the bytes consumed, and may be empty.
 */
ssize_t rfb_filter_next(struct rfb_filter *filter, const uint8_t *data, size_t size,
			struct rfb_message *ret);
