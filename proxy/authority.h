/*
 * The session's certificate authority. Only that session trusts it, and its key is nowhere but in
 * this process and in the memory that the keeper holds for the next one.
 */
#pragma once

#include <jansson.h>
#include <openssl/types.h>

#include "proxy/host.h"

#define AUTHORITY_KEY_MAX 256
#define AUTHORITY_CERTIFICATE_MAX 1024

/* Both as DER. All zeroes until the first proxy has filled it. */
struct authority_store {
	uint8_t key[AUTHORITY_KEY_MAX];
	uint8_t certificate[AUTHORITY_CERTIFICATE_MAX];
	size_t key_size;
	size_t certificate_size;
};

struct authority;

/* Borrows store, and makes a key and a certificate if it is empty. NULL if that fails. */
struct authority *authority_new(struct authority_store *store);
void authority_free(struct authority *authority);

/* Its certificate, as the base64 of DER. The caller owns the string. */
json_t *authority_certificate(const struct authority *authority);

/* A server's certificate for host, and its key. Both are borrowed until the next call. */
int authority_issue(struct authority *authority, const struct host *host, X509 **ret_certificate,
		    EVP_PKEY **ret_key);
