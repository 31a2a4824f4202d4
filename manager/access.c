#include "manager/access.h"

#include <assert.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "common/launch.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

#define SIGNATURE_BYTES 16
#define TICKET_PARTS 5

void access_random_hex(size_t size, char *ret_text)
{
	uint8_t bytes[ACCESS_KEY_BYTES];

	assert(size <= sizeof(bytes));
	if (TEMP_FAILURE_RETRY(getrandom(bytes, size, 0)) != (ssize_t)size)
		abort();
	text_hex(bytes, size, ret_text);
}

bool access_token_is_valid(const char *token)
{
	size_t length = 0;

	while (token[length] > ' ' && token[length] < 0x7f)
		length++;
	return !token[length] && length >= ACCESS_TOKEN_MIN && length <= ACCESS_TOKEN_MAX;
}

bool access_secrets_equal(const char *a, const char *b)
{
	size_t length = strlen(a);

	return length == strlen(b) && CRYPTO_memcmp(a, b, length) == 0;
}

const char *access_role_name(enum role role)
{
	switch (role) {
	case ROLE_VIEW:
		return "view";
	case ROLE_CONTROL:
		return "control";
	case ROLE_AGENT:
		return "agent";
	case ROLE_PASS:
		return "pass";
	case ROLE_CODE:
		return "code";
	default:
		return "token";
	}
}

json_t *access_describe_roles(unsigned int roles)
{
	static const enum role order[] = {
		ROLE_TOKEN, ROLE_AGENT, ROLE_CONTROL, ROLE_VIEW, ROLE_PASS, ROLE_CODE,
	};
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		if (order[i] & roles)
			json_array_append_new(names, json_string(access_role_name(order[i])));
	return names;
}

enum role access_ticket_role(const char *name)
{
	for (enum role role = ROLE_VIEW; role < ROLE_TOKEN; role <<= 1)
		if (text_equal(name, access_role_name(role)))
			return role;
	return 0;
}

static void sign(const char *claims, size_t size, const char *key,
		 char ret_signature[2 * SIGNATURE_BYTES + 1])
{
	uint8_t digest[SHA256_DIGEST_LENGTH];

	if (!HMAC(EVP_sha256(), key, (int)strlen(key), (const uint8_t *)claims, size, digest, NULL))
		abort();
	text_hex(digest, SIGNATURE_BYTES, ret_signature);
}

char *access_ticket_make(const struct grant *grant, const char *nonce, const char *key)
{
	char signature[2 * SIGNATURE_BYTES + 1];
	AUTO_FREE char *claims =
		must_format("%s.%s.%" PRId64 ".%s", grant->session, access_role_name(grant->role),
			    grant->expires_ms, nonce);

	sign(claims, strlen(claims), key, signature);
	return must_format("%s.%s", claims, signature);
}

int access_ticket_parse(const char *ticket, struct grant *ret)
{
	AUTO_FREE char *copy = must_strdup(ticket);
	char *rest = copy;
	const char *parts[TICKET_PARTS];
	long long expires_ms;
	uint8_t digest[SHA256_DIGEST_LENGTH];

	for (size_t i = 0; i < TICKET_PARTS; i++)
		parts[i] = strsep(&rest, ".");
	if (rest || !parts[TICKET_PARTS - 1] || !launch_id_is_valid(parts[0]) ||
	    !access_ticket_role(parts[1]) ||
	    text_parse_integer(parts[2], 0, INT64_MAX, &expires_ms) < 0)
		return -EINVAL;

	*ret = (struct grant){ .role = access_ticket_role(parts[1]), .expires_ms = expires_ms };
	snprintf(ret->session, sizeof(ret->session), "%s", parts[0]);
	if (!SHA256((const uint8_t *)ticket, strlen(ticket), digest))
		abort();
	text_hex(digest, ACCESS_IDENTITY_BYTES, ret->identity);
	return 0;
}

bool access_ticket_is_signed(const char *ticket, const char *key)
{
	char expected[2 * SIGNATURE_BYTES + 1];
	const char *dot = strrchr(ticket, '.');

	if (!dot)
		return false;
	sign(ticket, (size_t)(dot - ticket), key, expected);
	return access_secrets_equal(dot + 1, expected);
}

bool access_has_expired(const struct grant *grant)
{
	return grant->expires_ms != 0 && loop_wall_time() * 1000 >= (double)grant->expires_ms;
}

int access_check_expiry(const struct grant *grant, struct fault *fault)
{
	if (!access_has_expired(grant))
		return 0;
	return fault_set(fault, FAULT_FORBIDDEN, "The ticket has expired.");
}
