#include "clients/cli/roster.h"

#include <stdio.h>
#include <string.h>

#include "clients/cli/environment.h"
#include "clients/cli/id.h"
#include "common/field.h"
#include "common/log.h"
#include "common/node.h"
#include "common/own.h"
#include "common/text.h"

#define NODE_SEPARATORS ", \t\n"

struct roster {
	json_t *sessions;
	int silent_count;

	/* The one node that answered at a URL which may lead to others too, or "". */
	char chance_node[NODE_NAME_SIZE];
};

static void roster_finish(struct roster *roster)
{
	json_decref(roster->sessions);
}

#define AUTO_ROSTER __attribute__((cleanup(roster_finish)))

/* Adds each word of text as a key of nodes, so that none is asked twice. */
static void add_nodes(json_t *nodes, const char *text)
{
	while (text && *(text += strspn(text, NODE_SEPARATORS))) {
		size_t length = strcspn(text, NODE_SEPARATORS);

		json_object_setn_new_nocheck(nodes, text, length, json_null());
		text += length;
	}
}

static int locate(const char *node, struct endpoint *endpoint, struct fault *fault)
{
	AUTO_FREE char *base = url_format(&endpoint->url);
	AUTO_FREE char *named = must_format("%s" NODE_PATH_PREFIX "%s", base, node);
	bool is_name = node_name_is_valid(node);

	/* Not quoted: it may be a watch URL, with a ticket in it. */
	if (url_parse(is_name ? named : node, &endpoint->url) < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "A node is a name such as node-1, or a URL such as "
				 "http://node-1.example.com:7700.");
	if (!is_name && endpoint->token_is_from_file)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "The local manager's token is sent to no other URL; set "
				 "DESKBOX_TOKEN to that of the nodes.");
	return 0;
}

/* A ticket may not list, and reaches one session only. */
static int ask(struct client *client, struct roster *roster, json_t **ret_result,
	       struct fault *fault)
{
	bool is_ticket = client->ticket_role != NULL;
	struct client_request request = { .method = is_ticket ? "session.get" : "session.list" };
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = client_call(client, &request, &answer, fault);
	if (r < 0)
		return r;
	if (is_ticket)
		json_array_append(roster->sessions, answer.result);
	else
		json_array_extend(roster->sessions, json_object_get(answer.result, "sessions"));
	if (ret_result)
		*ret_result = take_ptr(&answer.result);
	return 0;
}

static int ask_each(const struct client *client, json_t *nodes, struct roster *roster,
		    struct fault *fault)
{
	const char *node;
	const json_t *unused;

	json_object_foreach(nodes, node, unused) {
		struct client other = { .endpoint = client->endpoint };

		if (locate(node, &other.endpoint, fault) < 0)
			return -EINVAL;
		if (ask(&other, roster, NULL, fault) < 0) {
			log_line("%s is left out. %s", node, fault->message);
			roster->silent_count++;
		}
		client_finish(&other);
	}
	if ((size_t)roster->silent_count == json_object_size(nodes))
		return fault_set(fault, FAULT_NOT_FOUND, "No node has answered.");
	return 0;
}

static int gather(struct client *client, const json_t *words, struct roster *roster,
		  struct fault *fault)
{
	bool is_one_node = strstr(client->endpoint.url.prefix, NODE_PATH_PREFIX) != NULL;
	AUTO_JSON json_t *nodes = json_object();
	AUTO_JSON json_t *result = NULL;

	roster->sessions = json_array();
	for (size_t i = 0; i < json_array_size(words); i++)
		add_nodes(nodes, json_string_value(json_array_get(words, i)));
	if (json_array_size(words) == 0 && !is_one_node)
		add_nodes(nodes, environment_get("DESKBOX_NODES"));
	if (json_object_size(nodes) > 0 && !client->ticket_role)
		return ask_each(client, nodes, roster, fault);

	int r = ask(client, roster, &result, fault);
	const char *node = field_text(result, "node");

	if (node && node_name_is_valid(node) && !is_one_node &&
	    !client->endpoint.token_is_from_file)
		snprintf(roster->chance_node, sizeof(roster->chance_node), "%s", node);
	return r;
}

int roster_list(struct client *client, const json_t *nodes, json_t **ret, struct fault *fault)
{
	AUTO_ROSTER struct roster roster = { 0 };
	static bool has_warned;

	int r = gather(client, nodes, &roster, fault);
	if (r < 0)
		return r;
	if (roster.chance_node[0] && !has_warned) {
		log_line("These are the sessions of the node %s alone. For a fleet, list its nodes "
			 "in DESKBOX_NODES.",
			 roster.chance_node);
		has_warned = true;
	}
	*ret = take_ptr(&roster.sessions);
	return roster.silent_count;
}

/* With a part of a fleet in sight, "the only session" could be anyone's. */
static int choose(const struct roster *roster, const char *prefix, char ret[SESSION_ID_SIZE],
		  struct fault *fault)
{
	if (!prefix && roster->silent_count > 0)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Not every node has answered; give the session's id.");

	int r = id_choose(roster->sessions, prefix, ret, fault);
	if (roster->chance_node[0] && (!prefix || (r < 0 && fault->kind == FAULT_NOT_FOUND)))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "Only the node %s was asked for its sessions; give a whole id, or "
				 "list the nodes in DESKBOX_NODES.",
				 roster->chance_node);
	return r;
}

int roster_resolve(struct client *client, const char *prefix, char ret[SESSION_ID_SIZE],
		   struct fault *fault)
{
	AUTO_ROSTER struct roster roster = { 0 };

	if (client->ticket_role && prefix && !id_matches(client->ticket_session, prefix))
		return fault_set(fault, FAULT_FORBIDDEN,
				 "The ticket in DESKBOX_TOKEN is for %s, and not for \"%s\".",
				 client->ticket_session, prefix);
	if (client->ticket_role || (prefix && id_is_whole(prefix))) {
		snprintf(ret, SESSION_ID_SIZE, "%s",
			 client->ticket_role ? client->ticket_session : prefix);
		return 0;
	}
	return gather(client, NULL, &roster, fault) ?: choose(&roster, prefix, ret, fault);
}
