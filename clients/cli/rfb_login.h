/*
 * The server's side of RFB 3.3, 3.7 and 3.8, up to the end of authentication (RFC 6143, sections
 * 7.1 and 7.2, and appendix A). From there on the three are the same. It does no I/O.
 */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

#define RFB_LOGIN_VERSION "RFB 003.008\n"
#define RFB_LOGIN_CHALLENGE_SIZE 16
#define RFB_LOGIN_MESSAGE_MAX RFB_LOGIN_CHALLENGE_SIZE

/* VNC authentication uses no more of a password. */
#define RFB_LOGIN_PASSWORD_LENGTH 8

enum rfb_login_stage {
	RFB_LOGIN_AT_VERSION,
	RFB_LOGIN_AT_SECURITY,
	RFB_LOGIN_AT_RESPONSE,
	RFB_LOGIN_DONE,
};

/* Its owner fills in the first two, and sends RFB_LOGIN_VERSION. */
struct rfb_login {
	const char *password; /* Read when the viewer answers. NULL for no authentication. */
	uint8_t challenge[RFB_LOGIN_CHALLENGE_SIZE];

	enum rfb_login_stage stage;
	int minor_version;
};

/* The size of the viewer's next message. */
size_t rfb_login_wanted(const struct rfb_login *login);

/*
 * Reads that message, and appends to reply what is to be sent, also after an error. That is
 * -EACCES for a wrong password, and -EPROTO for what is not RFB.
 */
int rfb_login_next(struct rfb_login *login, const uint8_t *message, struct buffer *reply);
