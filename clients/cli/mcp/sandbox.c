#include "clients/cli/mcp/sandbox.h"

#include <string.h>
#include <sys/socket.h>

#include "clients/cli/bridge.h"
#include "common/field.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

static struct exposure {
	struct tcp_target target;
	struct portspec spec;
	bool is_open;
} exposures[BRIDGE_EXPOSURES_MAX];

static struct {
	struct invocation *invocation; /* Its client holds the ports. */
	size_t exposure_count;
	size_t next_exposure;
	json_t *url; /* NULL once it has been opened. */

	int fd;
	struct watch *watch;
	mcp_opened_fn *on_opened; /* NULL unless it is being opened. */
	struct mcp_grant grant;
	bool is_introduced;
} sandbox;

static int parse_exposure(const char *word, struct portspec *ret)
{
	AUTO_FREE char *usual = must_strdup(word);
	char *equals = strchr(usual, '=');

	if (equals)
		*equals = ':';
	return portspec_parse_expose(usual, ret);
}

int mcp_sandbox_expose(struct invocation *invocation)
{
	const json_t *words = json_object_get(invocation->options, "expose");

	sandbox.exposure_count = json_array_size(words);
	if (sandbox.exposure_count > BRIDGE_EXPOSURES_MAX)
		return invocation_refuse("--expose may be given %d times.", BRIDGE_EXPOSURES_MAX);
	for (size_t i = 0; i < sandbox.exposure_count; i++) {
		const char *word = json_string_value(json_array_get(words, i));
		struct exposure *exposure = &exposures[i];

		if (parse_exposure(word, &exposure->spec) < 0)
			return invocation_refuse("--expose takes PORT or PORT=HOST:PORT, such as "
						 "80=localhost:3000, not \"%s\".",
						 word);
		if (portspec_resolve(&exposure->spec, &exposure->target, &invocation->fault) < 0)
			return -EINVAL;
	}
	return 0;
}

/* Only the targets on the command line are ever dialled, whatever a notification says. */
static void on_notification(void *context, const char *method, json_t *params, struct buffer *data)
{
	(void)context;
	(void)data;
	for (size_t i = 0; i < sandbox.exposure_count; i++) {
		struct exposure *exposure = &exposures[i];

		if (exposure->spec.inside == field_integer(params, "port") &&
		    text_equal(method, "port.connection")) {
			bridge_take_up(&exposure->spec, &exposure->target,
				       field_text(params, "id"));
			return;
		}
	}
}

static void on_closed(void *context, const struct fault *fault)
{
	(void)context;
	(void)fault;
	for (size_t i = 0; i < sandbox.exposure_count; i++)
		exposures[i].is_open = false;
}

static void on_full(bool full)
{
	client_pause(&sandbox.invocation->client, full);
}

static void report(const struct mcp_grant *grant, const struct fault *fault)
{
	mcp_opened_fn *on_opened = take_ptr(&sandbox.on_opened);

	on_opened(grant, fault);
}

static void prepare(void);

/*
 * A program in the session may have taken the port. The tools have to work all the same, if only to
 * end that program, so each call tries again.
 */
static void on_prepared(void *context, struct client_answer *answer, const struct fault *fault)
{
	struct exposure *exposure = context;

	if (fault)
		log_line("Cannot %s: %s", exposure ? "expose a port" : "open --url",
			 fault->message);
	if (exposure)
		exposure->is_open = answer != NULL;
	prepare();
}

/* Sends the next call that the session needs, or else says that it is ready. */
static void prepare(void)
{
	struct client *client = &sandbox.invocation->client;
	struct client_request request = { 0 };
	struct exposure *exposure = NULL;
	struct fault fault;

	while (!exposure && sandbox.next_exposure < sandbox.exposure_count)
		if (!exposures[sandbox.next_exposure++].is_open)
			exposure = &exposures[sandbox.next_exposure - 1];
	if (exposure) {
		request.method = "port.expose";
		request.params = json_pack("{si}", "port", exposure->spec.inside);
	} else if (sandbox.url) {
		request.method = "browser.navigate";
		request.params = json_pack("{sO}", "url", take_ptr(&sandbox.url));
	}

	if (!request.method)
		report(&sandbox.grant, NULL);
	else if (client_send(client, &request, on_prepared, exposure, &fault) < 0)
		report(NULL, &fault);
}

static void adopt(const struct mcp_grant *grant)
{
	struct invocation *invocation = sandbox.invocation;

	snprintf(invocation->session, sizeof(invocation->session), "%s", grant->session);
	sandbox.grant = *grant;
	mcp_grant_to_client(grant, &invocation->client);
}

static void on_warden(void *context, int events)
{
	struct mcp_warden_answer answer;

	(void)context;
	(void)events;
	watch_set(sandbox.watch, 0);
	if (recv(sandbox.fd, &answer, sizeof(answer), 0) != sizeof(answer))
		answer.result =
			fault_set(&answer.fault, FAULT_INTERNAL,
				  "A process of this MCP server has died. Ask the person to "
				  "restart the server.");
	if (answer.result < 0) {
		report(NULL, &answer.fault);
		return;
	}
	adopt(&answer.grant);
	sandbox.next_exposure = 0;
	prepare();
}

/* If the warden has gone, the watch fires at once. */
void mcp_sandbox_open(mcp_opened_fn *on_opened)
{
	if (sandbox.on_opened)
		return;
	sandbox.on_opened = on_opened;
	send(sandbox.fd, "", 1, MSG_NOSIGNAL);
	watch_set(sandbox.watch, WATCH_READ);
}

void mcp_sandbox_introduce(struct mcp_content *content)
{
	if (sandbox.is_introduced || !sandbox.grant.watch_url[0])
		return;
	sandbox.is_introduced = true;
	mcp_content_say(content, "[Tell the person that they can watch this sandbox at %s ]",
			sandbox.grant.watch_url);
}

void mcp_sandbox_init(struct invocation *invocation, int fd, json_t *url)
{
	static const struct bridge_handler handler = { .on_full = on_full };
	static const struct client_listener listener = {
		.on_notification = on_notification,
		.on_closed = on_closed,
	};

	sandbox.invocation = invocation;
	sandbox.url = url;
	sandbox.fd = fd;
	sandbox.watch = watch_new(fd, 0, on_warden, NULL);
	bridge_attach(invocation, &handler);
	client_listen(&invocation->client, &listener, NULL);
}

void mcp_sandbox_finish(void)
{
	watch_free(take_ptr(&sandbox.watch));
}
