/* Cuts a stream into messages that each end with a NUL, as on Chromium's debugging pipe. No I/O. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

/* Of a message past the limit, only this much is kept. */
#define SPLIT_HEAD_SIZE 64

/* text has a NUL after it, and may be changed. Unless is_whole, it is only the message's head. */
typedef void split_fn(char *text, size_t size, bool is_whole, void *context);

/* Its owner sets the first three, and finishes `partial`. */
struct split {
	size_t message_max;
	split_fn *on_message;
	void *context;

	struct buffer partial;
	bool is_cut;
};

/* A message for which there is no memory counts as past the limit. */
void split_feed(struct split *split, const uint8_t *data, size_t size);
