/* One line on standard error that tells how far a copy is. Without a terminal there is none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct progress {
	bool is_shown;
	uint64_t started_ms, drawn_ms;
	uint64_t files, bytes;
	uint64_t file_done, file_size; /* Of the file under way. */
	unsigned int percent;	       /* Of the whole, or 0 if that is not known. */
};

void progress_init(struct progress *progress);

/* size more bytes of a file of file_size have moved. */
void progress_add(struct progress *progress, size_t size, uint64_t file_size);
void progress_end_file(struct progress *progress);
void progress_set_percent(struct progress *progress, unsigned int percent);

/* Makes way for a message. */
void progress_erase(const struct progress *progress);

/* Leaves the totals on the screen. */
void progress_finish(struct progress *progress);
