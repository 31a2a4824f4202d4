/*
 * libvncserver waits for the rest of a message, and for a socket to take all that it writes, so one
 * slow viewer would freeze the others. Therefore it never sees a viewer's socket. Its descriptor is
 * a file in memory, the spool, which cannot block: we put one whole message there, the library
 * reads it and appends its answer, and we pass that on as fast as the viewer takes it. Nothing more
 * is read or encoded until the spool is empty, so a slow viewer skips frames and holds at most one.
 */
#include "display/viewer.h"

#include <fcntl.h>
#include <rfb/rfbregion.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include "common/file.h"
#include "common/own.h"
#include "display/ration.h"
#include "display/rfb_filter.h"

/* Also how much of one viewer's input is dealt with before the next has its turn. */
#define INPUT_SIZE (2 * RFB_FILTER_MESSAGE_MAX)

/* The library's regions are lists, which requests for scattered pixels would make endless. */
#define REGION_RECTS_MAX 256

struct viewer {
	int fd;
	rfbClientPtr client; /* Its sock is the spool, or -1 once the library has given up. */
	struct rfb_filter filter;
	struct seat *seat;

	uint8_t input[INPUT_SIZE];
	size_t input_size;

	/* The part of the spool that is still to be sent. */
	off_t output_start;
	off_t output_end;

	struct ration ration;
	bool is_resting;

	uint64_t created_ms;
	uint64_t progress_ms;
};

static bool is_sending(const struct viewer *viewer)
{
	return viewer->output_start < viewer->output_end;
}

static int flush(struct viewer *viewer, uint64_t now_ms)
{
	int spool = viewer->client->sock;

	while (is_sending(viewer)) {
		ssize_t n = sendfile(viewer->fd, spool, &viewer->output_start,
				     (size_t)(viewer->output_end - viewer->output_start));
		if (n < 0)
			return errno == EAGAIN ? 0 : -errno;
		if (n == 0)
			return -EIO;
		viewer->progress_ms = now_ms;
	}
	if (viewer->output_end == 0)
		return 0;

	/* Truncated and not written over, since the socket may still refer to the old pages. */
	viewer->output_start = viewer->output_end = 0;
	return ftruncate(spool, 0) < 0 || lseek(spool, 0, SEEK_SET) < 0 ? -errno : 0;
}

/* Starts to send what has been written to the spool, from `start` on. */
static int send_spool(struct viewer *viewer, size_t start, uint64_t now_ms)
{
	if (viewer->client->sock < 0)
		return -EPROTO;

	off_t end = lseek(viewer->client->sock, 0, SEEK_END);
	if (end < 0)
		return -errno;

	viewer->output_start = (off_t)start;
	viewer->output_end = end;
	viewer->progress_ms = now_ms;
	return flush(viewer, now_ms);
}

static void simplify(sraRegionPtr region)
{
	if (sraRgnCountRects(region) <= REGION_RECTS_MAX)
		return;

	sraRegionPtr box = sraRgnBBox(region);
	sraRgnOr(region, box);
	sraRgnDestroy(box);
}

static int feed(struct viewer *viewer, const struct rfb_message *message, uint64_t now_ms)
{
	rfbClientPtr client = viewer->client;

	if (pwrite(client->sock, message->bytes, message->size, 0) != (ssize_t)message->size)
		return -EIO;

	rfbProcessClientMessage(client);
	simplify(client->requestedRegion);
	simplify(client->modifiedRegion);
	return send_spool(viewer, message->size, now_ms);
}

static bool is_listening(const struct viewer *viewer)
{
	return !is_sending(viewer) && !seat_is_full(viewer->seat);
}

static int process_input(struct viewer *viewer, uint64_t now_ms)
{
	struct rfb_message message;
	size_t used = 0;
	int r = 0;

	viewer->filter.width = viewer->client->screen->width;
	viewer->filter.height = viewer->client->screen->height;

	while (r == 0 && is_listening(viewer)) {
		ssize_t n = rfb_filter_next(&viewer->filter, viewer->input + used,
					    viewer->input_size - used, &message);
		if (n < 0)
			r = (int)n;
		if (n <= 0)
			break;
		used += (size_t)n;

		r = ration_count_message(&viewer->ration, message.size > 0, now_ms);
		if (r == 0)
			r = seat_hear(viewer->seat, &message.input, now_ms);
		if (r == 0 && message.size > 0)
			r = feed(viewer, &message, now_ms);
		seat_flush(viewer->seat, now_ms);
	}
	viewer->input_size -= used;
	memmove(viewer->input, viewer->input + used, viewer->input_size);
	return r;
}

static int receive(struct viewer *viewer)
{
	size_t room = sizeof(viewer->input) - viewer->input_size;

	if (room == 0)
		return 0;

	ssize_t n = read(viewer->fd, viewer->input + viewer->input_size, room);
	if (n < 0)
		return errno == EAGAIN ? 0 : -errno;
	viewer->input_size += (size_t)n;
	return n > 0 ? 0 : -EPIPE;
}

/* Sends the clipboard's messages, and tells the seat when nothing is left to read. */
static int serve_seat(struct viewer *viewer, uint64_t now_ms)
{
	struct pollfd unread = { .fd = viewer->fd, .events = POLLIN };
	AUTO_BUFFER struct buffer messages = { 0 };

	if (is_sending(viewer))
		return 0;
	if (seat_is_draining(viewer->seat) && poll(&unread, 1, 0) == 0)
		seat_set_drained(viewer->seat);
	if (viewer->filter.stage != RFB_FILTER_AT_MESSAGES)
		return 0;

	int r = seat_speak(viewer->seat, &messages);
	if (r < 0 || messages.size == 0)
		return r;
	r = file_write_all(viewer->client->sock, messages.data, messages.size);
	return r < 0 ? r : send_spool(viewer, 0, now_ms);
}

static uint64_t patience_ends_ms(const struct viewer *viewer)
{
	if (viewer->filter.stage != RFB_FILTER_AT_MESSAGES)
		return viewer->created_ms + VIEWER_PATIENCE_MS;
	return is_sending(viewer) ? viewer->progress_ms + VIEWER_PATIENCE_MS : UINT64_MAX;
}

int viewer_exchange(struct viewer *viewer, uint64_t now_ms)
{
	int r = flush(viewer, now_ms);

	viewer->is_resting = now_ms < ration_ready_ms(&viewer->ration);
	/* First what has been read already, so that the end of the stream does not overtake it. */
	seat_flush(viewer->seat, now_ms);
	if (r == 0)
		r = process_input(viewer, now_ms);
	if (r == 0 && is_listening(viewer))
		r = receive(viewer);
	if (r == 0)
		r = process_input(viewer, now_ms);
	if (r == 0)
		r = serve_seat(viewer, now_ms);
	return r == 0 && now_ms >= patience_ends_ms(viewer) ? -ETIMEDOUT : r;
}

struct pollfd viewer_poll(const struct viewer *viewer)
{
	if (!is_sending(viewer) && seat_is_full(viewer->seat))
		return (struct pollfd){ .fd = -1 };
	return (struct pollfd){ .fd = viewer->fd, .events = is_sending(viewer) ? POLLOUT : POLLIN };
}

uint64_t viewer_deadline_ms(const struct viewer *viewer)
{
	return MIN(patience_ends_ms(viewer), seat_deadline_ms(viewer->seat));
}

uint64_t viewer_rest_end_ms(const struct viewer *viewer)
{
	return viewer->is_resting ? ration_ready_ms(&viewer->ration) : UINT64_MAX;
}

bool viewer_is_waiting(const struct viewer *viewer)
{
	return !is_sending(viewer) && !viewer->is_resting &&
	       !sraRgnEmpty(viewer->client->requestedRegion);
}

/* Both return the size of the update, and leave in the spool what is still to be sent of it. */
static ssize_t update_by_library(struct viewer *viewer)
{
	if (!rfbUpdateClient(viewer->client))
		return 0;
	return viewer->client->sock < 0 ? -EPROTO : lseek(viewer->client->sock, 0, SEEK_END);
}

static ssize_t update_by_tight(struct viewer *viewer, struct tight *tight)
{
	const struct buffer *message;

	int r = tight_update(tight, viewer->client, &message);
	if (r < 0 || message->size == 0)
		return r;

	ssize_t n = write(viewer->fd, message->data, message->size);
	if (n < 0 && errno != EAGAIN)
		return -errno;

	size_t sent = n < 0 ? 0 : (size_t)n;
	return file_write_all(viewer->client->sock, message->data + sent, message->size - sent)
		       ?: (ssize_t)message->size;
}

int viewer_update(struct viewer *viewer, struct tight *tight, size_t audience_size, uint64_t now_ms)
{
	if (!viewer_is_waiting(viewer))
		return 0;

	ssize_t size = tight_suits(viewer->client) ? update_by_tight(viewer, tight)
						   : update_by_library(viewer);
	if (size <= 0)
		return (int)size;

	ration_count_update(&viewer->ration, (size_t)size, audience_size, now_ms);
	return send_spool(viewer, 0, now_ms);
}

int viewer_follow_resize(struct viewer *viewer)
{
	rfbClientPtr client = viewer->client;

	if (viewer->filter.stage == RFB_FILTER_AT_MESSAGES && !client->useNewFBSize)
		return -ENOTSUP;
	return rfbSetTranslateFunction(client) ? 0 : -EPROTO;
}

/*
 * rfbNewClient needs a socket, and waits 100 ms to see whether a WebSocket request comes on it. So
 * it gets one that already holds a version line. It only peeks at that, and the socket then makes
 * way for the spool.
 */
static int open_client(struct viewer *viewer, rfbScreenInfoPtr screen)
{
	AUTO_CLOSE int spool = memfd_create("viewer", MFD_CLOEXEC);
	int pair[2];

	if (spool < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;

	AUTO_CLOSE int ours = pair[0];
	AUTO_CLOSE int theirs = pair[1];

	/* The library puts it in an fd_set. */
	if (theirs >= FD_SETSIZE)
		return -EMFILE;

	int r = file_write_all(ours, RFB_FILTER_VERSION, RFB_FILTER_VERSION_SIZE);
	if (r < 0)
		return r;

	viewer->client = rfbNewClient(screen, take_fd(&theirs));
	if (!viewer->client)
		return -ENOMEM;
	viewer->client->viewOnly = TRUE;

	/* The library's greeting went to the socket, so it is written again. */
	if (dup3(spool, viewer->client->sock, O_CLOEXEC) < 0)
		return -errno;
	return file_write_all(spool, RFB_FILTER_VERSION, RFB_FILTER_VERSION_SIZE);
}

int viewer_new(rfbScreenInfoPtr screen, int fd, struct seat *seat, uint64_t now_ms,
	       struct viewer **ret)
{
	struct viewer *viewer = must_alloc(sizeof(*viewer));

	viewer->fd = fd;
	viewer->seat = seat;
	viewer->created_ms = now_ms;

	int r = fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ? -errno : open_client(viewer, screen);
	if (r == 0)
		r = send_spool(viewer, 0, now_ms);
	if (r < 0) {
		viewer_free(viewer);
		return r;
	}
	*ret = viewer;
	return 0;
}

static bool has_hung_up(const struct viewer *viewer)
{
	struct pollfd state = { .fd = viewer->fd, .events = POLLRDHUP };

	return poll(&state, 1, 0) > 0 && (state.revents & POLLRDHUP);
}

/* A hang-up is often noticed by a write, while the last keys are still unread. */
static void hear_last_words(struct viewer *viewer, uint64_t now_ms)
{
	struct rfb_message message;

	for (;;) {
		ssize_t n = rfb_filter_next(&viewer->filter, viewer->input, viewer->input_size,
					    &message);
		if (n < 0 || (n == 0 && receive(viewer) < 0) || seat_is_full(viewer->seat) ||
		    seat_hear(viewer->seat, &message.input, now_ms) < 0)
			return;
		seat_flush(viewer->seat, now_ms);
		viewer->input_size -= (size_t)n;
		memmove(viewer->input, viewer->input + n, viewer->input_size);
	}
}

void viewer_free(struct viewer *viewer)
{
	if (!viewer)
		return;
	if (has_hung_up(viewer))
		hear_last_words(viewer, loop_now_ms());
	if (viewer->client && viewer->client->sock >= 0)
		rfbCloseClient(viewer->client);
	if (viewer->client)
		rfbClientConnectionGone(viewer->client);
	seat_free(viewer->seat);
	close_fd(&viewer->fd);
	free(viewer);
}
