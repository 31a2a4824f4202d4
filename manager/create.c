#include "manager/create.h"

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

struct creation {
	struct call *call;
	create_done_fn *on_ready;
	size_t step;
	struct fault fault;
};

static bool has_screen(const struct call *call)
{
	return !text_equal(field_text(call->params, "kind"), "shell");
}

/* A new object with those of the named parameters that are set. names ends with NULL. */
static json_t *pick(const struct call *call, const char *const *names)
{
	json_t *picked = json_object();

	for (; *names; names++)
		if (field_exists(call->params, *names))
			json_object_set(picked, *names, json_object_get(call->params, *names));
	return picked;
}

#define PICK(call, ...) pick(call, (const char *const[]){ __VA_ARGS__, NULL })

static json_t *make_record(const struct call *call)
{
	json_t *record = has_screen(call) ? PICK(call, "kind", "labels", "width", "height")
					  : PICK(call, "kind", "labels");
	char key[2 * ACCESS_KEY_BYTES + 1];

	access_random_hex(ACCESS_KEY_BYTES, key);
	json_object_set_new(record, "key", json_string(key));
	json_object_set_new(record, "secrets", secrets_placeholders(call->params));
	return record;
}

static json_t *keeper_params(const struct call *call)
{
	static const char *const limits[] = { "memory_mb", "disk_mb", "cpus", "pids" };
	json_t *params =
		PICK(call, "kind", "ttl_s", "idle_s", "memory_mb", "disk_mb", "cpus", "pids");
	json_t *required = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (json_is_number(json_object_get(call->request.params, limits[i])))
			json_array_append_new(required, json_string(limits[i]));
	if (!field_exists(params, "disk_mb"))
		json_object_set_new(params, "disk_mb",
				    json_integer(field_integer(params, "memory_mb") / 2));

	json_object_set_new(params, "required", required);
	json_object_set_new(params, "record", make_record(call));
	return params;
}

static json_t *proxy_params(const struct call *call)
{
	json_t *params = PICK(call, "allow", "deny", "secrets");

	const char *upstream =
		field_text(call->params, "upstream_proxy") ?: registry_config()->upstream_proxy;
	if (upstream)
		json_object_set_new(params, "upstream_proxy", json_string(upstream));
	json_object_set(params, "map_hosts", registry_config()->map_hosts);
	json_object_set(params, "allow_private", registry_config()->allow_private);
	json_object_set(params, "upstream_ca", registry_config()->upstream_ca);
	return params;
}

static json_t *guest_params(const struct call *call)
{
	json_t *params = PICK(call, "kind", "width", "height", "pids", "locale", "timezone");
	json_t *env = secrets_placeholders(call->params);
	json_t *roots = json_copy(registry_config()->upstream_ca);

	json_object_update(env, json_object_get(call->params, "env"));
	json_array_append(roots, json_object_get(call->params, "certificate"));
	json_object_set_new(params, "env", env);
	json_object_set_new(params, "roots", roots);
	return params;
}

static json_t *page_params(const struct call *call)
{
	return json_pack("{ss si}", "url", field_text(call->params, "url") ?: "about:blank",
			 "timeout_ms", PAGE_TIMEOUT_MS);
}

static bool has_setup(const struct call *call)
{
	return field_exists(call->params, "setup");
}

/* Nobody can answer before the session is visible, so until then an unknown host is denied. */
static json_t *ask_params(const struct call *call)
{
	return PICK(call, "ask");
}

static bool has_ask(const struct call *call)
{
	return field_is_true(call->params, "ask");
}

static bool has_record(const struct call *call)
{
	return field_is_true(call->params, "record");
}

/* A step is a call of a worker's method, or else has a function to run. */
static const struct step {
	enum worker worker;
	const char *method;
	json_t *(*params)(const struct call *call);
	bool (*is_needed)(const struct call *call);
	void (*run)(const struct call *call, void (*on_done)(void *, const struct fault *),
		    void *context);
} steps[] = {
	{ WORKER_KEEPER, "keeper.start", keeper_params, NULL, NULL },
	{ WORKER_PROXY, "proxy.start", proxy_params, NULL, NULL },
	{ WORKER_GUEST, "guest.start", guest_params, NULL, NULL },
	{ WORKER_DISPLAY, "display.ready", NULL, has_screen, NULL },
	{ WORKER_GUEST, NULL, NULL, has_setup, setup_run },
	{ WORKER_PAGE, "page.open", page_params, has_screen, NULL },
	{ WORKER_PROXY, "egress.set", ask_params, has_ask, NULL },
	{ WORKER_KEEPER, NULL, NULL, has_record, recordings_start },
	{ WORKER_KEEPER, "keeper.commit", NULL, NULL, NULL },
};

static void on_removed(void *context)
{
	AUTO_FREE struct creation *creation = context;

	call_fail(creation->call, &creation->fault);
}

static void on_ended(void *context)
{
	struct creation *creation = context;

	if (has_record(creation->call))
		recordings_discard(creation->call->session, on_removed, creation);
	else
		on_removed(creation);
}

static void give_up(struct creation *creation, const struct fault *fault)
{
	struct session *session = creation->call->session;

	/* A shutdown takes the workers away, and that is not their failure. */
	creation->fault = *fault;
	if (text_equal(session->end_reason, "shutdown"))
		(void)session_check_alive(session, &creation->fault);

	/* What a script prints is the caller's, and may be private. */
	if (fault->kind != FAULT_INVALID_PARAMS && fault->kind != FAULT_SETUP_FAILED)
		log_line("%s: not created: %s", session->id, fault->message);
	session_end(session, "failed");
	session_await_end(session, on_ended, creation);
}

static void succeed(struct creation *creation, json_t *description)
{
	AUTO_FREE struct creation *done = creation;
	struct session *session = done->call->session;

	registry_publish(session, json_object_get(description, "record"));
	log_line("%s: created", session->id);
	done->on_ready(done->call, description);
}

static void on_step_done(struct peer_answer *answer, void *context);

static void on_run_done(void *creation, const struct fault *fault)
{
	on_step_done(&(struct peer_answer){ .fault = fault, .fd = -1 }, creation);
}

static void start_step(struct creation *creation)
{
	const struct call *call = creation->call;
	struct fault fault;

	while (steps[creation->step].is_needed && !steps[creation->step].is_needed(call))
		creation->step++;

	const struct step *step = &steps[creation->step];
	if (step->run) {
		step->run(call, on_run_done, creation);
		return;
	}

	const struct peer_request request = {
		.method = step->method,
		.params = step->params ? step->params(call) : NULL,
		.on_answer = on_step_done,
		.context = creation,
		.timeout_ms = STEP_TIMEOUT_MS,
	};
	if (session_ask(call->session, step->worker, &request, &fault) < 0)
		give_up(creation, &fault);
}

static void on_step_done(struct peer_answer *answer, void *context)
{
	static const struct fault caller_left = { FAULT_INTERNAL, "The caller hung up." };
	struct creation *creation = context;

	/* The guest's step passes on what the proxy's has made. */
	if (!answer->fault && text_equal(steps[creation->step].method, "proxy.start"))
		json_object_set(creation->call->params, "certificate",
				json_object_get(answer->result, "certificate"));

	/* Nobody would learn the id of a session whose caller has gone. */
	if (answer->fault || !creation->call->client->transport)
		give_up(creation, answer->fault ?: &caller_left);
	else if (++creation->step == ARRAY_SIZE(steps))
		succeed(creation, answer->result);
	else
		start_step(creation);
}

void create_session(struct call *call, create_done_fn *on_ready)
{
	struct session *session;
	struct fault fault;

	if (registry_launch(&session, &fault) < 0) {
		call_fail(call, &fault);
		return;
	}
	call->session = session_hold(session);

	struct creation *creation = must_alloc(sizeof(*creation));
	creation->call = call;
	creation->on_ready = on_ready;
	start_step(creation);
}
