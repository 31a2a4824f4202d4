#include "session/guest/xsize.h"

#include <stdbool.h>
#include <string.h>
#include <xcb/randr.h>

#include "common/own.h"
#include "session/guest/daemon.h"
#include "session/guest/xfollow.h"

#define TENTH_MM_PER_INCH 254

/* Xvfb has one screen, with one output on one CRTC. */
struct server {
	xcb_connection_t *x;
	xcb_window_t root;
	int width;
	int height;
};

static void server_finish(struct server *server)
{
	xcb_disconnect(server->x);
}

#define AUTO_SERVER __attribute__((cleanup(server_finish)))

/* Leaves the server grabbed, so that no client sees it half way, with its output off. */
static int server_init(struct server *server)
{
	xcb_connection_t *x = server->x = xcb_connect(DAEMON_DISPLAY, NULL);

	if (xcb_connection_has_error(x))
		return -ECONNREFUSED;
	server->root = xcb_setup_roots_iterator(xcb_get_setup(x)).data->root;

	xcb_discard_reply(x, xcb_randr_query_version(x, 1, 3).sequence);
	xcb_grab_server(x);

	AUTO_FREE xcb_get_geometry_reply_t *geometry =
		xcb_get_geometry_reply(x, xcb_get_geometry(x, server->root), NULL);
	if (!geometry)
		return -EPROTO;
	server->width = geometry->width;
	server->height = geometry->height;
	return 0;
}

/* With no mode, it turns the CRTC off. */
static int show_mode(xcb_connection_t *x, xcb_randr_crtc_t crtc, xcb_randr_output_t output,
		     xcb_randr_mode_t mode)
{
	xcb_randr_set_crtc_config_cookie_t cookie =
		xcb_randr_set_crtc_config(x, crtc, XCB_CURRENT_TIME, XCB_CURRENT_TIME, 0, 0, mode,
					  XCB_RANDR_ROTATION_ROTATE_0, mode != XCB_NONE, &output);
	AUTO_FREE xcb_randr_set_crtc_config_reply_t *reply =
		xcb_randr_set_crtc_config_reply(x, cookie, NULL);

	return reply && reply->status == XCB_RANDR_SET_CONFIG_SUCCESS ? 0 : -EPROTO;
}

/* The server refuses to drop the mode that it started with, which does no harm. */
static void drop_modes(xcb_connection_t *x, xcb_randr_output_t output,
		       const xcb_randr_get_screen_resources_current_reply_t *resources)
{
	const xcb_randr_mode_info_t *modes =
		xcb_randr_get_screen_resources_current_modes(resources);

	for (int i = 0; i < resources->num_modes; i++) {
		xcb_randr_delete_output_mode(x, output, modes[i].id);
		xcb_randr_destroy_mode(x, modes[i].id);
	}
}

static xcb_randr_mode_t make_mode(const struct server *server, int width, int height)
{
	AUTO_FREE char *name = must_format("%dx%d", width, height);
	const xcb_randr_mode_info_t info = {
		.width = (uint16_t)width,
		.height = (uint16_t)height,
		.name_len = (uint16_t)strlen(name),
	};
	AUTO_FREE xcb_randr_create_mode_reply_t *reply = xcb_randr_create_mode_reply(
		server->x,
		xcb_randr_create_mode(server->x, server->root, info, info.name_len, name), NULL);

	return reply ? reply->mode : XCB_NONE;
}

static uint32_t millimetres(int pixels)
{
	return (uint32_t)((pixels * TENTH_MM_PER_INCH + XSIZE_DPI * 5) / (XSIZE_DPI * 10));
}

/* Programs such as Chromium take the size from the output, so that needs a mode to match. */
static int set_size(const struct server *server, int width, int height)
{
	xcb_connection_t *x = server->x;
	AUTO_FREE xcb_randr_get_screen_resources_current_reply_t *resources =
		xcb_randr_get_screen_resources_current_reply(
			x, xcb_randr_get_screen_resources_current(x, server->root), NULL);

	if (!resources || resources->num_crtcs == 0 || resources->num_outputs == 0)
		return -EPROTO;

	xcb_randr_crtc_t crtc = xcb_randr_get_screen_resources_current_crtcs(resources)[0];
	xcb_randr_output_t output = xcb_randr_get_screen_resources_current_outputs(resources)[0];

	int r = show_mode(x, crtc, output, XCB_NONE);
	if (r < 0)
		return r;
	drop_modes(x, output, resources);

	xcb_randr_mode_t mode = make_mode(server, width, height);
	if (mode == XCB_NONE)
		return -EPROTO;
	xcb_randr_add_output_mode(x, output, mode);

	AUTO_FREE xcb_generic_error_t *error =
		xcb_request_check(x, xcb_randr_set_screen_size_checked(
					     x, server->root, (uint16_t)width, (uint16_t)height,
					     millimetres(width), millimetres(height)));
	return error ? -EPROTO : show_mode(x, crtc, output, mode);
}

int xsize_begin(int width, int height)
{
	AUTO_SERVER struct server server = { 0 };

	int r = server_init(&server);
	if (r < 0 || server.height != XSIZE_START_HEIGHT)
		return r;

	xcb_warp_pointer(server.x, XCB_NONE, server.root, 0, 0, 0, 0, (int16_t)(width / 2),
			 (int16_t)(height / 2));
	return set_size(&server, width, height);
}

int xsize_change(int width, int height)
{
	AUTO_SERVER struct server server = { 0 };

	int r = server_init(&server);
	if (r < 0 || (server.width == width && server.height == height))
		return r;

	xcb_window_t active = xfollow_active_window(server.x, server.root);

	r = set_size(&server, width, height);
	if (r < 0)
		return r;

	xcb_ungrab_server(server.x);
	xfollow_wait(server.x, server.root, width, height, active);
	return 0;
}
