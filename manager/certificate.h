/* The files of --tls-cert and --tls-key. */
#pragma once

#include <openssl/ssl.h>

#include "common/fault.h"

/* Gives them to context. The fault says what is wrong with which file. */
int certificate_load(SSL_CTX *context, const char *certificate_path, const char *key_path,
		     struct fault *fault);
