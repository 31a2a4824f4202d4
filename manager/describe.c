#include "manager/describe.h"

#include <stdio.h>

#include "common/field.h"
#include "common/own.h"
#include "manager/fleet.h"
#include "manager/forward.h"
#include "manager/http_cdp.h"
#include "manager/registry.h"
#include "manager/revocation.h"

/* A list does not wait long for one stuck keeper. */
#define LIST_TIMEOUT_MS 2000

struct listing {
	struct call *call;
	json_t *sessions; /* Oldest first, with null for each that has not answered. */
	size_t waiting;
};

struct listing_entry {
	struct listing *listing;
	struct session *session;
	size_t index;
};

char *describe_ticket(const struct session *session, enum role role)
{
	struct grant grant = { .role = role };

	snprintf(grant.session, sizeof(grant.session), "%s", session->id);
	return access_ticket_make(&grant, revocation_url_nonce(session, role),
				  field_text(session->record, "key"));
}

static json_t *watch_url(const struct client *client, const struct session *session, enum role role)
{
	AUTO_FREE char *ticket = describe_ticket(session, role);

	return json_sprintf("%s/v1/sessions/%s/watch#ticket=%s", client->base_url, session->id,
			    ticket);
}

static json_t *describe(const struct client *client, const struct session *session,
			const json_t *description)
{
	const json_t *record = session->record;
	json_t *info = json_pack(
		"{ss ss ss sb sO? sO? sO? sO? sO? sO}", "id", session->id, "kind",
		field_text(record, "kind"), "state", session->is_paused ? "paused" : "running",
		"warm", field_is_true(record, "warm"), "width", json_object_get(record, "width"),
		"height", json_object_get(record, "height"), "expires_at",
		json_object_get(description, "expires_at"), "limits",
		json_object_get(description, "limits"), "usage",
		json_object_get(description, "usage"), "labels", json_object_get(record, "labels"));

	json_object_set(info, "image", json_object_get(description, "image") ?: json_null());
	json_object_set(info, "snapshot", json_object_get(description, "snapshot") ?: json_null());
	json_object_set_new(info, "shares",
			    json_incref(json_object_get(description, "shares")) ?: json_array());
	json_object_set(info, "warning", json_object_get(description, "warning"));
	json_object_set(info, "idle_s", json_object_get(description, "idle_s") ?: json_null());
	json_object_set(info, "recording",
			json_object_get(description, "recording") ?: json_null());
	json_object_set(info, "secrets", json_object_get(record, "secrets"));
	if (client->grant.role == ROLE_PASS && field_exists(record, "width"))
		json_object_set_new(info, "control_url", watch_url(client, session, ROLE_CONTROL));
	if (client->grant.role == ROLE_TOKEN) {
		json_object_set_new(info, "watch_url", watch_url(client, session, ROLE_VIEW));
		json_object_set_new(info, "control_url", watch_url(client, session, ROLE_CONTROL));
	}
	if (client->grant.role == ROLE_TOKEN && field_exists(record, "width")) {
		AUTO_FREE char *ticket = describe_ticket(session, ROLE_AGENT);

		json_object_set_new(info, "cdp_url",
				    http_cdp_url(client->base_url, session->id, ticket));
	}
	return info;
}

void describe_reply(struct call *call, json_t *description)
{
	call_reply(call, describe(call->client, call->session, description));
}

static int ask_keeper(struct session *session, peer_answer_fn *on_answer, void *context,
		      uint64_t timeout_ms, struct fault *fault)
{
	const struct peer_request request = {
		.method = "keeper.describe",
		.on_answer = on_answer,
		.context = context,
		.timeout_ms = timeout_ms,
	};

	return session_ask(session, WORKER_KEEPER, &request, fault);
}

static void on_one_described(struct peer_answer *answer, void *call)
{
	if (answer->fault)
		forward_fail(call, answer->fault);
	else
		describe_reply(call, answer->result);
}

void describe_one(struct call *call)
{
	struct fault fault;

	if (ask_keeper(call->session, on_one_described, call, WORKER_TIMEOUT_MS, &fault) < 0)
		call_fail(call, &fault);
}

static void listing_count_down(struct listing *listing)
{
	if (--listing->waiting > 0)
		return;

	for (size_t i = json_array_size(listing->sessions); i-- > 0;)
		if (json_is_null(json_array_get(listing->sessions, i)))
			json_array_remove(listing->sessions, i);
	call_reply(listing->call, json_pack("{so ss*}", "sessions", listing->sessions, "node",
					    fleet_given_name()));
	free(listing);
}

/* A session whose keeper is stuck is listed, with null for what only the keeper knows. */
static void on_entry_described(struct peer_answer *answer, void *context)
{
	AUTO_FREE struct listing_entry *entry = context;
	struct listing *listing = entry->listing;

	if (entry->session->state == SESSION_RUNNING &&
	    (!answer->fault || answer->fault->kind != FAULT_INTERNAL))
		json_array_set_new(listing->sessions, entry->index,
				   describe(listing->call->client, entry->session, answer->result));
	session_release(entry->session);
	listing_count_down(listing);
}

static bool has_labels(const struct session *session, json_t *wanted)
{
	const json_t *labels = json_object_get(session->record, "labels");
	const char *name;
	json_t *value;

	json_object_foreach(wanted, name, value)
		if (!json_equal(value, json_object_get(labels, name)))
			return false;
	return true;
}

static void listing_add(struct listing *listing, struct session *session)
{
	AUTO_FREE struct listing_entry *entry = must_alloc(sizeof(*entry));
	struct fault fault;

	*entry = (struct listing_entry){ listing, session, json_array_size(listing->sessions) };
	if (ask_keeper(session, on_entry_described, entry, LIST_TIMEOUT_MS, &fault) < 0)
		return;

	session_hold(take_ptr(&entry)->session);
	json_array_append_new(listing->sessions, json_null());
	listing->waiting++;
}

void describe_all(struct call *call)
{
	struct listing *listing = must_alloc(sizeof(*listing));

	*listing = (struct listing){ .call = call, .sessions = json_array(), .waiting = 1 };
	for (struct session *session = NULL; (session = registry_next(session));)
		if (has_labels(session, json_object_get(call->params, "labels")))
			listing_add(listing, session);
	listing_count_down(listing);
}
