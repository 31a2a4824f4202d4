/* What a step of a build writes, on its way to standard error: escaped, and with no URL's password.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A longer line is taken as several. */
#define TRANSCRIPT_LINE_MAX 4096
#define TRANSCRIPT_KEPT_LINES 20

struct transcript {
	/*
	 * Only mmdebstrap's stages are shown, and on a terminal one line that changes. The last
	 * lines are kept for transcript_recall.
	 */
	bool is_brief;

	char *first_error; /* What apt, dpkg or mmdebstrap complained of first, or NULL. */

	char line[TRANSCRIPT_LINE_MAX];
	size_t size;
	char *kept[TRANSCRIPT_KEPT_LINES];
	size_t count;
};

#define AUTO_TRANSCRIPT __attribute__((cleanup(transcript_finish)))

void transcript_feed(struct transcript *transcript, const char *data, size_t size);

/* No more will come. */
void transcript_end(struct transcript *transcript);

/* Shows the last lines, if they have not been shown. */
void transcript_recall(const struct transcript *transcript);

void transcript_finish(struct transcript *transcript);
