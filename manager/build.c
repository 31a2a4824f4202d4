#include "manager/build.h"

#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/recordings.h"
#include "manager/registry.h"
#include "manager/secrets.h"
#include "manager/setup.h"

/* Generous, since many browsers may be starting on few CPUs. */
#define STEP_TIMEOUT_MS 120000
#define PAGE_TIMEOUT_MS 60000

/* A warm session that takes longer over a change of settings is stuck. */
#define CLAIM_TIMEOUT_MS 10000

static const struct fault caller_left = { FAULT_INTERNAL, "The caller hung up." };

static bool has_screen(const struct build *build)
{
	return !text_equal(field_text(build->params, "kind"), "shell");
}

/* A new object with those of the named parameters that are set. names ends with NULL. */
static json_t *pick(const struct build *build, const char *const *names)
{
	json_t *picked = json_object();

	for (; *names; names++)
		if (field_exists(build->params, *names))
			json_object_set(picked, *names, json_object_get(build->params, *names));
	return picked;
}

#define PICK(build, ...) pick(build, (const char *const[]){ __VA_ARGS__, NULL })

static json_t *make_record(const struct build *build)
{
	json_t *record = has_screen(build) ? PICK(build, "kind", "labels", "width", "height")
					   : PICK(build, "kind", "labels");
	char key[2 * ACCESS_KEY_BYTES + 1];

	access_random_hex(ACCESS_KEY_BYTES, key);
	json_object_set_new(record, "warm", json_boolean(build->plan == BUILD_CLAIM));
	json_object_set_new(record, "key", json_string(key));
	json_object_set_new(record, "secrets", secrets_placeholders(build->params));
	return record;
}

static json_t *keeper_params(const struct build *build)
{
	static const char *const limits[] = { "memory_mb", "disk_mb", "cpus", "pids" };
	json_t *params = PICK(build, "kind", "image", "snapshot", "shares", "ttl_s", "idle_s",
			      "memory_mb", "disk_mb", "cpus", "pids", "gpu");
	json_t *required = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (json_is_number(json_object_get(build->given, limits[i])))
			json_array_append_new(required, json_string(limits[i]));
	if (!field_exists(params, "disk_mb"))
		json_object_set_new(params, "disk_mb",
				    json_integer(field_integer(params, "memory_mb") / 2));

	json_object_set_new(params, "required", required);
	if (build->plan == BUILD_WARM)
		json_object_set_new(params, "background", json_true());
	else
		json_object_set_new(params, "record", make_record(build));
	return params;
}

static json_t *proxy_params(const struct build *build)
{
	if (build->plan == BUILD_WARM)
		return json_pack("{s[] s[]}", "allow", "deny");

	json_t *params = PICK(build, "allow", "deny", "secrets");
	const char *upstream =
		field_text(build->params, "upstream_proxy") ?: registry_config()->upstream_proxy;
	if (upstream)
		json_object_set_new(params, "upstream_proxy", json_string(upstream));
	json_object_set(params, "map_hosts", registry_config()->map_hosts);
	json_object_set(params, "allow_private", registry_config()->allow_private);
	json_object_set(params, "upstream_ca", registry_config()->upstream_ca);
	return params;
}

static bool has_setup(const struct build *build)
{
	return field_exists(build->params, "setup");
}

/* The script may write the browser's policies or its profile, which it reads as it starts. */
static bool holds_browser(const struct build *build)
{
	return has_screen(build) && has_setup(build);
}

static json_t *guest_params(const struct build *build)
{
	json_t *params = PICK(build, "kind", "width", "height", "pids", "locale", "timezone");
	json_t *env = secrets_placeholders(build->params);
	json_t *roots = json_copy(registry_config()->upstream_ca);

	json_object_update(env, json_object_get(build->params, "env"));
	json_array_append(roots, build->certificate);
	json_object_set_new(params, "env", env);
	json_object_set_new(params, "roots", roots);
	json_object_set(params, "base", build->base ?: json_null());
	json_object_set_new(params, "hold_browser", json_boolean(holds_browser(build)));
	return params;
}

static json_t *page_params(const struct build *build)
{
	return json_pack("{ss si}", "url", field_text(build->params, "url") ?: "about:blank",
			 "timeout_ms", PAGE_TIMEOUT_MS);
}

/* A warm session shows the blank page already. */
static bool needs_page(const struct build *build)
{
	return build->plan == BUILD_CLAIM ? field_exists(build->params, "url") : has_screen(build);
}

/* Nobody can answer before the session is visible, so until then an unknown host is denied. */
static json_t *ask_params(const struct build *build)
{
	return PICK(build, "ask");
}

static bool has_ask(const struct build *build)
{
	return field_is_true(build->params, "ask");
}

static bool has_record(const struct build *build)
{
	return field_is_true(build->params, "record");
}

#define BUILD_NEW (BUILD_COLD | BUILD_WARM)
#define BUILD_FOR_CALLER (BUILD_COLD | BUILD_CLAIM)
#define BUILD_ANY (BUILD_COLD | BUILD_WARM | BUILD_CLAIM)

/* A step is a call of a worker's method, or else has a function to run. */
static const struct step {
	unsigned int plans;
	enum worker worker;
	const char *method;
	json_t *(*params)(const struct build *build);
	bool (*is_needed)(const struct build *build);
	void (*run)(struct session *session, const json_t *params,
		    void (*on_done)(void *, const struct fault *), void *context);
} steps[] = {
	{ BUILD_NEW, WORKER_KEEPER, "keeper.start", keeper_params, NULL, NULL },
	{ BUILD_CLAIM, WORKER_KEEPER, "keeper.claim", keeper_params, NULL, NULL },
	{ BUILD_ANY, WORKER_PROXY, "proxy.start", proxy_params, NULL, NULL },
	{ BUILD_NEW, WORKER_GUEST, "guest.start", guest_params, NULL, NULL },
	{ BUILD_CLAIM, WORKER_GUEST, "guest.claim", guest_params, NULL, NULL },
	{ BUILD_ANY, WORKER_DISPLAY, "display.ready", NULL, has_screen, NULL },
	{ BUILD_CLAIM, WORKER_PAGE, "cdp.version", NULL, has_screen, NULL },
	{ BUILD_NEW, WORKER_GUEST, NULL, NULL, has_setup, setup_run },
	{ BUILD_NEW, WORKER_GUEST, "guest.browse", NULL, holds_browser, NULL },
	{ BUILD_ANY, WORKER_PAGE, "page.open", page_params, needs_page, NULL },
	{ BUILD_FOR_CALLER, WORKER_PROXY, "egress.set", ask_params, has_ask, NULL },
	{ BUILD_FOR_CALLER, WORKER_KEEPER, NULL, NULL, has_record, recordings_start },
	{ BUILD_FOR_CALLER, WORKER_KEEPER, "keeper.commit", NULL, NULL, NULL },
};

static bool is_at(const struct build *build, const char *method)
{
	return text_equal(steps[build->step].method, method);
}

static void finish(struct build *build, json_t *result)
{
	json_decref(take_ptr(&build->certificate));
	json_decref(take_ptr(&build->base));
	build->on_done(build->context, result);
}

static void on_removed(void *build)
{
	finish(build, NULL);
}

static void on_ended(void *context)
{
	struct build *build = context;

	if (has_record(build))
		recordings_discard(build->session, on_removed, build);
	else
		on_removed(build);
}

/* The caller gets fault, and the log gets logged. */
static void give_up(struct build *build, const struct fault *fault, const char *logged)
{
	struct session *session = build->session;

	/* A shutdown takes the workers away, and that is not their failure. */
	build->fault = *fault;
	if (text_equal(session->end_reason, "shutdown"))
		(void)session_check_alive(session, &build->fault);
	build->would_recur = fault->kind == FAULT_INVALID_PARAMS ||
			     (fault->kind == FAULT_TIMEOUT && is_at(build, "page.open"));

	/* The caller's own mistakes are not logged, and what a script prints may be private. */
	if (build->plan != BUILD_WARM && fault->kind != FAULT_INVALID_PARAMS &&
	    fault->kind != FAULT_NOT_FOUND && fault->kind != FAULT_SETUP_FAILED)
		log_session(LOG_LEVEL_ERROR, session->id, "not %s: %s",
			    build->plan == BUILD_CLAIM ? "claimed" : "created", logged);
	session_end(session, "failed");
	session_await_end(session, on_ended, build);
}

/* A page's fault has its address, which may be private. */
static void fail_step(struct build *build, const struct fault *fault)
{
	give_up(build, fault,
		is_at(build, "page.open") ? "Its first page did not open." : fault->message);
}

static void on_step_done(struct peer_answer *answer, void *context);

static void on_run_done(void *build, const struct fault *fault)
{
	AUTO_JSON json_t *result = fault ? NULL : json_object();

	on_step_done(&(struct peer_answer){ .result = result, .fault = fault, .fd = -1 }, build);
}

/* Moves on to the first step that applies. Returns false if none is left. */
static bool find_step(struct build *build)
{
	for (; build->step < ARRAY_SIZE(steps); build->step++) {
		const struct step *step = &steps[build->step];

		if (step->plans & build->plan && (!step->is_needed || step->is_needed(build)))
			return true;
	}
	return false;
}

static void start_step(struct build *build)
{
	const struct step *step = &steps[build->step];
	bool is_quick = build->plan == BUILD_CLAIM && !is_at(build, "page.open");
	struct fault fault;

	if (step->run) {
		step->run(build->session, build->params, on_run_done, build);
		return;
	}

	const struct peer_request request = {
		.method = step->method,
		.params = step->params ? step->params(build) : NULL,
		.on_answer = on_step_done,
		.context = build,
		.timeout_ms = is_quick ? CLAIM_TIMEOUT_MS : STEP_TIMEOUT_MS,
	};
	if (session_ask(build->session, step->worker, &request, &fault) < 0)
		fail_step(build, &fault);
}

static void on_step_done(struct peer_answer *answer, void *context)
{
	struct build *build = context;

	/* Nobody would learn the id of a session whose caller has gone. */
	if (build->client && !build->client->transport) {
		give_up(build, &caller_left, caller_left.message);
		return;
	}
	if (answer->fault) {
		fail_step(build, answer->fault);
		return;
	}

	/* The guest's step passes on what the keeper's and the proxy's have answered. */
	if (is_at(build, "keeper.start"))
		build->base = json_incref(json_object_get(answer->result, "base"));
	if (is_at(build, "proxy.start"))
		build->certificate = json_incref(json_object_get(answer->result, "certificate"));

	build->step++;
	if (find_step(build))
		start_step(build);
	else
		finish(build, answer->result);
}

void build_start(struct build *build)
{
	build->step = 0;
	find_step(build);
	start_step(build);
}
