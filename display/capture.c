#include "display/capture.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <xcb/damage.h>
#include <xcb/shm.h>
#include <xcb/xfixes.h>

#include "common/limits.h"
#include "common/own.h"

/* The screen is fetched in bands, each no wider than its damage. */
#define BAND_ROWS CANVAS_TILE_SIDE
#define BANDS_MAX howmany(SCREEN_HEIGHT_MAX, BAND_ROWS)

/* Room for the largest screen, so that a resize needs no new memory. Unused pages cost nothing. */
#define SHARED_SIZE (sizeof(uint32_t) * SCREEN_WIDTH_MAX * SCREEN_HEIGHT_MAX)

/* Damage in more pieces than this is taken as the rectangle around them. */
#define DAMAGE_RECTS_MAX 1024

/* The columns from left up to right. */
struct span {
	int left;
	int right;
};

struct capture {
	struct xlink *link;
	struct xlink_listener listener;
	SLIST_HEAD(, capture_observer) observers;
	struct canvas canvas;

	/* The rest belongs to one connection. */
	int damage_event;
	xcb_damage_damage_t damage;
	xcb_xfixes_region_t region;
	xcb_shm_seg_t segment;
	uint32_t *shared; /* The server can write here at any time, so it holds only pixels. */
	bool needs_all;
	struct rect extents; /* Around the damage that was collected last. */
};

static void tell_observers(struct capture *capture)
{
	struct capture_observer *observer;

	SLIST_FOREACH(observer, &capture->observers, next)
		observer->on_damage(observer->context);
}

/* Sealed, because a server that shrank the file would kill this process with SIGBUS. */
static int share_memory(struct capture *capture)
{
	xcb_connection_t *x = xlink_connection(capture->link);
	AUTO_CLOSE int fd = memfd_create("screen", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || ftruncate(fd, SHARED_SIZE) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return -errno;

	void *shared = mmap(NULL, SHARED_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		return -errno;

	capture->shared = shared;
	capture->segment = xcb_generate_id(x);
	xcb_shm_attach_fd(x, capture->segment, take_fd(&fd), false);
	return 0;
}

static int on_open(void *context)
{
	struct capture *capture = context;
	struct xlink *link = capture->link;
	xcb_connection_t *x = xlink_connection(link);

	int first_event = xlink_require(link, &xcb_damage_id);
	if (first_event < 0 || xlink_require(link, &xcb_xfixes_id) < 0 ||
	    xlink_require(link, &xcb_shm_id) < 0)
		return -EPROTO;

	/* These two take no other request until they have heard the client's version. */
	xcb_discard_reply(x, xcb_xfixes_query_version(x, XCB_XFIXES_MAJOR_VERSION, 0).sequence);
	xcb_discard_reply(x, xcb_damage_query_version(x, XCB_DAMAGE_MAJOR_VERSION, 0).sequence);

	capture->damage_event = first_event + XCB_DAMAGE_NOTIFY;
	capture->needs_all = true;
	capture->region = xcb_generate_id(x);
	xcb_xfixes_create_region(x, capture->region, 0, NULL);

	/* At this level the server sends one event, and no other until the damage is collected. */
	capture->damage = xcb_generate_id(x);
	xcb_damage_create(x, capture->damage, xlink_setup(link)->root,
			  XCB_DAMAGE_REPORT_LEVEL_NON_EMPTY);
	return share_memory(capture);
}

static void on_event(const xcb_generic_event_t *event, void *context)
{
	struct capture *capture = context;

	if (event->response_type == capture->damage_event)
		tell_observers(capture);
}

static void on_close(void *context)
{
	struct capture *capture = context;

	if (capture->shared)
		munmap(take_ptr(&capture->shared), SHARED_SIZE);
	tell_observers(capture);
}

/* Widens the bands that rect touches. It may lie anywhere, on the screen or off it. */
static void add_damage(struct span *bands, const struct canvas *canvas, xcb_rectangle_t rect)
{
	struct span span = { MAX(rect.x, 0), MIN(rect.x + rect.width, canvas->width) };
	int top = MAX(rect.y, 0);
	int bottom = MIN(rect.y + rect.height, canvas->height);

	if (span.left >= span.right || top >= bottom)
		return;
	for (int i = top / BAND_ROWS; i < howmany(bottom, BAND_ROWS); i++) {
		bands[i].left = bands[i].right > 0 ? MIN(bands[i].left, span.left) : span.left;
		bands[i].right = MAX(bands[i].right, span.right);
	}
}

/* Collects the damage since the last call into bands, and gives the canvas the screen's size. */
static int collect_damage(struct capture *capture, struct span *bands)
{
	xcb_connection_t *x = xlink_connection(capture->link);
	const struct xsetup *setup = xlink_setup(capture->link);
	struct canvas *canvas = &capture->canvas;

	xcb_damage_subtract(x, capture->damage, XCB_NONE, capture->region);
	AUTO_FREE xcb_xfixes_fetch_region_reply_t *reply =
		xcb_xfixes_fetch_region_reply(x, xcb_xfixes_fetch_region(x, capture->region), NULL);
	if (!reply)
		return -EPROTO;

	/* News of a resize comes ahead of that reply. */
	xlink_dispatch(capture->link);
	capture->needs_all |= setup->width != canvas->width || setup->height != canvas->height;

	int r = canvas_resize(canvas, setup->width, setup->height);
	if (r < 0)
		return r;

	size_t count = (size_t)reply->length * 4 / sizeof(xcb_rectangle_t);
	if (capture->needs_all)
		add_damage(bands, canvas, (xcb_rectangle_t){ 0, 0, UINT16_MAX, UINT16_MAX });
	else if (count > DAMAGE_RECTS_MAX)
		add_damage(bands, canvas, reply->extents);
	else
		for (size_t i = 0; i < count; i++)
			add_damage(bands, canvas, xcb_xfixes_fetch_region_rectangles(reply)[i]);
	capture->needs_all = false;
	capture->extents = (struct rect){ reply->extents.x, reply->extents.y, reply->extents.width,
					  reply->extents.height };
	return 0;
}

static struct rect band_area(const struct canvas *canvas, const struct span *bands, int band)
{
	int top = band * BAND_ROWS;

	return (struct rect){ bands[band].left, top, bands[band].right - bands[band].left,
			      MIN(BAND_ROWS, canvas->height - top) };
}

/* Where in the shared memory the pixels of area go, counted in pixels. */
static size_t shared_offset(const struct canvas *canvas, struct rect area)
{
	return (size_t)area.y * (size_t)canvas->width;
}

static xcb_shm_get_image_cookie_t request_area(struct capture *capture, struct rect area)
{
	size_t offset = shared_offset(&capture->canvas, area) * sizeof(uint32_t);

	return xcb_shm_get_image(xlink_connection(capture->link), xlink_setup(capture->link)->root,
				 (int16_t)area.x, (int16_t)area.y, (uint16_t)area.width,
				 (uint16_t)area.height, UINT32_MAX, XCB_IMAGE_FORMAT_Z_PIXMAP,
				 capture->segment, (uint32_t)offset);
}

static int receive_area(struct capture *capture, struct rect area,
			xcb_shm_get_image_cookie_t cookie)
{
	AUTO_FREE xcb_shm_get_image_reply_t *reply =
		xcb_shm_get_image_reply(xlink_connection(capture->link), cookie, NULL);

	if (!reply || reply->depth != XSETUP_DEPTH ||
	    reply->size != (size_t)area.width * (size_t)area.height * sizeof(uint32_t))
		return -EPROTO;

	canvas_update(&capture->canvas, area,
		      capture->shared + shared_offset(&capture->canvas, area), (size_t)area.width);
	return 0;
}

static int fetch(struct capture *capture)
{
	xcb_connection_t *x = xlink_connection(capture->link);
	const struct canvas *canvas = &capture->canvas;
	struct span bands[BANDS_MAX] = { 0 };
	xcb_shm_get_image_cookie_t cookies[BANDS_MAX] = { 0 };

	/* Or a client could draw in between, and the bands would be of different frames. */
	xcb_grab_server(x);
	int r = collect_damage(capture, bands);
	for (int i = 0; i < BANDS_MAX; i++)
		if (bands[i].right > 0)
			cookies[i] = request_area(capture, band_area(canvas, bands, i));
	xcb_ungrab_server(x);
	xcb_flush(x);

	for (int i = 0; r == 0 && i < BANDS_MAX; i++)
		if (bands[i].right > 0)
			r = receive_area(capture, band_area(canvas, bands, i), cookies[i]);
	return r;
}

int capture_refresh(struct capture *capture, struct fault *fault)
{
	uint64_t version = capture->canvas.version;
	struct capture_observer *observer;

	xlink_enter(capture->link);

	int r = fetch(capture);
	if (r < 0)
		fault_errno(fault, r, "Cannot copy the screen");

	SLIST_FOREACH(observer, &capture->observers, next)
		if (observer->on_change && capture->canvas.version != version)
			observer->on_change(observer->context, capture->extents);
	return xlink_leave(capture->link, r, fault);
}

const struct canvas *capture_canvas(const struct capture *capture)
{
	return &capture->canvas;
}

void capture_observe(struct capture *capture, struct capture_observer *observer)
{
	SLIST_INSERT_HEAD(&capture->observers, observer, next);
}

struct capture *capture_new(struct xlink *link)
{
	struct capture *capture = must_alloc(sizeof(*capture));

	capture->link = link;
	capture->listener = (struct xlink_listener){
		.on_open = on_open,
		.on_event = on_event,
		.on_close = on_close,
		.context = capture,
	};
	xlink_listen(link, &capture->listener);
	return capture;
}
