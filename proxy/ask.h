/*
 * The questions that wait for a person: one for each host and port, however many connections it
 * holds. A question is settled by a policy that decides it, or by its time running out. It stays
 * open when its connections leave, since the program that gave up will most often try again.
 */
#pragma once

#include <sys/queue.h>

#include "proxy/notice.h"
#include "proxy/policy.h"

#define ASK_QUESTIONS_MAX 32

/* Well below the limit on connections, so that those held cannot shut out the allowed. */
#define ASK_HELD_MAX 512

/* All zeroes has none. */
struct questions {
	LIST_HEAD(, question) open; /* Newest first. */
	size_t count;
	size_t held_count;
};

/* The waiter has been released. refusal is a reason, or NULL if the policy now has a verdict. */
typedef void ask_fn(const char *refusal, void *context);

struct ask_waiter {
	ask_fn *on_settled;
	void *context;

	struct question *question; /* NULL unless it is held. */
	LIST_ENTRY(ask_waiter) link;
};

/*
 * Holds waiter until the question is settled, and raises the event if the question is new. At
 * either limit, returns -ENOSPC and the reason.
 */
int ask_hold(struct questions *questions, const struct notices *notices, const struct host *host,
	     uint16_t port, unsigned int timeout_s, struct ask_waiter *waiter,
	     char ret_reason[REASON_SIZE]);

/* No call follows. Accepts a waiter that is not held. */
void ask_release(struct ask_waiter *waiter);

/* Settles each question on which policy has a verdict. */
void ask_review(struct questions *questions, const struct policy *policy);

/* The port of an open question about host, or 0 if there is none. A port of 0 matches any. */
uint16_t ask_find(const struct questions *questions, const struct host *host, uint16_t port);

/* An array, oldest first, which the caller owns. */
json_t *ask_to_json(const struct questions *questions);
