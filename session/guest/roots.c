#include "session/guest/roots.h"

#include <string.h>

#include "common/base64.h"
#include "common/field.h"
#include "common/limits.h"
#include "common/own.h"
#include "session/guest/image.h"
#include "session/guest/settings.h"

/* update-ca-certificates builds the bundle anew, and takes in what it finds there. */
#define LOCAL_PATH "/usr/local/share/ca-certificates/deskbox.crt"
#define POLICY_PATH "/etc/chromium/policies/managed/deskbox-certificates.json"
#define PEM_LINE 64
#define PEM_BEGIN "-----BEGIN CERTIFICATE-----\n"
#define PEM_END "-----END CERTIFICATE-----\n"

/* In base64, this much of a certificate has the name of its issuer, if that is one of ours. */
#define ISSUER_SIZE ((size_t)3 * (PEM_LINE + 1))

/* Where Debian, Alpine, Red Hat and SUSE keep their lists. */
static const char *const bundles[] = {
	ROOTS_BUNDLE_PATH,
	"/etc/ssl/cert.pem",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
};

static const struct {
	const char *name;
	const char *fallback; /* NULL to leave it unset. */
} namers[] = {
	{ "SSL_CERT_FILE", ROOTS_BUNDLE_PATH },	     /* httpx and uv */
	{ "REQUESTS_CA_BUNDLE", ROOTS_BUNDLE_PATH }, /* requests and pip */
	{ "NODE_EXTRA_CA_CERTS", LOCAL_PATH }, /* Node would parse the bundle at each start. */
	{ "CURL_CA_BUNDLE", NULL },
	{ "GIT_SSL_CAINFO", NULL },
	{ "PIP_CERT", NULL },
};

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
	const char *kept = (const char *)bundle->data ?: "", *block, *end = kept;

	(void)settings_read(LOCAL_PATH, ROOTS_BUNDLE_MAX, &listed, NULL, &(struct fault){ 0 });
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
static int extend(const char *path, const char *source, const struct buffer *pem,
		  struct fault *fault)
{
	AUTO_BUFFER struct buffer found = { 0 };
	AUTO_BUFFER struct buffer bundle = { 0 };

	int r = settings_read(source, ROOTS_BUNDLE_MAX, &found, NULL, fault);
	if (r < 0)
		return r;
	if (buffer_append(&bundle, pem->data, pem->size) < 0 ||
	    append_without_earlier(&bundle, &found) < 0)
		return fault_errno(fault, -ENOMEM, "Cannot list the session's certificates");
	return settings_put(path, bundle.data, bundle.size, fault);
}

/* Lists are often links to one another, and each is to be extended once. */
static int extend_if_there(const char *path, const struct buffer *pem, struct fault *fault)
{
	AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
	struct stat status;

	if (!real || stat(real, &status) < 0 || !S_ISREG(status.st_mode) ||
	    settings_is_pristine(real, &status))
		return 0;
	return extend(real, real, pem, fault);
}

/* Commands are pointed to the first, so where it is missing it has to get another's authorities. */
static int extend_all(const struct buffer *pem, struct fault *fault)
{
	size_t source = 0;

	while (source + 1 < ARRAY_SIZE(bundles) && access(bundles[source], F_OK) < 0)
		source++;

	int r = extend(ROOTS_BUNDLE_PATH, bundles[source], pem, fault);
	for (size_t i = 1; i < ARRAY_SIZE(bundles) && r == 0; i++)
		r = extend_if_there(bundles[i], pem, fault);
	for (size_t i = 0; i < ARRAY_SIZE(namers) && r == 0; i++)
		r = extend_if_there(field_text(image_variables(), namers[i].name), pem, fault);
	return r;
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

	int r = extend_all(&pem, fault) ?: settings_put(LOCAL_PATH, pem.data, pem.size, fault);
	return r == 0 && has_browser ? write_policy(certificates, fault) : r;
}

void roots_set_variables(json_t *variables)
{
	for (size_t i = 0; i < ARRAY_SIZE(namers); i++)
		if (namers[i].fallback && !field_exists(variables, namers[i].name))
			json_object_set_new(variables, namers[i].name,
					    json_string(namers[i].fallback));
}
