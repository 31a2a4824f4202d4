#include "manager/signin.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>

#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

#define KEY_PURPOSE "deskbox pass 1"

/* A pass has the form of a ticket, with this in place of a session's id. */
#define PASS_SCOPE "all"

/* One that has expired is a free slot. */
static struct code {
	char text[SIGNIN_CODE_SIZE];
	double expires_at;
	double pass_ttl_s;
} codes[SIGNIN_CODES_MAX];

static char pass_key[2 * SHA256_DIGEST_LENGTH + 1];

void signin_init(const char *token)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];

	if (!HMAC(EVP_sha256(), token, (int)strlen(token), (const uint8_t *)KEY_PURPOSE,
		  strlen(KEY_PURPOSE), digest, NULL))
		abort();
	text_hex(digest, sizeof(digest), pass_key);
}

int signin_code_make(double ttl_s, double pass_ttl_s, char ret_code[SIGNIN_CODE_SIZE],
		     struct fault *fault)
{
	double now = loop_wall_time();

	for (struct code *code = codes; code < codes + ARRAY_SIZE(codes); code++) {
		if (code->expires_at > now)
			continue;
		*code = (struct code){ .expires_at = now + ttl_s, .pass_ttl_s = pass_ttl_s };
		access_random_hex(SIGNIN_CODE_BYTES, code->text);
		memcpy(ret_code, code->text, sizeof(code->text));
		return 0;
	}
	return fault_set(fault, FAULT_CAPACITY,
			 "%d sign-in codes are waiting to be used; use one, or let them expire.",
			 SIGNIN_CODES_MAX);
}

char *signin_pass_make(int64_t expires_ms)
{
	struct grant grant = { .role = ROLE_PASS, .session = PASS_SCOPE, .expires_ms = expires_ms };
	char nonce[2 * ACCESS_NONCE_BYTES + 1];

	access_random_hex(ACCESS_NONCE_BYTES, nonce);
	return access_ticket_make(&grant, nonce, pass_key);
}

static bool spend_code(const char *text, struct grant *ret)
{
	double now = loop_wall_time();

	for (struct code *code = codes; code < codes + ARRAY_SIZE(codes); code++) {
		if (code->expires_at <= now || !access_secrets_equal(text, code->text))
			continue;
		*ret = (struct grant){ .role = ROLE_CODE,
				       .expires_ms = (int64_t)((now + code->pass_ttl_s) * 1000) };
		*code = (struct code){ 0 };
		return true;
	}
	return false;
}

static bool verify_pass(const char *pass, struct grant *ret)
{
	const char *expiry = text_after(pass, PASS_SCOPE ".pass.");

	if (!expiry || !pass_key[0] || !access_ticket_is_signed(pass, pass_key))
		return false;

	/* It is signed, so it is as signin_pass_make wrote it. */
	struct grant claims = { .role = ROLE_PASS, .expires_ms = strtoll(expiry, NULL, 10) };
	if (access_has_expired(&claims))
		return false;
	*ret = claims;
	return true;
}

bool signin_admit(const char *credential, struct grant *ret)
{
	return verify_pass(credential, ret) || spend_code(credential, ret);
}
