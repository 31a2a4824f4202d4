#include <stdio.h>
#include <string.h>

#include "common/field.h"
#include "common/folder.h"
#include "common/launch.h"
#include "common/own.h"
#include "common/script.h"
#include "common/store.h"
#include "common/text.h"
#include "manager/base.h"
#include "manager/create.h"
#include "manager/describe.h"
#include "manager/registry.h"
#include "manager/revocation.h"
#include "manager/secrets.h"

#define LABEL_NAME_MAX 128
#define DESKTOP_MEMORY_MIN_MB 256
#define DESKTOP_PIDS_MIN 256

#define LABELS_PARAM(text, ...)                                                                    \
	{                                                                                          \
		"labels", PARAM_MAP, text,                                                         \
			.max = 64, .inner = PARAM_OF(.type = PARAM_TEXT, .max = 1024), __VA_ARGS__ \
	}

const struct param method_create_params[] = {
	{ "kind", PARAM_TEXT,
	  "The screen of a `headless` session is exactly the page. A `shell` has no screen and no "
	  "browser.",
	  .fallback = "\"desktop\"", .choices = PARAM_CHOICES("desktop", "headless", "shell") },
	{ "width", PARAM_INTEGER, "Of the screen, in pixels.", .fallback = "1280",
	  .min = SCREEN_WIDTH_MIN, .max = SCREEN_WIDTH_MAX },
	{ "height", PARAM_INTEGER, "Of the screen, in pixels.", .fallback = "800",
	  .min = SCREEN_HEIGHT_MIN, .max = SCREEN_HEIGHT_MAX },
	{ "url", PARAM_TEXT, "What the browser opens. Without it, a blank page.", .min = 1,
	  .max = MIB },
	{ "image", PARAM_TEXT,
	  "An [image](images.md), or `/usr` for the host's. Default the manager's.", .min = 1,
	  .max = STORE_NAME_MAX },
	{ "snapshot", PARAM_TEXT, "A [snapshot](store.md) to start from. It brings its own image.",
	  .min = 1, .max = STORE_NAME_MAX },
	{ "shares", PARAM_LIST,
	  "Names of the manager's [shared folders](shares.md), each at `/mnt/NAME`.",
	  .max = FOLDER_SHARES_MAX,
	  .inner = PARAM_OF(.type = PARAM_TEXT, .min = 1, .max = STORE_NAME_MAX) },
	{ "allow", PARAM_LIST, "Egress rules. With none there is no network.", .fallback = "[]",
	  .max = RULES_MAX, .inner = &method_rule },
	{ "deny", PARAM_LIST, "Egress rules that win over `allow`.", .fallback = "[]",
	  .max = RULES_MAX, .inner = &method_rule },
	{ "ask", PARAM_BOOLEAN,
	  "Once it is ready, hold a connection that no rule matches for `egress.answer`.",
	  .fallback = "false" },
	{ "upstream_proxy", PARAM_TEXT,
	  "An [HTTP proxy](egress.md#company-networks) in place of the manager's. Never shown "
	  "again.",
	  .min = 1, .max = UPSTREAM_URL_MAX },
	{ "secrets", PARAM_LIST, "[Credentials](secrets.md) that the session uses, and never sees.",
	  .max = SECRETS_MAX, .inner = &secrets_entry },
	{ "locale", PARAM_TEXT, "A language and a region, for the browser and for commands.",
	  .fallback = "\"en-US\"", .max = 64 },
	{ "timezone", PARAM_TEXT, "An IANA name, such as `Europe/Berlin`, for both too.",
	  .fallback = "\"UTC\"", .max = 64 },
	{ "setup", PARAM_TEXT, "A [script](tools.md#setup) that runs before `url` is opened.",
	  .max = SCRIPT_SIZE_MAX },
	{ "setup_timeout_s", PARAM_NUMBER, "How long `setup` may take.", .fallback = "1800",
	  .min = 0.1, .max = 86400 },
	{ "record", PARAM_BOOLEAN, "Whether to [record](recording.md) its screen and events.",
	  .fallback = "false" },
	{ "record_mb", PARAM_INTEGER, "MiB at which the recording stops.", .fallback = "256",
	  .min = 1, .max = 4194304 },
	METHOD_ENV_PARAM("Variables for commands. The browser does not get them."),
	LABELS_PARAM("Your own notes, which `session.list` can select by.", .fallback = "{}"),
	{ "ttl_s", PARAM_NUMBER, "Seconds until the session is destroyed.", .fallback = "3600",
	  .min = 1, .max = METHOD_LIFETIME_MAX_S },
	{ "idle_s", PARAM_NUMBER,
	  "Seconds [without use](sessions.md#idleness) after which it is too.", .min = 1,
	  .max = METHOD_LIFETIME_MAX_S },
	{ "memory_mb", PARAM_INTEGER,
	  "Memory in MiB, with the files that are kept there. A browser needs 256.",
	  .fallback = "4096", .min = 32, .max = 4194304 },
	{ "disk_mb", PARAM_INTEGER,
	  "MiB for files, by default half the memory. Above two thirds they are [on "
	  "disk](limits.md#disk).",
	  .min = 8, .max = 4194304 },
	{ "cpus", PARAM_NUMBER, "How many CPUs' worth of time it may use.", .fallback = "2",
	  .min = 0.05, .max = 1024 },
	{ "pids", PARAM_INTEGER, "Processes and threads. A browser needs 256.", .fallback = "2048",
	  .min = 16, .max = 1048576 },
	{ "gpu", PARAM_BOOLEAN, "Whether it gets the host's [GPUs](gpu.md).", .fallback = "false" },
	{ 0 },
};

static const struct param resources[] = {
	{ "memory_mb", PARAM_NUMBER, "MiB.", .required = true, .may_be_null = true },
	{ "disk_mb", PARAM_NUMBER, "MiB.", .required = true, .may_be_null = true },
	{ "cpus", PARAM_NUMBER, "CPUs.", .required = true, .may_be_null = true },
	{ "pids", PARAM_INTEGER, "Processes and threads.", .required = true, .may_be_null = true },
	{ 0 },
};

static const struct param recording_results[] = {
	{ "state", PARAM_TEXT, "`recording` or `stopped`.", .required = true },
	{ "reason", PARAM_TEXT, .doc = "Why it has stopped: `size_limit`, `no_space` or `error`." },
	{ "limit_mb", PARAM_INTEGER, "Its `record_mb`.", .required = true },
	{ 0 },
};

static const struct param session_results[] = {
	{ "id", PARAM_TEXT, "The session's id.", .required = true },
	{ "kind", PARAM_TEXT, "As it was created.", .required = true },
	{ "state", PARAM_TEXT, "`running` or `paused`.", .required = true },
	{ "warm", PARAM_BOOLEAN, "Whether it came from [the pool](pool.md).", .required = true },
	{ "image", PARAM_TEXT, "Null on the host's `/usr`.", .required = true,
	  .may_be_null = true },
	{ "snapshot", PARAM_TEXT, "What it started from, or null.", .required = true,
	  .may_be_null = true },
	{ "shares", PARAM_LIST, "The names of its shared folders.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_TEXT) },
	{ "warning", PARAM_TEXT,
	  .doc = "Only if its snapshot's [base has changed](snapshots.md#the-base)." },
	{ "width", PARAM_INTEGER, "Null with no screen.", .required = true, .may_be_null = true },
	{ "height", PARAM_INTEGER, "Null with no screen.", .required = true, .may_be_null = true },
	{ "expires_at", PARAM_NUMBER, "Seconds since the epoch.", .required = true,
	  .may_be_null = true },
	{ "idle_s", PARAM_NUMBER, "Null with no such limit.", .required = true,
	  .may_be_null = true },
	{ "limits", PARAM_OBJECT, "A limit that is not enforced is null.", .required = true,
	  .may_be_null = true, .inner = resources },
	{ "usage", PARAM_OBJECT, "What it uses now.", .required = true, .may_be_null = true,
	  .inner = resources },
	{ "recording", PARAM_OBJECT, "Null without `record`.", .required = true,
	  .may_be_null = true, .inner = recording_results },
	LABELS_PARAM("As it was created.", .required = true),
	{ "secrets", PARAM_MAP, "From each secret's name to its placeholder.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_TEXT) },
	{ "watch_url", PARAM_TEXT,
	  .doc = "The watch page with a `view` ticket. For the token only." },
	{ "control_url", PARAM_TEXT,
	  .doc = "The same with a `control` ticket. A pass gets it too." },
	{ "cdp_url", PARAM_TEXT,
	  .doc = "The browser's [CDP WebSocket](cdp.md) with an `agent` ticket. For the token "
		 "only." },
	{ 0 },
};

static int check_label_names(const json_t *params, struct fault *fault)
{
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(params, "labels"), name, value)
		if (!*name || strlen(name) > LABEL_NAME_MAX)
			return fault_set(
				fault, FAULT_INVALID_PARAMS,
				"A name in \"labels\" has 1 to %d bytes, unlike \"%.60s\".",
				LABEL_NAME_MAX, name);
	return 0;
}

/* A pass is for the page's form, and so cannot run a script or choose a proxy. */
static int check_pass_fields(const struct call *call, struct fault *fault)
{
	const char *name;
	json_t *value;

	json_object_foreach(call->request.params, name, value)
		if (!text_equal(name, "kind") && !text_equal(name, "url") &&
		    !text_equal(name, "allow") && !text_equal(name, "labels"))
			return fault_set(fault, FAULT_FORBIDDEN,
					 "A pass may give only kind, url, allow and labels; \"%s\" "
					 "needs the token.",
					 name);
	return 0;
}

static int check_store_name(const json_t *params, const char *name, struct fault *fault)
{
	return field_exists(params, name) ? store_check_name(name, field_text(params, name), fault)
					  : 0;
}

static int check_devices(const json_t *params, struct fault *fault)
{
	json_int_t needed_mb = MEMORY_FOR_FILES_MB(field_integer(params, "disk_mb"));
	bool was_root = geteuid() == LAUNCH_UID_BASE;

	if (needed_mb > field_integer(params, "memory_mb") && !was_root)
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"Files are kept in memory, so this \"disk_mb\" needs \"memory_mb\" "
			"of %lld or more, or a manager that was started as root.",
			needed_mb);
	if (field_is_true(params, "gpu") && !registry_config()->allow_gpu)
		return fault_set(fault, FAULT_FORBIDDEN,
				 "\"gpu\" needs a manager that was started with --allow-gpu.");
	return 0;
}

int method_check_create(const json_t *params, struct fault *fault)
{
	bool shell = text_equal(field_text(params, "kind"), "shell");

	if (!shell && (field_integer(params, "memory_mb") < DESKTOP_MEMORY_MIN_MB ||
		       field_integer(params, "pids") < DESKTOP_PIDS_MIN))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "A browser needs \"memory_mb\" of %d and \"pids\" of %d, or more.",
				 DESKTOP_MEMORY_MIN_MB, DESKTOP_PIDS_MIN);

	if (check_devices(params, fault) < 0)
		return -EINVAL;
	if (!text_equal(field_text(params, "image"), STORE_IMAGE_HOST) &&
	    check_store_name(params, "image", fault) < 0)
		return -EINVAL;
	return check_store_name(params, "snapshot", fault) ?: method_check_env(params, fault);
}

static int create_prepare(struct call *call, struct fault *fault)
{
	const json_t *params = call->params;
	bool shell = text_equal(field_text(params, "kind"), "shell");

	if (call->client->grant.role == ROLE_PASS && check_pass_fields(call, fault) < 0)
		return -EINVAL;
	if (shell && field_exists(params, "url"))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "A shell session has no browser to open \"url\" in.");
	if (json_is_number(json_object_get(call->request.params, "record_mb")) &&
	    !field_is_true(params, "record"))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"record_mb\" limits a recording: give \"record\" too.");
	return method_check_create(params, fault) ?: base_choose(call->params, fault) ?: check_label_names(params, fault) ?: secrets_prepare(call->params, fault);
}

static void create_run(struct call *call)
{
	create_session(call, describe_reply);
}

static void on_destroyed(void *call)
{
	call_reply(call, NULL);
}

static void destroy_run(struct call *call)
{
	session_end(call->session, "destroyed");
	session_await_end(call->session, on_destroyed, call);
}

static const struct param ticket_params[] = {
	{ "role", PARAM_TEXT, "What its holder may do.", .required = true,
	  .choices = PARAM_CHOICES("view", "control", "agent") },
	{ "ttl_s", PARAM_NUMBER,
	  "Seconds until it expires. Without it, it lasts as the session does.", .min = 0.1,
	  .max = METHOD_LIFETIME_MAX_S },
	{ 0 },
};

static void ticket_run(struct call *call)
{
	struct grant grant = { .role = access_ticket_role(field_text(call->params, "role")) };
	double ttl_s = field_number(call->params, "ttl_s");
	char nonce[2 * ACCESS_NONCE_BYTES + 1];

	snprintf(grant.session, sizeof(grant.session), "%s", call->session->id);
	if (ttl_s > 0)
		grant.expires_ms = (int64_t)((loop_wall_time() + ttl_s) * 1000);
	access_random_hex(ACCESS_NONCE_BYTES, nonce);

	AUTO_FREE char *ticket =
		access_ticket_make(&grant, nonce, field_text(call->session->record, "key"));
	call_reply(call, json_pack("{ss}", "ticket", ticket));
}

static const struct param revoke_params[] = {
	{ "ticket", PARAM_TEXT, "From `session.ticket`, or from one of the session's URLs.",
	  .min = 1, .max = 1024 },
	{ "all", PARAM_BOOLEAN, "Instead, every ticket that the session has given out.",
	  .fallback = "false" },
	{ 0 },
};

static const struct param list_params[] = {
	LABELS_PARAM("Only the sessions that have all of these."),
	{ 0 },
};

static const struct param list_results[] = {
	{ "sessions", PARAM_LIST, "Each as from `session.get`.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = session_results) },
	{ "node", PARAM_TEXT, "In a [fleet](deploy.md), the one node whose sessions these are.",
	  .required = false },
	{ 0 },
};

static const struct param ticket_results[] = {
	{ "ticket", PARAM_TEXT, "Use it in place of the token.", .required = true },
	{ 0 },
};

const struct method methods_session[] = {
	{
		.name = "session.create",
		.doc = "Create a session. One with a browser is ready when that has painted `url`.",
		.ticket_roles = ROLE_PASS,
		.params = method_create_params,
		.results = session_results,
		.prepare = create_prepare,
		.run = create_run,
		.abandon = create_abandon,
	},
	{
		.name = "session.get",
		.doc = "Describe a session.",
		.ticket_roles = ROLES_ALL,
		.scope = SCOPE_SESSION,
		.only_watches = true,
		.while_paused = true,
		.results = session_results,
		.run = describe_one,
	},
	{
		.name = "session.list",
		.doc = "Describe the sessions that have not ended.",
		.ticket_roles = ROLE_PASS,
		.params = list_params,
		.results = list_results,
		.run = describe_all,
	},
	{
		.name = "session.destroy",
		.doc = "End a session. It answers when nothing is left, and may be repeated.",
		.ticket_roles = ROLE_PASS,
		.scope = SCOPE_ANY_SESSION,
		.run = destroy_run,
	},
	{
		.name = "session.ticket",
		.doc = "Make a credential for one session and one role.",
		.scope = SCOPE_SESSION,
		.while_paused = true,
		.params = ticket_params,
		.results = ticket_results,
		.run = ticket_run,
	},
	{
		.name = "session.revoke",
		.doc = "Take a ticket back. Its connections close, and it loses control.",
		.scope = SCOPE_SESSION,
		.while_paused = true,
		.params = revoke_params,
		.run = revocation_run,
	},
	{ 0 },
};
