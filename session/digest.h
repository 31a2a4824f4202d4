/* SHA-256, written as images name their parts. */
#pragma once

#include <openssl/evp.h>

#include "session/parcel.h"

/* These abort without memory. The first call loads OpenSSL's files. */
EVP_MD_CTX *digest_new(void);
void digest_add(EVP_MD_CTX *digest, const void *data, size_t size);

/* Of all that has been added. May be repeated. */
void digest_format(const EVP_MD_CTX *digest, char ret[PARCEL_DIGEST_SIZE]);

void digest_of(const void *data, size_t size, char ret[PARCEL_DIGEST_SIZE]);
