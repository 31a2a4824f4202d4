/* What an import has left out or changed, so that it can be told once, at the end. */
#pragma once

#include <stddef.h>

enum omission {
	OMITTED_DEVICE,
	OMITTED_OVERLAY_ATTRIBUTE,
	OMITTED_CAPABILITY,
	OMITTED_ATTRIBUTE,
	OMITTED_OWNER,
	OMISSION_COUNT,
};

/* All zeroes is none. */
struct omissions {
	struct {
		size_t count;
		char first[200];
	} kinds[OMISSION_COUNT];
};

void omissions_add(struct omissions *omissions, enum omission kind, const char *path);

/* One warning for each kind. */
void omissions_log(const struct omissions *omissions);
