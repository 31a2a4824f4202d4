#include "manager/pool.h"

#include <string.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/admission.h"
#include "manager/base.h"
#include "manager/build.h"
#include "manager/likeness.h"
#include "manager/method.h"
#include "manager/metrics.h"
#include "manager/registry.h"

/* A refill waits for the claim that it makes up for, and then for that caller's first calls. */
#define CLAIM_WAIT_MS 2000
#define AFTER_CLAIM_MS 200

/* Nothing tells us when memory comes free. */
#define ROOM_POLL_MS 500

#define BACKOFF_MIN_MS UINT64_C(250)
#define BACKOFF_MAX_MS UINT64_C(60000)
#define BACKOFF_DOUBLINGS_MAX 16

/* A place with no `like` is free. */
struct pool {
	json_t *like, *given;
	size_t size;
	bool is_default; /* That of --pool, which nobody may have asked for. */

	unsigned int failures;
	uint64_t retry_ms;
	json_t *reason; /* Why it is short, or NULL. */
};

struct member {
	TAILQ_ENTRY(member) link;
	struct pool *pool; /* NULL once it is on its way out. */
	struct session *session;
	json_t *like, *given;
	struct build build;
};

static struct {
	struct pool pools[POOLS_MAX];
	TAILQ_HEAD(member_list, member) members; /* Oldest first. */
	struct member *warming;

	struct timer *timer; /* NULL once finished. */
	uint64_t held_until_ms;
} all = { .members = TAILQ_HEAD_INITIALIZER(all.members) };

static void refill_in(uint64_t delay_ms)
{
	if (all.timer)
		timer_start(all.timer, delay_ms);
}

static void hold_refill(uint64_t delay_ms)
{
	all.held_until_ms = loop_now_ms() + delay_ms;
	refill_in(delay_ms);
}

static void set_reason(struct pool *pool, const struct fault *fault)
{
	json_decref(pool->reason);
	pool->reason = fault ? text_to_json(fault->message, strlen(fault->message)) : NULL;
}

static void back_off(struct pool *pool, const struct fault *fault)
{
	uint64_t now_ms = loop_now_ms();

	/* Not at a success: one that always dies just after it is ready has to slow down too. */
	if (now_ms > pool->retry_ms + BACKOFF_MAX_MS && !pool->reason)
		pool->failures = 0;

	uint64_t delay_ms = pool->failures < BACKOFF_DOUBLINGS_MAX
				    ? BACKOFF_MIN_MS << pool->failures
				    : BACKOFF_MAX_MS;
	pool->retry_ms = now_ms + MIN(delay_ms, BACKOFF_MAX_MS);
	set_reason(pool, fault);
	metrics_add(METRIC_POOL_FAILURES, NULL, 1);

	/* What a script prints may be private, so pool.list alone has the reason. */
	if (pool->failures++ == 0)
		log_warning("A warm session has failed; `deskbox pool` says why.");
}

static size_t count_members(const struct pool *pool)
{
	const struct member *member;
	size_t count = 0;

	TAILQ_FOREACH(member, &all.members, link)
		count += member->pool == pool;
	return count;
}

static struct member *find_member(const struct session *session)
{
	struct member *member;

	TAILQ_FOREACH(member, &all.members, link)
		if (member->session == session)
			return member;
	return NULL;
}

static void member_free(struct member *member)
{
	TAILQ_REMOVE(&all.members, member, link);
	session_release(member->session);
	json_decref(member->like);
	json_decref(member->given);
	free(member);
	admission_retry();
	refill_in(0);
}

static void dismiss(struct member *member)
{
	member->pool = NULL;
	session_end(member->session, "destroyed");
}

static void trim(const struct pool *pool)
{
	size_t count = count_members(pool);
	struct member *member;

	TAILQ_FOREACH_REVERSE(member, &all.members, member_list, link)
		if (member->pool == pool && count-- > pool->size)
			dismiss(member);
}

static void spoil(struct member *member)
{
	static const struct fault died = {
		FAULT_INTERNAL, "A warm session, or one of its programs, ended by itself."
	};

	if (member->pool)
		back_off(member->pool, &died);
	dismiss(member);
}

static void on_session_ended(void *session)
{
	struct member *member = find_member(session);

	if (!member)
		return;
	spoil(member);
	member_free(member);
}

/* Whatever happened in there, its caller would not get a fresh session. */
static void on_trouble(struct peer_answer *answer, void *session)
{
	struct member *member = find_member(session);

	(void)answer;
	if (member)
		spoil(member);
}

/* It takes no event: one after the claim is the caller's, and waits for the collector. */
static void watch_for_trouble(struct member *member, enum worker worker)
{
	const struct peer_request request = {
		.method = "events.take",
		.params = json_pack("{si}", "max", 0),
		.on_answer = on_trouble,
		.context = member->session,
	};
	struct fault fault;

	if (session_ask(member->session, worker, &request, &fault) < 0)
		spoil(member);
}

/* No failure, so the pool does not wait. A claim checks too, and so never gets such a one. */
static void on_outdated(struct peer_answer *answer, void *session)
{
	struct member *member = find_member(session);

	if (member && !answer->fault)
		dismiss(member);
}

static void watch_store(struct member *member)
{
	const struct peer_request request = {
		.method = "keeper.outdated",
		.on_answer = on_outdated,
		.context = member->session,
	};
	struct fault fault;

	if (session_ask(member->session, WORKER_KEEPER, &request, &fault) < 0)
		spoil(member);
}

static void pool_clear(struct pool *pool)
{
	json_decref(pool->like);
	json_decref(pool->given);
	json_decref(pool->reason);
	*pool = (struct pool){ 0 };
}

/* A default image that has no desktop will not gain one by waiting. */
static void on_not_warmed(struct pool *pool, const struct fault *fault)
{
	if (!pool->is_default || !field_exists(pool->like, "image") ||
	    fault->kind != FAULT_UNSUPPORTED) {
		back_off(pool, fault);
		return;
	}
	log_line("Cannot keep sessions warm: %s", fault->message);
	pool_clear(pool);
	trim(pool);
}

static void on_warmed(void *context, json_t *result)
{
	struct member *member = context;

	all.warming = NULL;
	if (member->pool && result)
		set_reason(member->pool, NULL);
	else if (member->pool)
		on_not_warmed(member->pool, &member->build.fault);
	if (!result) {
		member_free(member);
		return;
	}
	if (!text_equal(field_text(member->like, "kind"), "shell")) {
		watch_for_trouble(member, WORKER_GUEST);
		watch_for_trouble(member, WORKER_PAGE);
	}
	if (field_exists(member->like, "image") || field_exists(member->like, "snapshot"))
		watch_store(member);
	session_await_end(member->session, on_session_ended, member->session);
	refill_in(0);
}

static void warm(struct pool *pool, struct session *session)
{
	struct member *member = must_alloc(sizeof(*member));

	member->pool = pool;
	member->session = session_hold(session);
	member->like = json_incref(pool->like);
	member->given = json_incref(pool->given);
	member->build = (struct build){
		.plan = BUILD_WARM,
		.session = session,
		.params = member->like,
		.given = member->given,
		.on_done = on_warmed,
		.context = member,
	};
	TAILQ_INSERT_TAIL(&all.members, member, link);
	all.warming = member;
	build_start(&member->build);
}

/* Returns whether it has started one. */
static bool try_to_warm(struct pool *pool)
{
	struct session *session;
	struct fault fault;

	if (admission_check_spare(pool->like, &fault) < 0) {
		set_reason(pool, &fault);
		return false;
	}
	if (registry_launch(&session, &fault) < 0) {
		back_off(pool, &fault);
		return false;
	}
	warm(pool, session);
	return true;
}

/* The pools take turns. */
static void refill(void *context)
{
	static size_t turn;
	uint64_t now_ms = loop_now_ms();
	uint64_t soonest_ms = UINT64_MAX;

	(void)context;
	for (size_t i = 0; i < POOLS_MAX && !all.warming; i++) {
		struct pool *pool = &all.pools[turn++ % POOLS_MAX];
		uint64_t due_ms = MAX(pool->retry_ms, all.held_until_ms);

		if (count_members(pool) >= pool->size)
			continue;
		if (due_ms <= now_ms && try_to_warm(pool))
			return;

		uint64_t wait_ms = due_ms > now_ms ? due_ms - now_ms : ROOM_POLL_MS;
		soonest_ms = MIN(soonest_ms, wait_ms);
	}
	if (soonest_ms < UINT64_MAX)
		refill_in(soonest_ms);
}

/* The pool that params fit, or else a free place, or else NULL. */
static struct pool *find_place(const json_t *params)
{
	struct pool *vacant = NULL;

	for (struct pool *pool = all.pools; pool < all.pools + POOLS_MAX; pool++) {
		if (pool->like && likeness_fits(pool->like, params))
			return pool;
		if (!pool->like && !vacant)
			vacant = pool;
	}
	return vacant;
}

int pool_set(const json_t *params, const json_t *given, size_t size, struct fault *fault)
{
	AUTO_JSON json_t *like = likeness_new(params);
	struct pool *pool = find_place(like);

	if (!pool && size > 0)
		return fault_set(fault, FAULT_CAPACITY,
				 "There are %d pools already; set the size of one to 0.",
				 POOLS_MAX);
	if (!pool)
		return 0;

	pool_clear(pool);
	if (size > 0)
		*pool = (struct pool){ take_ptr(&like), likeness_new(given), .size = size };
	trim(pool);
	refill_in(0);
	return 0;
}

static json_t *describe(const struct pool *pool)
{
	json_int_t warming = all.warming && all.warming->pool == pool;
	json_int_t ready = (json_int_t)count_members(pool) - warming;
	double wait_s = ((double)pool->retry_ms - (double)loop_now_ms()) / 1000;

	return json_pack("{sO sI sI sI si sO? so}", "like", pool->like, "size",
			 (json_int_t)pool->size, "ready", ready, "warming", warming, "failures",
			 pool->reason ? (int)pool->failures : 0, "error", pool->reason, "retry_at",
			 wait_s > 0 ? json_real(loop_wall_time() + wait_s) : json_null());
}

json_t *pool_describe(void)
{
	json_t *pools = json_array();

	for (size_t i = 0; i < POOLS_MAX; i++)
		if (all.pools[i].like)
			json_array_append_new(pools, describe(&all.pools[i]));
	return json_pack("{so}", "pools", pools);
}

struct session *pool_take(const json_t *params)
{
	struct member *member;

	TAILQ_FOREACH(member, &all.members, link) {
		struct session *session = member->session;

		if (!member->pool || member == all.warming || session->state != SESSION_STARTING ||
		    !likeness_fits(member->like, params))
			continue;
		member_free(member);
		hold_refill(CLAIM_WAIT_MS);
		return session;
	}
	return NULL;
}

void pool_claim_ended(void)
{
	hold_refill(AFTER_CLAIM_MS);
}

void pool_give_way(void)
{
	if (count_members(NULL) == 0 && !TAILQ_EMPTY(&all.members))
		dismiss(TAILQ_LAST(&all.members, member_list));
}

size_t pool_count(void)
{
	const struct member *member;
	size_t count = 0;

	TAILQ_FOREACH(member, &all.members, link)
		count += member->session->state != SESSION_ENDED;
	return count;
}

int64_t pool_cost_mb(void)
{
	const struct member *member;
	int64_t mb = 0;

	TAILQ_FOREACH(member, &all.members, link)
		mb += admission_cost_mb(member->like);
	return mb;
}

int64_t pool_warming_mb(void)
{
	return all.warming ? admission_cost_mb(all.warming->like) : 0;
}

void pool_init(size_t size)
{
	AUTO_JSON json_t *nothing = json_object();
	AUTO_JSON json_t *defaults = NULL;
	struct fault fault;

	all.timer = timer_new(refill, NULL);
	if (size == 0)
		return;
	if (param_check(method_create_params, nothing, &defaults, &fault) < 0 ||
	    base_choose(defaults, &fault) < 0 || pool_set(defaults, NULL, size, &fault) < 0)
		log_line("Cannot keep sessions warm: %s", fault.message);
	else
		all.pools[0].is_default = true;
}

void pool_empty(void)
{
	struct member *member;

	TAILQ_FOREACH(member, &all.members, link)
		dismiss(member);
}

void pool_finish(void)
{
	timer_free(take_ptr(&all.timer));
	for (size_t i = 0; i < POOLS_MAX; i++) {
		pool_clear(&all.pools[i]);
		trim(&all.pools[i]);
	}
}
