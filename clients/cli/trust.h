/* Whose certificates a manager may show: those in DESKBOX_CA's file, or else the system's. */
#pragma once

#include <openssl/ssl.h>

#include "common/fault.h"

/* Made on first use, which is slow, and kept until the process exits. NULL comes with a fault. */
SSL_CTX *trust_context(struct fault *fault);
