/* Who may do what: the manager's token, and tickets signed with the key of one session. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/fault.h"
#include "common/limits.h"

#define ACCESS_TOKEN_MIN 8
#define ACCESS_TOKEN_MAX 512
#define ACCESS_KEY_BYTES 32
#define ACCESS_NONCE_BYTES 8
#define ACCESS_IDENTITY_BYTES 16
#define ACCESS_IDENTITY_SIZE (2 * ACCESS_IDENTITY_BYTES + 1)

/* Bits, so that a method can name a set of them. */
enum role {
	ROLE_VIEW = 1 << 0,
	ROLE_CONTROL = 1 << 1,
	ROLE_AGENT = 1 << 2,
	ROLE_TOKEN = 1 << 3,

	/* Of the page of all sessions: see signin.h. They are not among ROLES_ALL. */
	ROLE_PASS = 1 << 4,
	ROLE_CODE = 1 << 5,
};

#define ROLES_ALL (ROLE_VIEW | ROLE_CONTROL | ROLE_AGENT | ROLE_TOKEN)

/* What a credential allows. All zeroes allows nothing. */
struct grant {
	enum role role;
	char session[SESSION_ID_SIZE]; /* Empty for the token. */
	int64_t expires_ms;	       /* Since the epoch. 0 for as long as the session lasts. */
	int64_t key_number;	       /* Of the key that signed it: see revocation.h. */

	/* Tells callers apart, and is no credential: "token", or a digest of the ticket. */
	char identity[ACCESS_IDENTITY_SIZE];
};

/* Writes 2 * size random hex digits and a NUL. size is at most ACCESS_KEY_BYTES. */
void access_random_hex(size_t size, char *ret_text);

bool access_token_is_valid(const char *token);

/* Compares in a time that does not depend on where they differ. */
bool access_secrets_equal(const char *a, const char *b);

const char *access_role_name(enum role role);

/* The names of a set of roles, as an array. */
json_t *access_describe_roles(unsigned int roles);

/* The role of a ticket by its name, or 0. */
enum role access_ticket_role(const char *name);

/* Returns "SESSION.ROLE.EXPIRY.NONCE.SIGNATURE", to be freed. nonce is hex digits. */
char *access_ticket_make(const struct grant *grant, const char *nonce, const char *key);

/* Reads what a ticket claims, so that its session's key can be found. Returns -EINVAL. */
int access_ticket_parse(const char *ticket, struct grant *ret);

bool access_ticket_is_signed(const char *ticket, const char *key);

bool access_has_expired(const struct grant *grant);

/* The same, and sets forbidden. */
int access_check_expiry(const struct grant *grant, struct fault *fault);
