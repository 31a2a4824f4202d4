#include "manager/roots.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdbool.h>
#include <string.h>

#include "common/base64.h"
#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"

#define FILE_MAX MIB

/* Takes certificate. */
static int append_certificate(json_t *list, X509 *certificate)
{
	AUTO_BUFFER struct buffer text = { 0 };
	uint8_t *der = NULL;
	int size = i2d_X509(certificate, &der);

	int r = size > 0 ? base64_encode(&text, der, (size_t)size) : -ENOMEM;
	OPENSSL_free(der);
	X509_free(certificate);
	return r ?: json_array_append_new(list, json_stringn((const char *)text.data, text.size));
}

/* Whether there is a certificate, and none is damaged. */
static bool append_all(json_t *list, const struct buffer *pem)
{
	BIO *text = BIO_new_mem_buf(pem->data, (int)pem->size);
	X509 *certificate;
	int r = 0;

	while (r == 0 && text && (certificate = PEM_read_bio_X509(text, NULL, NULL, "")))
		r = append_certificate(list, certificate);

	bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
	ERR_clear_error();
	BIO_free(text);
	return r == 0 && reached_end && json_array_size(list) > 0;
}

int roots_read(const char *path, json_t *list, struct fault *fault)
{
	AUTO_BUFFER struct buffer pem = { 0 };

	int r = file_read(AT_FDCWD, path, FILE_MAX, &pem);
	if (r < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS, "Cannot read --upstream-ca %s: %s.",
				 path, strerror(-r));
	if (!append_all(list, &pem))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "--upstream-ca takes whole certificates in PEM form, unlike %s; "
				 "`openssl x509 -inform der` converts a binary one.",
				 path);
	return 0;
}
