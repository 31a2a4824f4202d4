#include "proxy/authority.h"

#include <openssl/ec.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <stdio.h>

#include "common/base64.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"

/* Every client takes it, and a key is made in a fraction of a millisecond. */
#define CURVE "P-256"

#define DAY_S (24L * 3600)
#define VALID_DAYS 365
#define ISSUED_KEPT 64

struct authority {
	const struct authority_store *store;

	/* Loaded for the first certificate, which most sessions never need. */
	X509 *certificate;
	EVP_PKEY *key;
	EVP_PKEY *server_key; /* One for all hosts. */

	struct issued {
		struct host host;
		X509 *certificate;
	} issued[ISSUED_KEPT];
	size_t oldest;
};

/* A list of them ends with { 0 }. */
struct extension {
	int nid;
	const char *value;
};

static bool add_name_part(X509 *certificate, const char *field, const char *text)
{
	return X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_ASC,
					  (const uint8_t *)text, -1, -1, 0);
}

/* The name has a random part, so that no client mistakes one session's authority for another's. */
static bool describe(X509 *certificate, const char *title, EVP_PKEY *key)
{
	uint64_t serial;
	char serial_text[2 * sizeof(serial) + 1];

	if (RAND_bytes((uint8_t *)&serial, sizeof(serial)) != 1)
		return false;
	text_hex(&serial, sizeof(serial), serial_text);

	AUTO_FREE char *name = must_format("%s %s", title, serial_text);
	return X509_set_version(certificate, X509_VERSION_3) &&
	       ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
	       X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_S) &&
	       X509_gmtime_adj(X509_getm_notAfter(certificate), VALID_DAYS * DAY_S) &&
	       add_name_part(certificate, "O", "deskbox") &&
	       add_name_part(certificate, "CN", name) && X509_set_pubkey(certificate, key);
}

static bool sign(X509 *certificate, const struct extension *extensions, X509 *issuer,
		 EVP_PKEY *issuer_key)
{
	X509V3_CTX context = { 0 };
	bool ok = X509_set_issuer_name(certificate, X509_get_subject_name(issuer));

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	for (; ok && extensions->nid; extensions++) {
		X509_EXTENSION *extension =
			X509V3_EXT_nconf_nid(NULL, &context, extensions->nid, extensions->value);

		ok = extension && X509_add_ext(certificate, extension, -1);
		X509_EXTENSION_free(extension);
	}
	return ok && X509_sign(certificate, issuer_key, EVP_sha256()) > 0;
}

/* The certificate's size comes last, so a store that a crash left half filled is still empty. */
static bool save(struct authority_store *store, const X509 *certificate, const EVP_PKEY *key)
{
	int key_size = i2d_PrivateKey(key, NULL);
	int size = i2d_X509(certificate, NULL);

	if (key_size <= 0 || key_size > AUTHORITY_KEY_MAX || size <= 0 ||
	    size > AUTHORITY_CERTIFICATE_MAX ||
	    i2d_PrivateKey(key, &(uint8_t *){ store->key }) != key_size ||
	    i2d_X509(certificate, &(uint8_t *){ store->certificate }) != size)
		return false;
	store->key_size = (size_t)key_size;
	store->certificate_size = (size_t)size;
	return true;
}

static bool found(struct authority_store *store)
{
	static const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
		{ NID_key_usage, "critical,keyCertSign" },
		{ NID_subject_key_identifier, "hash" },
		{ 0 },
	};
	EVP_PKEY *key = EVP_EC_gen(CURVE);
	X509 *certificate = X509_new();

	bool ok = key && certificate && describe(certificate, AUTHORITY_NAME, key) &&
		  sign(certificate, extensions, certificate, key) && save(store, certificate, key);
	X509_free(certificate);
	EVP_PKEY_free(key);
	return ok;
}

struct authority *authority_new(struct authority_store *store)
{
	/* The proxy has no files, and so no openssl.cnf. */
	if (!OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL))
		return NULL;
	if (store->certificate_size == 0 && !found(store))
		return NULL;

	struct authority *authority = must_alloc(sizeof(*authority));
	authority->store = store;
	return authority;
}

void authority_free(struct authority *authority)
{
	if (!authority)
		return;
	for (size_t i = 0; i < ISSUED_KEPT; i++)
		X509_free(authority->issued[i].certificate);
	X509_free(authority->certificate);
	EVP_PKEY_free(authority->key);
	EVP_PKEY_free(authority->server_key);
	free(authority);
}

json_t *authority_certificate(const struct authority *authority)
{
	const struct authority_store *store = authority->store;
	AUTO_BUFFER struct buffer text = { 0 };

	if (base64_encode(&text, store->certificate, store->certificate_size) < 0)
		return NULL;
	return json_stringn((const char *)text.data, text.size);
}

static bool load(struct authority *authority)
{
	const struct authority_store *store = authority->store;

	if (!authority->certificate)
		authority->certificate = d2i_X509(NULL, &(const uint8_t *){ store->certificate },
						  (long)store->certificate_size);
	if (!authority->key)
		authority->key = d2i_PrivateKey(EVP_PKEY_EC, NULL, &(const uint8_t *){ store->key },
						(long)store->key_size);
	if (!authority->server_key)
		authority->server_key = EVP_EC_gen(CURVE);
	return authority->certificate && authority->key && authority->server_key;
}

static X509 *make_certificate(struct authority *authority, const struct host *host)
{
	/* A host has no comma or colon, so it cannot add to this list. */
	AUTO_FREE char *names = must_format("DNS:%s", host->name);
	const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:FALSE" },
		{ NID_key_usage, "critical,digitalSignature" },
		{ NID_ext_key_usage, "serverAuth" },
		{ NID_authority_key_identifier, "keyid" },
		{ NID_subject_alt_name, names },
		{ 0 },
	};
	X509 *certificate = X509_new();

	if (certificate && load(authority) &&
	    describe(certificate, "deskbox session server", authority->server_key) &&
	    sign(certificate, extensions, authority->certificate, authority->key))
		return certificate;
	X509_free(certificate);
	return NULL;
}

static struct issued *find_or_make(struct authority *authority, const struct host *host)
{
	for (size_t i = 0; i < ISSUED_KEPT && authority->issued[i].certificate; i++)
		if (host_equal(&authority->issued[i].host, host))
			return &authority->issued[i];

	X509 *certificate = make_certificate(authority, host);
	if (!certificate)
		return NULL;

	struct issued *issued = &authority->issued[authority->oldest];
	authority->oldest = (authority->oldest + 1) % ISSUED_KEPT;
	X509_free(issued->certificate);
	*issued = (struct issued){ *host, certificate };
	return issued;
}

int authority_issue(struct authority *authority, const struct host *host, X509 **ret_certificate,
		    EVP_PKEY **ret_key)
{
	const struct issued *issued = find_or_make(authority, host);
	if (!issued)
		return -ENOMEM;

	*ret_certificate = issued->certificate;
	*ret_key = authority->server_key;
	return 0;
}
