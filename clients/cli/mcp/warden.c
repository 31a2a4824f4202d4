#include "clients/cli/mcp/warden.h"

#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "clients/cli/copy.h"
#include "clients/cli/environment.h"
#include "clients/cli/id.h"
#include "clients/cli/mcp/manager.h"
#include "clients/cli/roster.h"
#include "clients/cli/rulefile.h"
#include "clients/cli/upload.h"
#include "common/field.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

#define LABEL_BYTES 8
#define REMOVAL_TIMEOUT_MS 60000
#define UNQUOTED_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

static struct {
	struct invocation *invocation; /* Its client has the token. */
	json_t *params;
	json_t *places;
	struct mcp_manager manager;

	/* On the session, so that one whose id never arrived is found too. */
	char label[2 * LABEL_BYTES + 1];
	bool has_created;
	char created_id[SESSION_ID_SIZE]; /* In a fleet, a list may come from another node. */

	/* One for the life of the session, so that revoking it shuts the model out. */
	char ticket[ENDPOINT_TOKEN_SIZE];
	char announced_url[MCP_LINK_SIZE];
	unsigned int announced_count;

	int fd;
	struct watch *watch;
	bool is_asked;
	bool is_interrupted;
} warden;

/* As client_call, but it can be interrupted. Takes params. The caller owns *ret. */
static int call(const char *session, const char *method, json_t *params, json_t **ret,
		struct fault *fault)
{
	const struct client_request request = { session, method, params, NULL, 0, false };
	struct client *client = &warden.invocation->client;
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = client_call_until(client, &request, &warden.is_interrupted, &answer, fault);
	if (r == -ECANCELED)
		return fault_set(fault, FAULT_TIMEOUT, "The manager has not answered.");
	if (r == 0)
		*ret = take_ptr(&answer.result);
	return r;
}

/* Anew each time, since a manager that has restarted may have another port. */
static int find_manager(struct fault *fault)
{
	const char *state_dir = field_text(warden.invocation->options, "state-dir");
	struct client *client = &warden.invocation->client;

	client_finish(client);
	if (!warden.manager.state_dir) {
		int r = client_init(client, state_dir, fault);

		if (r == 0 || fault->kind != FAULT_NOT_FOUND || !warden.params ||
		    warden.has_created || environment_get("DESKBOX_URL"))
			return r;
	}
	return mcp_manager_ensure(&warden.manager, state_dir, fault)
		       ?: client_init(client, warden.manager.state_dir, fault);
}

static int remove_created(struct fault *fault)
{
	AUTO_JSON json_t *result = NULL;

	if (!warden.created_id[0])
		return 0;

	int r = call(warden.created_id, "session.destroy", NULL, &result, fault);
	if (r < 0 && fault->kind != FAULT_NOT_FOUND && fault->kind != FAULT_SESSION_ENDED)
		return r;
	warden.created_id[0] = '\0';
	return 0;
}

static int remove_sessions(struct fault *fault)
{
	AUTO_JSON json_t *listed = NULL;
	const json_t *session;
	size_t i;

	int r = remove_created(fault)
			?: call(NULL, "session.list",
				json_pack("{s{ss}}", "labels", MCP_LABEL, warden.label), &listed,
				fault);
	json_array_foreach(json_object_get(listed, "sessions"), i, session) {
		const char *id = field_text(session, "id");
		AUTO_JSON json_t *result = NULL;

		if (r == 0 && id && id_is_whole(id))
			r = call(id, "session.destroy", NULL, &result, fault);
	}
	return r;
}

static int create(json_t **ret_info, struct fault *fault)
{
	/* An earlier try may have lost its answer. This also shows that the token is good. */
	int r = remove_sessions(fault);
	if (r < 0)
		return r;

	warden.has_created = true;
	size_t attempt = 0;
	do
		r = call(NULL, "session.create", json_incref(warden.params), ret_info, fault);
	while (r < 0 && client_turn_elsewhere(&warden.invocation->client, attempt++));
	if (r < 0) {
		rulefile_locate(warden.places, fault);
		return r;
	}

	const char *id = field_text(*ret_info, "id");
	if (!id || !id_is_whole(id))
		return fault_set(fault, FAULT_INTERNAL, "The manager gave no id.");
	snprintf(warden.invocation->session, sizeof(warden.invocation->session), "%s", id);
	snprintf(warden.created_id, sizeof(warden.created_id), "%s", id);

	/* The next try removes a session that lacks its files. */
	r = upload_run(warden.invocation, fault);
	if (r < 0)
		warden.invocation->session[0] = '\0';
	return r;
}

/*
 * A session that has ended is not replaced. A new one would undo `deskbox rm`, --ttl, a revocation
 * and every rule taken away since the start, and a model can bring some ends about itself.
 */
static int look_up(json_t **ret_info, struct fault *fault)
{
	struct fault cause;

	if (call(warden.invocation->session, "session.get", NULL, ret_info, &cause) == 0)
		return 0;
	if (!warden.params || (cause.kind != FAULT_SESSION_ENDED && cause.kind != FAULT_NOT_FOUND))
		return fault_set(fault, cause.kind, "%s", cause.message);
	return fault_set(fault, FAULT_SESSION_ENDED,
			 "%s Its files and pages are gone, and no call can run. The person gets a "
			 "new sandbox by restarting this MCP server.",
			 cause.message);
}

static int find_session(json_t **ret_info, struct fault *fault)
{
	struct invocation *invocation = warden.invocation;

	if (!invocation->session[0] && warden.params)
		return create(ret_info, fault);
	if (!invocation->session[0] &&
	    roster_resolve(&invocation->client, field_text(invocation->options, "session"),
			   invocation->session, fault) < 0)
		return -EINVAL;
	return look_up(ret_info, fault);
}

static int find_ticket(struct fault *fault)
{
	const struct client *client = &warden.invocation->client;
	AUTO_JSON json_t *result = NULL;

	if (warden.ticket[0])
		return 0;
	if (client->ticket_role && !text_after(client->ticket_role, "agent."))
		return fault_set(fault, FAULT_FORBIDDEN,
				 "DESKBOX_TOKEN has to be the token, or an `agent` ticket.");
	if (!client->ticket_role && call(warden.invocation->session, "session.ticket",
					 json_pack("{ss}", "role", "agent"), &result, fault) < 0)
		return -EINVAL;
	snprintf(warden.ticket, sizeof(warden.ticket), "%s",
		 client->ticket_role ? client->endpoint.token : field_text(result, "ticket") ?: "");
	return 0;
}

/* The control URL goes to the person alone: whoever has it can allow hosts. */
static void announce(const json_t *info)
{
	const char *watch_url = field_text(info, "watch_url");
	const char *control_url = field_text(info, "control_url");

	if (!watch_url || text_equal(watch_url, warden.announced_url))
		return;
	snprintf(warden.announced_url, sizeof(warden.announced_url), "%s", watch_url);
	warden.announced_count++;
	log_line("Watch the session at %s", watch_url);
	if (control_url)
		log_line("Take control of it at %s", control_url);
	if (warden.manager.state_dir)
		log_line("Other commands reach it with --state-dir %s", warden.manager.state_dir);
}

/* Appends text as one word for a shell. */
static int append_word(struct buffer *out, const char *text)
{
	if (text[0] && !text[strspn(text, UNQUOTED_CHARACTERS)])
		return buffer_append_text(out, text);

	int r = buffer_append_text(out, "'");
	for (; r == 0 && *text; text++)
		r = *text == '\'' ? buffer_append_text(out, "'\\''") : buffer_append(out, text, 1);
	return r ?: buffer_append_text(out, "'");
}

/* The person's terminal has another working directory. */
static int append_path(struct buffer *out, const char *path)
{
	AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
	AUTO_FREE char *whole = copy_join(here ?: "", path);

	return append_word(out, whole);
}

/* One that does not fit is left out, since a part of it would do something else. */
static void fill_control_command(struct mcp_grant *grant)
{
	const char *state_dir = warden.manager.state_dir ?: field_text(warden.invocation->options, "state-dir") ?: environment_get("DESKBOX_STATE_DIR");
	const char *program = program_invocation_name;
	AUTO_BUFFER struct buffer command = { 0 };

	int r = (strchr(program, '/') ? append_path : append_word)(&command, program)
			?: buffer_printf(&command, " watch --control %s", grant->session);
	if (r == 0 && state_dir)
		r = buffer_append_text(&command, " --state-dir ")
			    ?: append_path(&command, state_dir);
	if (r == 0 && command.size < sizeof(grant->control_command))
		snprintf(grant->control_command, sizeof(grant->control_command), "%.*s",
			 (int)command.size, (const char *)command.data);
}

static void fill_grant(const json_t *info, struct mcp_grant *grant)
{
	const struct invocation *invocation = warden.invocation;

	grant->endpoint.url = invocation->client.endpoint.url;
	snprintf(grant->endpoint.token, sizeof(grant->endpoint.token), "%s", warden.ticket);
	snprintf(grant->session, sizeof(grant->session), "%s", invocation->session);
	grant->width = (int)field_integer(info, "width");
	grant->height = (int)field_integer(info, "height");
	if (!field_text(info, "watch_url"))
		return;

	/* A later URL may be the successor of one that was revoked. */
	if (warden.announced_count == 1)
		snprintf(grant->watch_url, sizeof(grant->watch_url), "%s", warden.announced_url);
	fill_control_command(grant);
}

static void answer_request(void)
{
	struct mcp_warden_answer answer = { 0 };
	AUTO_JSON json_t *info = NULL;

	answer.result = find_manager(&answer.fault)
				?: find_session(&info, &answer.fault) ?: find_ticket(&answer.fault);
	if (answer.result == 0) {
		announce(info);
		fill_grant(info, &answer.grant);
	}
	client_finish(&warden.invocation->client);
	send(warden.fd, &answer, sizeof(answer), MSG_NOSIGNAL);
}

static void on_interrupt(void *context)
{
	(void)context;
	warden.is_interrupted = true;
	upload_cancel();
	loop_stop();
}

static void on_readable(void *context, int events)
{
	char request;

	(void)events;
	if (recv(warden.fd, &request, sizeof(request), 0) != sizeof(request)) {
		watch_set(warden.watch, 0);
		on_interrupt(context);
		return;
	}
	warden.is_asked = true;
	loop_stop();
}

static int clean_up(void)
{
	struct timer *deadline = timer_new(on_interrupt, NULL);
	struct fault fault;

	warden.is_interrupted = false;
	timer_start(deadline, REMOVAL_TIMEOUT_MS);

	int r = warden.has_created ? find_manager(&fault) ?: remove_sessions(&fault) : 0;
	if (r < 0)
		log_line("Cannot remove the session: %s", fault.message);
	timer_free(deadline);
	client_finish(&warden.invocation->client);
	mcp_manager_finish(&warden.manager);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void add_label(json_t *params)
{
	uint8_t bytes[LABEL_BYTES];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		abort();
	text_hex(bytes, sizeof(bytes), warden.label);
	if (!field_exists(params, "labels"))
		json_object_set_new(params, "labels", json_object());
	json_object_set_new(json_object_get(params, "labels"), MCP_LABEL,
			    json_string(warden.label));
}

int mcp_warden_run(struct invocation *invocation, int fd, json_t *params, json_t *places)
{
	struct signal_watch *terminate = signal_watch_new(SIGTERM, on_interrupt, NULL);

	warden.invocation = invocation;
	warden.params = params;
	warden.places = places;
	warden.fd = fd;
	warden.watch = watch_new(fd, WATCH_READ, on_readable, NULL);
	if (params)
		add_label(params);

	while (!warden.is_interrupted) {
		if (!warden.is_asked) {
			loop_run();
			continue;
		}
		warden.is_asked = false;
		answer_request();
	}

	/* From here on nothing but the deadline cuts the work short. */
	watch_free(take_ptr(&warden.watch));
	signal_watch_free(terminate);
	signal(SIGTERM, SIG_IGN);
	return clean_up();
}
