#include "manager/tls.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <sys/socket.h>

#include "common/loop.h"
#include "common/own.h"
#include "manager/certificate.h"

/* For TLS 1.2. All of 1.3's have forward secrecy and authenticate what they encrypt. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-"

static SSL_CTX *context;

int tls_init(const char *certificate_path, const char *key_path, struct fault *fault)
{
	context = SSL_CTX_new(TLS_server_method());
	if (!context || !SSL_CTX_set_cipher_list(context, CIPHERS))
		return fault_set(fault, FAULT_INTERNAL,
				 "OpenSSL did not start: check its configuration file.");
	if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
		SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);

	/* No resumption: it would take a cache that strangers fill, or a key that never changes. */
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET |
					     SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE |
					  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
					  SSL_MODE_RELEASE_BUFFERS);
	return certificate_load(context, certificate_path, key_path, fault);
}

void tls_finish(void)
{
	SSL_CTX_free(take_ptr(&context));
}

static bool is_name(const char *text)
{
	return text[0] && text[0] != '.' && !text[strspn(text, NAME_CHARACTERS)];
}

bool tls_covers(const char *host)
{
	X509 *certificate = context ? SSL_CTX_get0_certificate(context) : NULL;
	size_t length = strlen(host);

	if (!certificate)
		return false;
	if (host[0] == '[' && host[length - 1] == ']') {
		AUTO_FREE char *address = must_format("%.*s", (int)length - 2, host + 1);

		return X509_check_ip_asc(certificate, address, 0) == 1;
	}
	return is_name(host) && (X509_check_ip_asc(certificate, host, 0) == 1 ||
				 X509_check_host(certificate, host, length, 0, NULL) == 1);
}

char *tls_first_name(void)
{
	GENERAL_NAMES *names = X509_get_ext_d2i(SSL_CTX_get0_certificate(context),
						NID_subject_alt_name, NULL, NULL);
	char *found = NULL;

	for (int i = 0; !found && i < sk_GENERAL_NAME_num(names); i++) {
		const GENERAL_NAME *name = sk_GENERAL_NAME_value(names, i);
		if (name->type != GEN_DNS)
			continue;

		AUTO_FREE char *text = must_format("%.*s", ASN1_STRING_length(name->d.dNSName),
						   ASN1_STRING_get0_data(name->d.dNSName));
		if (is_name(text))
			found = take_ptr(&text);
	}
	GENERAL_NAMES_free(names);
	return found;
}

SSL *tls_new(int fd)
{
	SSL *tls = SSL_new(context);

	if (tls && SSL_set_fd(tls, fd))
		return tls;
	SSL_free(tls);
	return NULL;
}

void tls_free(SSL *tls)
{
	SSL_free(tls);
}

/* What a call that has failed waits for, or -EPROTO. Each call begins with no errors queued. */
static int awaited(SSL *tls, int result)
{
	int error = SSL_get_error(tls, result);

	if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE)
		return error == SSL_ERROR_WANT_READ ? WATCH_READ : WATCH_WRITE;
	if (error != SSL_ERROR_ZERO_RETURN)
		SSL_set_shutdown(tls, SSL_SENT_SHUTDOWN | SSL_RECEIVED_SHUTDOWN);
	return -EPROTO;
}

int tls_handshake(SSL *tls)
{
	ERR_clear_error();

	int result = SSL_accept(tls);
	if (result != 1)
		return awaited(tls, result);

	/* With no ticket to carry our ACK, a client with Nagle's algorithm would wait 40 ms. */
	setsockopt(SSL_get_fd(tls), IPPROTO_TCP, TCP_QUICKACK, &(int){ 1 }, sizeof(int));
	return 0;
}

static ssize_t fail_with(int error)
{
	errno = error;
	return -1;
}

ssize_t tls_recv(SSL *tls, void *data, size_t size, int flags)
{
	size_t done = 0, n;

	ERR_clear_error();
	if (flags & MSG_PEEK)
		return SSL_peek_ex(tls, data, size, &n) ? (ssize_t)n
		       : awaited(tls, 0) > 0		? fail_with(EAGAIN)
							: 0;

	while (SSL_read_ex(tls, (char *)data + done, size - done, &n)) {
		done += n;
		if (size - done < TLS_RECORD_MAX)
			return (ssize_t)done;
	}
	if (awaited(tls, 0) > 0)
		return done > 0 ? (ssize_t)done : fail_with(EAGAIN);

	/* The end came behind those bytes. This keeps the socket readable, so that it is seen. */
	if (done > 0)
		shutdown(SSL_get_fd(tls), SHUT_RD);
	return (ssize_t)done;
}

ssize_t tls_send(SSL *tls, const void *data, size_t size)
{
	size_t done = 0, n;

	ERR_clear_error();
	while (done < size && SSL_write_ex(tls, (const char *)data + done, size - done, &n))
		done += n;
	if (done < size && awaited(tls, 0) < 0)
		return fail_with(EPIPE);
	return done > 0 || size == 0 ? (ssize_t)done : fail_with(EAGAIN);
}

bool tls_has_unread(const SSL *tls)
{
	return SSL_pending(tls) > 0;
}

void tls_say_goodbye(SSL *tls)
{
	if (!(SSL_get_shutdown(tls) & SSL_SENT_SHUTDOWN) && !SSL_want_write(tls))
		SSL_shutdown(tls);
}
