/*
 * The pointer, drawn into the VNC viewers' copy of the screen. RFB can send a cursor's shape, but
 * viewers show that where their own mouse is, and a watcher wants to see where the agent's is.
 */
#pragma once

#include "common/loop.h"
#include "display/canvas.h"
#include "display/xlink.h"

struct sprite;

/*
 * It lasts as long as the process. After each sprite_draw, on_change is called once the pointer
 * may have moved or changed its shape, under the rules of an xlink_listener.
 */
struct sprite *sprite_new(struct xlink *link, loop_fn *on_change, void *context);

/*
 * copy is equal to screen, but for what the last call drew there. Puts the pointer in its present
 * place. The link is open and not entered.
 */
int sprite_draw(struct sprite *sprite, struct canvas *copy, const struct canvas *screen);
