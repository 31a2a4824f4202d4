/* One recording on disk, as far as it had been written when it was opened. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/fault.h"
#include "common/limits.h"

struct reel {
	char id[SESSION_ID_SIZE];
	json_t *meta;
	int events_fd; /* Either is -1 if there is no such file. */
	int frames_fd;

	/* How much of each file is whole lines and whole records. Nothing after that is read. */
	uint64_t events_size;
	uint64_t frames_size;

	uint64_t size;	     /* Of both files, in full. */
	double last_time;    /* Of anything in it, in seconds since the epoch. */
	json_t *stop_reason; /* Of the event `recording`, or NULL. */
	bool is_live;
	bool has_end;
};

#define REEL_EMPTY ((struct reel){ .events_fd = -1, .frames_fd = -1 })
#define AUTO_REEL __attribute__((cleanup(reel_finish)))

/* Opens the recording `id` in shelf_fd, and finds where it ends. reel is REEL_EMPTY. */
int reel_open(struct reel *reel, int shelf_fd, const char *id, struct fault *fault);
void reel_finish(struct reel *reel);

/* Whether a keeper is still writing it. This works for any version and any damage. */
bool reel_is_live(int shelf_fd, const char *id);

/* {id, kind, labels, started_at, duration_s, size, state, reason?}, which the caller owns. */
json_t *reel_describe(const struct reel *reel);

/* Calls `each` with every event in turn, until it returns an error. */
int reel_read_events(const struct reel *reel, int (*each)(json_t *event, void *context),
		     void *context);
