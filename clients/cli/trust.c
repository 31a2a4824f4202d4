#include "clients/cli/trust.h"

#include <string.h>

#include "clients/cli/environment.h"
#include "common/own.h"

static int load_authorities(SSL_CTX *context, struct fault *fault)
{
	const char *path = environment_get("DESKBOX_CA");

	if (!path) {
		SSL_CTX_set_default_verify_paths(context);
		return 0;
	}
	if (access(path, R_OK) < 0)
		return fault_set(fault, FAULT_INVALID_PARAMS, "Cannot read DESKBOX_CA %s (%s).",
				 path, strerror(errno));
	if (!SSL_CTX_load_verify_file(context, path))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "DESKBOX_CA %s holds no certificates in PEM form.", path);
	return 0;
}

SSL_CTX *trust_context(struct fault *fault)
{
	static SSL_CTX *context;

	if (context)
		return context;

	context = SSL_CTX_new(TLS_client_method());
	if (!context) {
		fault_format(fault, FAULT_INTERNAL,
			     "OpenSSL did not start: check its configuration file.");
		return NULL;
	}
	if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
		SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	if (load_authorities(context, fault) < 0)
		SSL_CTX_free(take_ptr(&context));
	return context;
}
