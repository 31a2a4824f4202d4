/*
 * Sessions that are built before anyone asks. A warm one has no record, so no client can name it,
 * and is not committed, so it ends with this manager. It leaves the pool once, and never returns.
 */
#pragma once

#include "manager/session.h"

#define POOLS_MAX 16
#define POOL_SIZE_MAX 256

/* Starts with `size` sessions such as session.create makes by default. */
void pool_init(size_t size);

/* Ends every warm session. The pools stay, and fill again when admission lets them. */
void pool_empty(void);

/* Ends every warm session, and makes no more. */
void pool_finish(void);

/*
 * Keeps `size` sessions warm for params, which are those of session.create, in place of any pool
 * that they fit. `given` is how they came, or NULL.
 */
int pool_set(const json_t *params, const json_t *given, size_t size, struct fault *fault);

/* The result of pool.list, which the caller owns. */
json_t *pool_describe(void);

/* A warm session that params fit, or NULL. The registry owns it. pool_claim_ended has to follow. */
struct session *pool_take(const json_t *params);
void pool_claim_ended(void);

/* Ends one warm session, unless one is ending already. admission_retry follows when it has gone. */
void pool_give_way(void);

/* Of all its sessions, also those that are starting or ending. */
size_t pool_count(void);
int64_t pool_cost_mb(void);

/* Of the one that is starting, if any. */
int64_t pool_warming_mb(void);
