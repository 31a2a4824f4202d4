#include "session/guest/roots.h"

#include <fcntl.h>
#include <string.h>

#include "common/base64.h"
#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"
#include "session/guest/settings.h"

/* update-ca-certificates builds the bundle anew, and takes in what it finds there. */
#define LOCAL_PATH "/usr/local/share/ca-certificates/deskbox.crt"
#define POLICY_PATH "/etc/chromium/policies/managed/deskbox-certificates.json"
#define PEM_LINE 64
#define PEM_BEGIN "-----BEGIN CERTIFICATE-----\n"
#define PEM_END "-----END CERTIFICATE-----\n"

/* In base64, this much of a certificate has the name of its issuer, if that is one of ours. */
#define ISSUER_SIZE ((size_t)3 * (PEM_LINE + 1))

static struct {
	const char *path;
	struct stat status;
} written[] = { { .path = LOCAL_PATH }, { .path = ROOTS_BUNDLE_PATH } };

static int append_pem(struct buffer *out, const json_t *certificate)
{
	int r = buffer_append_text(out, PEM_BEGIN);

	for (size_t at = 0; r == 0 && at < json_string_length(certificate); at += PEM_LINE)
		r = buffer_printf(out, "%.*s\n", PEM_LINE, json_string_value(certificate) + at);
	return r ?: buffer_append_text(out, PEM_END);
}

/* By its name too, since the earlier session may have removed its list. */
static bool is_earlier(const char *block, size_t size, const struct buffer *listed)
{
	AUTO_BUFFER struct buffer start = { 0 };

	if (listed->size > 0 && memmem(listed->data, listed->size, block, size))
		return true;
	return size > strlen(PEM_BEGIN) + ISSUER_SIZE &&
	       base64_decode(&start, block + strlen(PEM_BEGIN), ISSUER_SIZE) == 0 &&
	       start.size > 0 &&
	       memmem(start.data, start.size, AUTHORITY_NAME, strlen(AUTHORITY_NAME));
}

/* A snapshot's bundle has what its session was told to trust, and this one is not. */
static int append_without_earlier(struct buffer *out, const struct buffer *bundle)
{
	AUTO_BUFFER struct buffer listed = { 0 };
	const char *kept = (const char *)bundle->data, *block, *end = kept;

	(void)file_read(AT_FDCWD, LOCAL_PATH, ROOTS_BUNDLE_MAX, &listed);
	while ((block = strstr(end, PEM_BEGIN)) && (end = strstr(block, PEM_END))) {
		end += strlen(PEM_END);
		if (!is_earlier(block, (size_t)(end - block), &listed))
			continue;
		if (buffer_append(out, kept, (size_t)(block - kept)) < 0)
			return -ENOMEM;
		kept = end;
	}
	return buffer_append_text(out, kept);
}

/* Replaced and not appended to: the host's copy may belong to a user that the session lacks. */
static int extend_bundle(const struct buffer *pem, struct fault *fault)
{
	AUTO_BUFFER struct buffer found = { 0 };
	AUTO_BUFFER struct buffer bundle = { 0 };

	int r = buffer_append(&bundle, pem->data, pem->size)
			?: file_read(AT_FDCWD, ROOTS_BUNDLE_PATH, ROOTS_BUNDLE_MAX, &found)
			?: append_without_earlier(&bundle, &found);
	if (r < 0 && r != -ENOENT)
		return fault_errno(fault, r, "Cannot read " ROOTS_BUNDLE_PATH " in the session");
	return settings_put(ROOTS_BUNDLE_PATH, bundle.data, bundle.size, fault);
}

static int write_policy(json_t *certificates, struct fault *fault)
{
	AUTO_JSON json_t *policy = json_pack("{sO}", "CACertificates", certificates);
	AUTO_FREE char *text = json_dumps(policy, JSON_COMPACT);

	if (!text)
		return fault_errno(fault, -ENOMEM, "Cannot list the browser's certificates");
	return settings_put(POLICY_PATH, text, strlen(text), fault);
}

int roots_install(json_t *certificates, bool has_browser, struct fault *fault)
{
	AUTO_BUFFER struct buffer pem = { 0 };
	const json_t *certificate;
	size_t i;

	json_array_foreach(certificates, i, certificate)
		if (append_pem(&pem, certificate) < 0)
			return fault_errno(fault, -ENOMEM,
					   "Cannot list the session's certificates");

	int r = extend_bundle(&pem, fault) ?: settings_put(LOCAL_PATH, pem.data, pem.size, fault);
	for (i = 0; i < ARRAY_SIZE(written); i++)
		stat(written[i].path, &written[i].status);
	return r == 0 && has_browser ? write_policy(certificates, fault) : r;
}

bool roots_is_pristine(const char *path, const struct stat *status)
{
	for (size_t i = 0; i < ARRAY_SIZE(written); i++)
		if (text_equal(path, written[i].path))
			return status->st_size == written[i].status.st_size &&
			       status->st_ctim.tv_sec == written[i].status.st_ctim.tv_sec &&
			       status->st_ctim.tv_nsec == written[i].status.st_ctim.tv_nsec;
	return false;
}

void roots_set_variables(json_t *variables)
{
	/* httpx and uv read the first; requests and pip, the second. */
	json_object_set_new(variables, "SSL_CERT_FILE", json_string(ROOTS_BUNDLE_PATH));
	json_object_set_new(variables, "REQUESTS_CA_BUNDLE", json_string(ROOTS_BUNDLE_PATH));

	/* Not the bundle, which Node would parse at each start. */
	json_object_set_new(variables, "NODE_EXTRA_CA_CERTS", json_string(LOCAL_PATH));
}
