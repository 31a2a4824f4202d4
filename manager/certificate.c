#include "manager/certificate.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdbool.h>
#include <string.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/log.h"

#define FILE_MAX MIB

struct pem {
	struct buffer bytes;
	BIO *text;
};

#define AUTO_PEM __attribute__((cleanup(pem_finish)))

/* Either file may hold the key. */
static void pem_finish(struct pem *pem)
{
	BIO_free(pem->text);
	if (pem->bytes.size > 0)
		explicit_bzero(pem->bytes.data, pem->bytes.size);
	buffer_finish(&pem->bytes);
}

static int pem_read(struct pem *pem, const char *flag, const char *path, struct fault *fault)
{
	int r = file_read(AT_FDCWD, path, FILE_MAX, &pem->bytes);

	if (r == 0 && !(pem->text = BIO_new_mem_buf(pem->bytes.data, (int)pem->bytes.size)))
		r = -ENOMEM;
	if (r < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS, "Cannot read %s %s: %s.", flag, path,
				 strerror(-r));
	ERR_clear_error();
	return 0;
}

static int load_chain(SSL_CTX *context, const char *path, struct fault *fault)
{
	AUTO_PEM struct pem pem = { 0 };
	size_t count = 0;

	if (pem_read(&pem, "--tls-cert", path, fault) < 0)
		return -EINVAL;

	for (X509 *next; (next = PEM_read_bio_X509(pem.text, NULL, NULL, "")); count++) {
		long taken = count == 0 ? SSL_CTX_use_certificate(context, next)
					: SSL_CTX_add1_chain_cert(context, next);

		X509_free(next);
		if (!taken)
			return fault_set(
				fault, FAULT_INVALID_PARAMS,
				"OpenSSL refuses certificate %zu of --tls-cert %s: %s.", count + 1,
				path, ERR_reason_error_string(ERR_peek_last_error()) ?: "unusable");
	}
	if (count > 0 && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE)
		return 0;
	return fault_set(fault, FAULT_INVALID_PARAMS,
			 "--tls-cert takes whole certificates in PEM form, unlike %s; "
			 "`openssl x509 -inform der` converts a binary one.",
			 path);
}

/* Without this, OpenSSL would ask on the terminal. */
static int on_passphrase(char *passphrase, int size, int is_for_writing, void *was_asked)
{
	(void)is_for_writing;
	memset(passphrase, 0, (size_t)size);
	*(bool *)was_asked = true;
	return -1;
}

static int load_key(SSL_CTX *context, const char *path, const char *certificate_path,
		    struct fault *fault)
{
	AUTO_PEM struct pem pem = { 0 };
	bool is_encrypted = false;

	if (pem_read(&pem, "--tls-key", path, fault) < 0)
		return -EINVAL;

	EVP_PKEY *key = PEM_read_bio_PrivateKey(pem.text, NULL, on_passphrase, &is_encrypted);
	if (!key && is_encrypted)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--tls-key %s is encrypted; `openssl pkey` writes a copy with no "
				 "passphrase.",
				 path);
	if (!key)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--tls-key takes a private key in PEM form, unlike %s.", path);

	/* By itself, OpenSSL would keep a key of another type for a certificate yet to come. */
	bool matches = X509_check_private_key(SSL_CTX_get0_certificate(context), key) &&
		       SSL_CTX_use_PrivateKey(context, key);
	EVP_PKEY_free(key);
	if (!matches)
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"--tls-key %s does not match the first certificate in %s, which has "
			"to be the manager's own.",
			path, certificate_path);
	return 0;
}

int certificate_load(SSL_CTX *context, const char *certificate_path, const char *key_path,
		     struct fault *fault)
{
	if (load_chain(context, certificate_path, fault) < 0 ||
	    load_key(context, key_path, certificate_path, fault) < 0)
		return -EINVAL;

	/* The start goes on: sessions may be waiting for a manager, and local clients need none. */
	if (X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context))) < 0)
		log_warning("The certificate in %s has expired, and clients will refuse it.",
			    certificate_path);
	return 0;
}
