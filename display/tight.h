/*
 * Updates in RFB's Tight encoding, each part compressed once for all the viewers. The library
 * keeps a zlib stream for each viewer, and so would do the work again for each. Here every
 * rectangle starts its stream afresh, which makes its bytes good for anyone.
 */
#pragma once

#include <rfb/rfb.h>

#include "common/buffer.h"
#include "display/canvas.h"

struct tight;

/* Borrows canvas. */
struct tight *tight_new(const struct canvas *canvas);
void tight_free(struct tight *tight);

/* Whether the client's next update can come from here. Otherwise it is the library's job. */
bool tight_suits(const rfbClientRec *client);

/*
 * Does what rfbUpdateClient would. *ret is the message, or empty if there is nothing to send, and
 * is valid until the next call.
 */
int tight_update(struct tight *tight, rfbClientPtr client, const struct buffer **ret);
