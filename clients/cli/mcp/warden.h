/*
 * The warden: the process of `deskbox mcp` that holds the manager's token. It starts a private
 * manager if there is none, creates the session, and removes both when the server's end of their
 * socket closes, however the server ended. It hears one request, for the session, which has no
 * parameters. So nothing that a model says can reach the token's powers.
 */
#pragma once

#include "clients/cli/invocation.h"

#define MCP_LINK_SIZE 1024

/* The label by which the warden finds the session that it has created. */
#define MCP_LABEL "mcp"

/* What the server is told of the session. All of it but the ticket may be shown to the model. */
struct mcp_grant {
	struct endpoint endpoint; /* With an `agent` ticket. */
	char session[SESSION_ID_SIZE];
	int width; /* 0 with no screen. */
	int height;
	char watch_url[MCP_LINK_SIZE]; /* These two are empty if the user gave only a ticket. */
	char control_command[MCP_LINK_SIZE];
};

/* One packet, for each byte that the server sends. */
struct mcp_warden_answer {
	int result;
	struct fault fault;
	struct mcp_grant grant;
};

/*
 * Serves fd, a SOCK_SEQPACKET socket, and returns the exit status. params and places are those of
 * creation_gather. If params is NULL, it joins the invocation's session instead.
 */
int mcp_warden_run(struct invocation *invocation, int fd, json_t *params, json_t *places);

/* Points a client that has no connection at the session. */
static inline void mcp_grant_to_client(const struct mcp_grant *grant, struct client *client)
{
	client->endpoint = grant->endpoint;
	snprintf(client->ticket_session, sizeof(client->ticket_session), "%s", grant->session);
}
