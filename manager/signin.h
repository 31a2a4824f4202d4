/*
 * Signing in to the page of all sessions, which must never see the token. The token gets a code,
 * which works once and so can travel in a URL. The page trades the code for a pass.
 */
#pragma once

#include "common/fault.h"
#include "manager/access.h"

#define SIGNIN_CODES_MAX 256
#define SIGNIN_CODE_BYTES 16
#define SIGNIN_CODE_SIZE (2 * SIGNIN_CODE_BYTES + 1)

/* Passes are good for every manager with this token, also for the next one. */
void signin_init(const char *token);

/* Sets capacity if SIGNIN_CODES_MAX are waiting. Codes are lost when the manager stops. */
int signin_code_make(double ttl_s, double pass_ttl_s, char ret_code[SIGNIN_CODE_SIZE],
		     struct fault *fault);

/* The caller frees it. */
char *signin_pass_make(int64_t expires_ms);

/* Whether it is a good code or pass. This uses a code up, and its grant ends as its pass is to. */
bool signin_admit(const char *credential, struct grant *ret);
