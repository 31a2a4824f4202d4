/*
 * The window manager of a headless session. Every window gets the whole screen, whatever it asks
 * for, and the one on top has the keyboard. jwm cannot do this: it obeys Chromium's minimum width
 * of 500 pixels even in fullscreen.
 *
 * It runs as agent, in a child of the guest, and trusts no program on X. Any of them can upset it,
 * as they can jwm.
 */
#pragma once

#define KIOSK_NAME "deskbox-kiosk"

/* What it writes to news_fd, a byte each. */
enum {
	KIOSK_NEWS_READY = 'R',
	KIOSK_NEWS_WINDOW = 'W', /* One has been mapped, or has left fullscreen. */
};

/* Blocks until the X server goes, and returns a negative errno. */
int kiosk_run(int news_fd);
