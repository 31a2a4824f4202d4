/*
 * The clipboard's messages: RFB's own, in Latin-1, and those of the Extended Clipboard
 * pseudo-encoding, in UTF-8. Text on our side is UTF-8 with LF. It does no I/O.
 *
 * libvncserver 0.9.14 has these too, but sends to every viewer, also in mid-handshake, and to an
 * older one with the wrong length or a mutex left locked.
 */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

/* The flags that start an extended message: formats, and then actions. */
#define RFB_CLIPBOARD_TEXT 1U
#define RFB_CLIPBOARD_CAPS (1U << 24)
#define RFB_CLIPBOARD_REQUEST (1U << 25)
#define RFB_CLIPBOARD_NOTIFY (1U << 27)
#define RFB_CLIPBOARD_PROVIDE (1U << 28)

/*
 * Reads the body of a ClientCutText, and appends its text, if any, to `text`. An older viewer's
 * reads as a PROVIDE. Text of more than CLIPBOARD_MAX bytes reads as empty, so that a paste after
 * it does not bring up something older. Returns -EPROTO for a malformed one.
 */
int rfb_clipboard_parse(const uint8_t *body, size_t size, bool is_extended, uint32_t *ret_flags,
			struct buffer *text);

/* These append a whole ServerCutText to out. */

/* action is CAPS, REQUEST or NOTIFY. */
int rfb_clipboard_write_action(struct buffer *out, uint32_t action);

/* For an older viewer, "?" stands for each character that Latin-1 lacks. */
int rfb_clipboard_write_text(struct buffer *out, const struct buffer *text, bool is_extended);
