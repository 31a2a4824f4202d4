#include "clients/cli/reel.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "clients/cli/tape.h"
#include "common/field.h"
#include "common/file.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"

#define READ_SIZE (64 * KIB)

/*
 * A recording may have been copied from anywhere. Opening a FIFO would wait for ever, and a link
 * could put another file of the reader's into a page that is passed on.
 */
static int open_part(int shelf_fd, const char *id, const char *name, uint64_t *ret_size)
{
	AUTO_FREE char *path = must_format("%s/%s", id, name);
	AUTO_CLOSE int fd =
		openat(shelf_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return errno == ELOOP ? -EINVAL : -errno;
	if (!S_ISREG(status.st_mode))
		return -EINVAL;
	*ret_size = (uint64_t)status.st_size;
	return take_fd(&fd);
}

bool reel_is_live(int shelf_fd, const char *id)
{
	uint64_t size;
	AUTO_CLOSE int fd = open_part(shelf_fd, id, RECORDING_EVENTS_FILE, &size);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

/* Returns how many of the first `limit` bytes are whole events, or a negative errno. */
static int64_t walk_events(int fd, uint64_t limit, int (*each)(json_t *, void *), void *context)
{
	AUTO_BUFFER struct buffer unread = { 0 };
	uint64_t whole = 0;

	for (;;) {
		uint8_t *end = unread.size > 0 ? memchr(unread.data, '\n', unread.size) : NULL;
		size_t length = end ? (size_t)(end - unread.data) : unread.size;
		uint64_t offset = whole + unread.size;

		if (length > TAPE_LINE_MAX)
			return (int64_t)whole;
		if (end) {
			AUTO_JSON json_t *event = tape_parse_event(unread.data, length);
			int r = event ? each(event, context) : 0;
			if (r < 0 || !event)
				return r < 0 ? r : (int64_t)whole;
			buffer_consume(&unread, length + 1);
			whole += length + 1;
			continue;
		}

		size_t wanted = limit - offset < READ_SIZE ? (size_t)(limit - offset) : READ_SIZE;
		if (buffer_reserve(&unread, wanted) < 0)
			return -ENOMEM;
		ssize_t got =
			wanted ? pread(fd, unread.data + unread.size, wanted, (off_t)offset) : 0;
		if (got <= 0)
			return got < 0 ? -errno : (int64_t)whole;
		unread.size += (size_t)got;
	}
}

int reel_read_events(const struct reel *reel, int (*each)(json_t *event, void *context),
		     void *context)
{
	int64_t r = walk_events(reel->events_fd, reel->events_size, each, context);

	return r < 0 ? (int)r : 0;
}

static void note_time(struct reel *reel, double time)
{
	if (time > reel->last_time)
		reel->last_time = time;
}

static int note_event(json_t *event, void *context)
{
	struct reel *reel = context;
	const char *type = field_text(event, "type");

	note_time(reel, field_number(event, "time"));
	reel->has_end = text_equal(type, "ended");
	if (text_equal(type, "recording") && !reel->stop_reason && field_text(event, "reason"))
		reel->stop_reason = json_incref(json_object_get(event, "reason"));
	return 0;
}

static int survey_events(struct reel *reel, uint64_t size)
{
	int64_t r = walk_events(reel->events_fd, size, note_event, reel);

	reel->events_size = r < 0 ? 0 : (uint64_t)r;
	return r < 0 ? (int)r : 0;
}

static int survey_frames(struct reel *reel, uint64_t size)
{
	while (size - reel->frames_size >= TAPE_HEAD_SIZE) {
		uint8_t head[TAPE_HEAD_SIZE];
		struct tape_patch patch;

		ssize_t got = pread(reel->frames_fd, head, sizeof(head), (off_t)reel->frames_size);
		if (got < 0)
			return -errno;
		if (got < TAPE_HEAD_SIZE || tape_parse_patch(head, &patch) < 0 ||
		    patch.size > size - reel->frames_size)
			break;
		note_time(reel, patch.time);
		reel->frames_size += patch.size;
	}
	return 0;
}

static int survey_part(struct reel *reel, int shelf_fd, const char *name, int *ret_fd,
		       int (*survey)(struct reel *, uint64_t size))
{
	uint64_t size = 0;

	int fd = open_part(shelf_fd, reel->id, name, &size);
	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	*ret_fd = fd;
	reel->size += size;
	return survey(reel, size);
}

static int explain(const struct reel *reel, const char *name, int error, struct fault *fault)
{
	if (error == -EINVAL)
		return fault_set(fault, FAULT_INVALID_PATH,
				 "Cannot read the recording %s: its %s is not a plain file.",
				 reel->id, name);
	return fault_errno(fault, error, "Cannot read %s of the recording %s", name, reel->id);
}

static int read_meta(struct reel *reel, int shelf_fd, struct fault *fault)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct fault cause;
	uint64_t size;

	AUTO_CLOSE int fd = open_part(shelf_fd, reel->id, RECORDING_META_FILE, &size);
	int r = fd < 0 ? fd : file_read_all(fd, TAPE_META_MAX, &text);
	if (r < 0)
		return explain(reel, RECORDING_META_FILE, r, fault);

	r = tape_parse_meta(text.data, text.size, &reel->meta, &cause);
	if (r < 0)
		fault_format(fault, cause.kind, "Cannot read the recording %s: %s.", reel->id,
			     cause.message);
	return r;
}

int reel_open(struct reel *reel, int shelf_fd, const char *id, struct fault *fault)
{
	snprintf(reel->id, sizeof(reel->id), "%s", id);

	/* Asked first, or one that ends while it is being read would seem to be cut off. */
	reel->is_live = reel_is_live(shelf_fd, id);

	int r = read_meta(reel, shelf_fd, fault);
	if (r < 0)
		return r;
	reel->last_time = field_number(reel->meta, "started_at");

	r = survey_part(reel, shelf_fd, RECORDING_EVENTS_FILE, &reel->events_fd, survey_events);
	if (r < 0)
		return explain(reel, RECORDING_EVENTS_FILE, r, fault);
	r = survey_part(reel, shelf_fd, RECORDING_FRAMES_FILE, &reel->frames_fd, survey_frames);
	if (r < 0)
		return explain(reel, RECORDING_FRAMES_FILE, r, fault);
	if (reel->is_live && !reel->stop_reason && !reel->has_end)
		note_time(reel, loop_wall_time());
	return 0;
}

void reel_finish(struct reel *reel)
{
	json_decref(take_ptr(&reel->meta));
	json_decref(take_ptr(&reel->stop_reason));
	close_fd(&reel->events_fd);
	close_fd(&reel->frames_fd);
}

static const char *state_of(const struct reel *reel)
{
	if (reel->is_live)
		return "live";
	if (reel->stop_reason)
		return "stopped";
	return reel->has_end && reel->events_size + reel->frames_size == reel->size ? "ended"
										    : "cut";
}

json_t *reel_describe(const struct reel *reel)
{
	double started_at = field_number(reel->meta, "started_at");
	json_int_t duration_ms = (json_int_t)((reel->last_time - started_at) * 1000 + 0.5);
	json_t *labels = json_object_get(reel->meta, "labels");

	return json_pack("{ss sO so sf sf sI ss sO*}", "id", reel->id, "kind",
			 json_object_get(reel->meta, "kind"), "labels",
			 json_is_object(labels) ? json_incref(labels) : json_object(), "started_at",
			 started_at, "duration_s", (double)duration_ms / 1000, "size",
			 (json_int_t)reel->size, "state", state_of(reel), "reason",
			 reel->stop_reason);
}
