/*
 * Reads what a VNC viewer sends, and lets through only whole, checked messages that ask to see the
 * screen. Keys, the pointer and the clipboard come out by another way, and never reach
 * libvncserver. Resizing ends here. It does no I/O.
 */
#pragma once

#include <stdbool.h>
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
	size_t rest; /* What is left of a message whose head has been read. */
	bool is_clipboard;
	bool is_extended;
};

struct rfb_input {
	enum {
		RFB_INPUT_NONE,
		RFB_INPUT_KEY,
		RFB_INPUT_POINTER,
		RFB_INPUT_CLIPBOARD,
		RFB_INPUT_ENCODINGS,
	} kind;

	uint32_t keysym;
	bool is_down;

	uint8_t buttons;
	uint16_t x;
	uint16_t y;

	/* A piece of a clipboard message's body. It points into the filter's input. */
	const uint8_t *bytes;
	size_t size;
	bool is_last;

	bool is_extended; /* That message is, or the encodings have, the extended clipboard. */
};

struct rfb_message {
	struct rfb_input input;
	size_t size;
	uint8_t bytes[RFB_FILTER_MESSAGE_MAX];
};

/*
 * Returns the bytes consumed, 0 if more are needed, or -EPROTO, after which the viewer is to be
 * closed. *ret is what to pass on for the bytes consumed, and may be empty.
 */
ssize_t rfb_filter_next(struct rfb_filter *filter, const uint8_t *data, size_t size,
			struct rfb_message *ret);
