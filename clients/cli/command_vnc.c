/*
 * Other users of this machine can reach the port, and so are not trusted until they have given the
 * password. After that a viewer's bytes are passed on unread, under a ticket: it is the session
 * that decides what they may do.
 */
#include <openssl/rand.h>
#include <string.h>

#include "clients/cli/bridge.h"
#include "clients/cli/link.h"
#include "clients/cli/lobby.h"
#include "clients/cli/output.h"
#include "clients/cli/private_socket.h"
#include "clients/cli/rfb_login.h"
#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

/* For each password. */
#define WRONG_TRIES_MAX 5

/* As many as a session takes. */
#define VIEWERS_MAX 32

/* The session's side of a login without authentication: version, one type, and the result. */
#define SESSION_LOGIN_SIZE (12 + 2 + 4)

static const struct option_spec options[] = {
	{ "control", 0, OPTION_FLAG, NULL, "Take control while a viewer is connected." },
	{ "port", 'p', OPTION_INTEGER, "PORT", "Listen on this port, and not on any free one." },
	{ "socket", 0, OPTION_TEXT, "PATH", "Listen on a Unix socket that only you can use." },
	{ 0 },
};

static struct {
	struct invocation *invocation;
	bool takes_control;
	struct lobby lobby;
	struct tcp_listener *port;
	struct private_socket *socket;

	char password[RFB_LOGIN_PASSWORD_LENGTH + 1];
	int wrong_tries;
	size_t viewer_count; /* With those that wait for control. */
} vnc;

static int renew_password(struct fault *fault)
{
	/* Without those that look alike. */
	static const char letters[] = "abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789";
	uint32_t random[RFB_LOGIN_PASSWORD_LENGTH];

	if (RAND_bytes((uint8_t *)random, sizeof(random)) != 1)
		return fault_set(fault, FAULT_INTERNAL, "Cannot make a random password.");
	for (size_t i = 0; i < ARRAY_SIZE(random); i++)
		vnc.password[i] = letters[random[i] % strlen(letters)];
	vnc.wrong_tries = 0;

	AUTO_FREE char *line = must_format("Password for one connection: %s", vnc.password);
	return output_line(line, fault);
}

static void stop_listening(void)
{
	lobby_clear(&vnc.lobby);
	tcp_listener_free(take_ptr(&vnc.port));
	private_socket_free(take_ptr(&vnc.socket));
}

static void give_up(const struct fault *fault)
{
	stop_listening();
	bridge_fail(fault);
}

static void on_wrong_password(void)
{
	struct fault fault;

	if (++vnc.wrong_tries < WRONG_TRIES_MAX) {
		log_line("A viewer gave a wrong password (%d of %d tries).", vnc.wrong_tries,
			 WRONG_TRIES_MAX);
		return;
	}
	fault_format(&fault, FAULT_FORBIDDEN,
		     "The password was wrong %d times; run this again for a new one.",
		     WRONG_TRIES_MAX);
	give_up(&fault);
}

static int send_call(const char *method, client_answer_fn *on_answer, void *context,
		     struct fault *fault)
{
	const struct client_request request = { .session = vnc.invocation->session,
						.method = method };

	return client_send(&vnc.invocation->client, &request, on_answer, context, fault);
}

static void on_viewer_gone(const struct fault *fault)
{
	struct fault failure;

	if (fault)
		log_line("%s", fault->message);
	if (--vnc.viewer_count == 0 && vnc.takes_control &&
	    send_call("control.release", NULL, NULL, &failure) < 0)
		give_up(&failure);
}

static void connect_viewer(int fd)
{
	const struct link_prelude login = { RFB_LOGIN_VERSION "\1", SESSION_LOGIN_SIZE };
	AUTO_FREE char *route = must_format("/v1/sessions/%s/vnc", vnc.invocation->session);

	link_resume(&vnc.invocation->client.endpoint, route, fd, login, on_viewer_gone);
}

static void on_control_answer(void *context, struct client_answer *answer,
			      const struct fault *fault)
{
	AUTO_FREE int *fd = context;

	(void)answer;
	if (fault)
		log_line("The viewer can only watch: %s", fault->message);
	connect_viewer(*fd);
}

static void on_admitted(int fd)
{
	struct fault fault;

	if (vnc.lobby.password && renew_password(&fault) < 0) {
		close(fd);
		give_up(&fault);
		return;
	}
	if (vnc.viewer_count == VIEWERS_MAX) {
		close(fd);
		log_line("There are %d viewers already; close one first.", VIEWERS_MAX);
		return;
	}

	vnc.viewer_count++;
	if (!vnc.takes_control) {
		connect_viewer(fd);
		return;
	}

	int *waiting = must_alloc(sizeof(*waiting));
	*waiting = fd;
	if (send_call("control.take", on_control_answer, waiting, &fault) < 0)
		on_control_answer(waiting, NULL, &fault);
}

static int check_ticket(struct invocation *invocation)
{
	const char *role = invocation->client.ticket_role;

	/* An agent's ticket would let the viewer give input without having taken control. */
	if (text_after(role, "control.") || (!vnc.takes_control && text_after(role, "view.")))
		return 0;
	return fault_set(&invocation->fault, FAULT_FORBIDDEN,
			 "This ticket is not for %s; set DESKBOX_TOKEN to the token or to a %s "
			 "ticket.",
			 vnc.takes_control ? "taking control" : "watching",
			 vnc.takes_control ? "control" : "view");
}

/* Goes on with a ticket in place of the token, which could do more than was asked for. */
static int step_down(struct invocation *invocation)
{
	struct client *client = &invocation->client;
	AUTO_ANSWER struct client_answer answer = { 0 };
	const char *role = vnc.takes_control ? "control" : "view";

	int r = invocation_call(invocation, "session.ticket", json_pack("{ss}", "role", role),
				&answer);
	if (r < 0)
		return r;

	client_finish(client);
	snprintf(client->endpoint.token, sizeof(client->endpoint.token), "%s",
		 field_text(answer.result, "ticket") ?: "");
	return 0;
}

static int prepare(struct invocation *invocation)
{
	static const struct bridge_handler handler = { .probe = "session.get" };
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = invocation_call(invocation, "session.get", NULL, &answer);
	if (r < 0)
		return r;
	if (text_equal(field_text(answer.result, "kind"), "shell"))
		return fault_set(&invocation->fault, FAULT_UNSUPPORTED,
				 "A shell session has no screen to watch.");

	r = invocation->client.ticket_role ? check_ticket(invocation) : step_down(invocation);
	return r < 0 ? r : bridge_init(invocation, &handler);
}

static int listen_on_port(uint16_t port, struct fault *fault)
{
	vnc.lobby.password = vnc.password;

	int r = tcp_listener_new(port, lobby_enter, &vnc.lobby, &vnc.port);
	if (r < 0)
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"Cannot listen on port %u of this machine (%s); choose another, or "
			"leave --port out.",
			port, strerror(-r));

	AUTO_FREE char *line = must_format("vncviewer localhost::%u", tcp_listener_port(vnc.port));
	return output_line(line, fault) ?: renew_password(fault);
}

static int listen_on_socket(const char *path, struct fault *fault)
{
	/* TigerVNC takes a name for a path only if it has a slash. */
	AUTO_FREE char *line = must_format("vncviewer %s%s", strchr(path, '/') ? "" : "./", path);

	return private_socket_new(path, lobby_enter, &vnc.lobby, &vnc.socket, fault)
		       ?: output_line(line, fault);
}

static int run(struct invocation *invocation)
{
	const char *path = field_text(invocation->options, "socket");
	json_int_t port = field_integer(invocation->options, "port");

	if (path && field_exists(invocation->options, "port"))
		return invocation_refuse("Give --port or --socket, but not both.");
	if (port < 0 || port > UINT16_MAX)
		return invocation_refuse("--port must be from 0 to %d.", UINT16_MAX);

	vnc.invocation = invocation;
	vnc.takes_control = field_is_true(invocation->options, "control");
	vnc.lobby.on_admitted = on_admitted;
	vnc.lobby.on_wrong_password = on_wrong_password;

	int r = prepare(invocation);
	if (r == 0)
		r = path ? listen_on_socket(path, &invocation->fault)
			 : listen_on_port((uint16_t)port, &invocation->fault);
	if (r == 0)
		r = bridge_run();
	stop_listening();

	/* If this fails, control goes back all the same once its holder is found to be absent. */
	if (r == 0 && vnc.takes_control && vnc.viewer_count > 0)
		(void)invocation_call(invocation, "control.release", NULL, NULL);
	return r;
}

const struct command command_vnc = {
	.name = "vnc",
	.summary = "Show a session in a native VNC viewer.",
	.usage = "[ID]",
	.details =
		"It listens on this machine's loopback until Ctrl-C, and prints a password that\n"
		"works once, and then the next. A socket needs none. Without --control a viewer\n"
		"only watches.\n",
	.example = "deskbox vnc 3f2a\n"
		   "deskbox vnc --control --socket ./vnc.sock\n",
	.options = options,
	.takes_session = true,
	.run = run,
};
