#include "session/digest.h"

#include <openssl/sha.h>
#include <string.h>

#include "common/text.h"

EVP_MD_CTX *digest_new(void)
{
	EVP_MD_CTX *digest = EVP_MD_CTX_new();

	if (!digest || !EVP_DigestInit_ex(digest, EVP_sha256(), NULL))
		abort();
	return digest;
}

void digest_add(EVP_MD_CTX *digest, const void *data, size_t size)
{
	if (!EVP_DigestUpdate(digest, data, size))
		abort();
}

void digest_format(const EVP_MD_CTX *digest, char ret[PARCEL_DIGEST_SIZE])
{
	uint8_t bytes[SHA256_DIGEST_LENGTH];
	EVP_MD_CTX *copy = EVP_MD_CTX_new();

	if (!copy || !EVP_MD_CTX_copy_ex(copy, digest) || !EVP_DigestFinal_ex(copy, bytes, NULL))
		abort();
	EVP_MD_CTX_free(copy);
	text_hex(bytes, sizeof(bytes), stpcpy(ret, "sha256:"));
}

void digest_of(const void *data, size_t size, char ret[PARCEL_DIGEST_SIZE])
{
	EVP_MD_CTX *digest = digest_new();

	digest_add(digest, data, size);
	digest_format(digest, ret);
	EVP_MD_CTX_free(digest);
}
