#include "manager/listeners.h"

#include "common/log.h"
#include "common/own.h"
#include "common/text.h"
#include "manager/address.h"
#include "manager/tls.h"

#define LOCAL_ADDRESS "127.0.0.1:0"

/* How this machine reaches that address, to be freed. */
static char *host_of(const union address *address)
{
	char host[ADDRESS_HOST_SIZE] = "";

	address_format_host(address, host);
	return must_strdup(text_equal(host, "0.0.0.0") ? "127.0.0.1"
			   : text_equal(host, "[::]")  ? "[::1]"
						       : host);
}

static int open_plain(struct listeners *listeners, const char *text, struct fault *fault)
{
	union address address;

	listeners->plain_fd = address_listen(text, &address, fault);
	if (listeners->plain_fd < 0)
		return listeners->plain_fd;

	AUTO_FREE char *host = host_of(&address);
	listeners->local_url = must_format("http://%s:%u", host, ntohs(address.v4.sin_port));
	listeners->is_exposed = !address_is_loopback(&address);
	return 0;
}

static int open_tls(struct listeners *listeners, const char *text, struct fault *fault)
{
	union address address;

	listeners->tls_fd = address_listen(text, &address, fault);
	if (listeners->tls_fd < 0)
		return listeners->tls_fd;

	uint16_t port = ntohs(address.v4.sin_port);
	AUTO_FREE char *host = host_of(&address);
	AUTO_FREE char *name = tls_covers(host) ? NULL : tls_first_name();
	listeners->url = must_format("https://%s:%u", host, port);
	listeners->tls_url = must_format("https://%s:%u", name ?: host, port);
	return 0;
}

int listeners_init(struct listeners *listeners, const struct config *config, struct fault *fault)
{
	if (config->tls_cert)
		return tls_init(config->tls_cert, config->tls_key, fault)
			       ?: open_tls(listeners, config->listen, fault)
			       ?: open_plain(listeners, LOCAL_ADDRESS, fault);

	int r = open_plain(listeners, config->listen, fault);
	if (r == 0)
		listeners->url = must_strdup(listeners->local_url);
	return r;
}

void listeners_finish(struct listeners *listeners)
{
	close_fd(&listeners->plain_fd);
	close_fd(&listeners->tls_fd);
	free(listeners->url);
	free(listeners->local_url);
	free(listeners->tls_url);
	tls_finish();
}

void listeners_warn(const struct listeners *listeners, const struct config *config)
{
	if (listeners->is_exposed)
		log_warning(
			"%s is beyond loopback and has no TLS, so the token and all that sessions "
			"show cross the network in the clear: give --tls-cert and --tls-key, "
			"unless that network is private.",
			config->listen);
}
