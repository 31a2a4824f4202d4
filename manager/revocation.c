#include "manager/revocation.h"

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/control.h"
#include "manager/describe.h"
#include "manager/forward.h"
#include "manager/visit.h"

int revocation_check(const struct session *session, const struct grant *grant, struct fault *fault)
{
	const json_t *record = session->record;

	if (!text_equal(grant->session, session->id) ||
	    (grant->key_number == field_integer(record, "key_number") &&
	     !field_exists(json_object_get(record, "revoked"), grant->identity)))
		return 0;
	return fault_set(fault, FAULT_FORBIDDEN, "The ticket has been revoked.");
}

const char *revocation_url_nonce(const struct session *session, enum role role)
{
	const json_t *nonces = json_object_get(session->record, "url_nonces");

	return field_text(nonces, access_role_name(role)) ?: "0";
}

static json_t *copy_unexpired(const struct session *session)
{
	json_t *kept = json_object();
	const char *identity;
	json_t *expiry;

	json_object_foreach(json_object_get(session->record, "revoked"), identity, expiry)
		if (!access_has_expired(
			    &(struct grant){ .expires_ms = json_integer_value(expiry) }))
			json_object_set(kept, identity, expiry);
	return kept;
}

static json_t *renew_url_nonce(const struct session *session, enum role role)
{
	json_t *nonces = json_copy(json_object_get(session->record, "url_nonces")) ?: json_object();
	char nonce[2 * ACCESS_NONCE_BYTES + 1];

	access_random_hex(ACCESS_NONCE_BYTES, nonce);
	json_object_set_new(nonces, access_role_name(role), json_string(nonce));
	return nonces;
}

/* These two fill in the change to the record. */
static int revoke_one(const struct session *session, const char *ticket, json_t *change,
		      struct fault *fault)
{
	struct grant grant;

	if (access_ticket_parse(ticket, &grant) < 0 ||
	    !access_ticket_is_signed(ticket, field_text(session->record, "key")))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"ticket\" is not one of this session's, or all of those have "
				 "been revoked since it was made.");

	json_t *revoked = copy_unexpired(session);
	json_object_set_new(change, "revoked", revoked);
	if (!access_has_expired(&grant))
		json_object_set_new(revoked, grant.identity, json_integer(grant.expires_ms));
	if (json_object_size(revoked) > REVOKED_MAX)
		return fault_set(fault, FAULT_CAPACITY,
				 "The session has %d revoked tickets that have not expired; revoke "
				 "with \"all\", which empties that list.",
				 REVOKED_MAX);

	AUTO_FREE char *in_urls = describe_ticket(session, grant.role);
	if (text_equal(ticket, in_urls))
		json_object_set_new(change, "url_nonces", renew_url_nonce(session, grant.role));
	return 0;
}

static void revoke_all(const struct session *session, json_t *change)
{
	char key[2 * ACCESS_KEY_BYTES + 1];

	access_random_hex(ACCESS_KEY_BYTES, key);
	json_object_update_new(change, json_pack("{ss sI s{}}", "key", key, "key_number",
						 field_integer(session->record, "key_number") + 1,
						 "revoked"));
}

static int make_change(const struct call *call, json_t *change, struct fault *fault)
{
	const char *ticket = field_text(call->params, "ticket");

	if (field_is_true(call->params, "all") == (ticket != NULL))
		return fault_set(fault, FAULT_INVALID_PARAMS, "Give either \"ticket\" or \"all\".");
	if (ticket)
		return revoke_one(call->session, ticket, change, fault);
	revoke_all(call->session, change);
	return 0;
}

static void on_saved(struct peer_answer *answer, void *call)
{
	if (answer->fault)
		forward_fail(call, answer->fault);
	else
		call_reply(call, NULL);
}

/* It holds at once, and is answered when it would also outlast this manager. */
void revocation_run(struct call *call)
{
	struct session *session = call->session;
	AUTO_JSON json_t *change = json_object();
	struct fault fault;

	if (make_change(call, change, &fault) < 0) {
		call_fail(call, &fault);
		return;
	}
	json_object_update(session->record, change);
	visit_dismiss_revoked(session);
	control_review(session);

	const struct peer_request request = {
		.method = "keeper.amend",
		.params = take_ptr(&change),
		.on_answer = on_saved,
		.context = call,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};
	if (session_ask(session, WORKER_KEEPER, &request, &fault) < 0)
		call_fail(call, &fault);
}
