#include "clients/cli/rfb_login.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <string.h>

#define VERSION_SIZE (sizeof(RFB_LOGIN_VERSION) - 1)
#define VERSION_START "RFB 003."
#define DES_KEY_SIZE 8

enum {
	SECURITY_NONE = 1,
	SECURITY_VNC = 2
};
enum {
	RESULT_OK,
	RESULT_FAILED
};

size_t rfb_login_wanted(const struct rfb_login *login)
{
	static const size_t sizes[] = { VERSION_SIZE, 1, RFB_LOGIN_CHALLENGE_SIZE, 0 };

	return sizes[login->stage];
}

static int append_u32(struct buffer *out, size_t value)
{
	uint32_t bytes = htonl((uint32_t)value);

	return buffer_append(out, &bytes, sizeof(bytes));
}

static uint8_t security_type(const struct rfb_login *login)
{
	return login->password ? SECURITY_VNC : SECURITY_NONE;
}

static int start_security(struct rfb_login *login, struct buffer *reply)
{
	login->stage = login->password ? RFB_LOGIN_AT_RESPONSE : RFB_LOGIN_DONE;
	if (login->password)
		return buffer_append(reply, login->challenge, sizeof(login->challenge));
	return login->minor_version == 8 ? append_u32(reply, RESULT_OK) : 0;
}

static int read_version(struct rfb_login *login, const uint8_t *message, struct buffer *reply)
{
	const uint8_t types[] = { 1, security_type(login) };
	int minor = 0;

	if (memcmp(message, VERSION_START, strlen(VERSION_START)) != 0 ||
	    message[VERSION_SIZE - 1] != '\n')
		return -EPROTO;
	for (size_t i = strlen(VERSION_START); i < VERSION_SIZE - 1; i++) {
		if (message[i] < '0' || message[i] > '9')
			return -EPROTO;
		minor = minor * 10 + message[i] - '0';
	}

	/* Any other version is to be taken as 3.3, in which the server alone chooses the type. */
	login->minor_version = minor == 7 || minor == 8 ? minor : 3;
	if (login->minor_version == 3)
		return append_u32(reply, security_type(login)) ?: start_security(login, reply);

	login->stage = RFB_LOGIN_AT_SECURITY;
	return buffer_append(reply, types, sizeof(types));
}

static uint8_t mirror(uint8_t byte)
{
	unsigned int mirrored = 0;

	for (int bit = 0; bit < 8; bit++)
		mirrored = mirrored << 1 | ((unsigned int)byte >> bit & 1);
	return (uint8_t)mirrored;
}

/*
 * The key is the password with each byte mirrored. OpenSSL 3 has DES only in its legacy provider,
 * but triple DES with one key three times is the same cipher.
 */
static int encrypt_challenge(const struct rfb_login *login, uint8_t *ret)
{
	size_t length = strlen(login->password);
	uint8_t key[3 * DES_KEY_SIZE] = { 0 };
	int size;

	for (size_t i = 0; i < sizeof(key); i++)
		if (i % DES_KEY_SIZE < length)
			key[i] = mirror((uint8_t)login->password[i % DES_KEY_SIZE]);

	EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
	bool is_done =
		cipher && EVP_EncryptInit_ex(cipher, EVP_des_ede3_ecb(), NULL, key, NULL) &&
		EVP_EncryptUpdate(cipher, ret, &size, login->challenge, sizeof(login->challenge));
	EVP_CIPHER_CTX_free(cipher);
	return is_done ? 0 : -ENOTSUP;
}

static int read_response(struct rfb_login *login, const uint8_t *message, struct buffer *reply)
{
	static const char reason[] = "The password is wrong, or has been used.";
	uint8_t expected[RFB_LOGIN_CHALLENGE_SIZE + EVP_MAX_BLOCK_LENGTH];

	int r = encrypt_challenge(login, expected);
	if (r < 0)
		return r;
	if (CRYPTO_memcmp(message, expected, RFB_LOGIN_CHALLENGE_SIZE) == 0) {
		login->stage = RFB_LOGIN_DONE;
		return append_u32(reply, RESULT_OK);
	}

	if (append_u32(reply, RESULT_FAILED) == 0 && login->minor_version == 8 &&
	    append_u32(reply, strlen(reason)) == 0)
		(void)buffer_append_text(reply, reason);
	return -EACCES;
}

int rfb_login_next(struct rfb_login *login, const uint8_t *message, struct buffer *reply)
{
	switch (login->stage) {
	case RFB_LOGIN_AT_VERSION:
		return read_version(login, message, reply);
	case RFB_LOGIN_AT_SECURITY:
		return message[0] == security_type(login) ? start_security(login, reply) : -EPROTO;
	case RFB_LOGIN_AT_RESPONSE:
		return read_response(login, message, reply);
	default:
		return -EPROTO;
	}
}
