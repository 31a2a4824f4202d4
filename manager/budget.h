/*
 * What all clients together may hold: connections, and memory for messages and calls.
 *
 * The tickets of one session and one role share an account, which may grow only while it holds less
 * than what is still free. So one gets half at most, and however many are greedy, some is left.
 * The token may take all.
 */
#pragma once

#include "common/fault.h"
#include "manager/access.h"

#define BUDGET_CONNECTIONS_MAX 4096

/* So much of a call or an answer always fits for the token, which can then still clear up. */
#define BUDGET_SMALL_SIZE (64 * KIB)

enum budget_kind {
	BUDGET_CONNECTIONS,
	BUDGET_BYTES,
	BUDGET_KIND_COUNT,
};

/* An amount that one owner holds of an account. All zeroes holds nothing, and may be finished. */
struct charge {
	struct account *account;
	enum budget_kind kind;
	size_t amount;
};

void budget_init(size_t connections, size_t bytes);

/* Sets capacity if there is no room for one more connection with that credential. */
int budget_check_connection(const struct grant *grant, struct fault *fault);

size_t budget_held(enum budget_kind kind);

void charge_init(struct charge *charge, const struct grant *grant, enum budget_kind kind);
void charge_finish(struct charge *charge);

/* Changes the amount, unless it would grow past the account's room. */
bool charge_try(struct charge *charge, size_t amount);

/* The same whatever the room, for what exists already. */
void charge_set(struct charge *charge, size_t amount);

bool charge_is_overdrawn(const struct charge *charge);

/* Sets capacity, for memory that charge_try has refused. */
int budget_refuse_memory(struct fault *fault);
