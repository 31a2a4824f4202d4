#include "clients/cli/player.h"

#include <assert.h>
#include <openssl/sha.h>
#include <string.h>

#include "common/base64.h"
#include "common/embed.h"
#include "common/file.h"
#include "common/own.h"

EMBED(page_html, "clients/web/replay.html");
EMBED(page_style, "replay.bundle.css");
EMBED(page_script, "replay.bundle.js");

#define HEAD_MARK "<!-- policy and style -->"
#define DATA_MARK "<!-- recording and script -->"

/* Of the frames in one element, and so also about how much is held before it is written. */
#define PIECE_SIZE (768 * KIB)

/* After the first error it does nothing, so that only the end has to be checked. */
struct writer {
	int fd;
	struct buffer pending;
	int error;
};

static void flush(struct writer *writer)
{
	if (writer->error == 0)
		writer->error =
			file_write_all(writer->fd, writer->pending.data, writer->pending.size);
	writer->pending.size = 0;
}

static void put(struct writer *writer, const void *data, size_t size)
{
	if (writer->error == 0)
		writer->error = buffer_append(&writer->pending, data, size);
	if (writer->pending.size >= PIECE_SIZE)
		flush(writer);
}

static void put_text(struct writer *writer, const char *text)
{
	put(writer, text, strlen(text));
}

static void put_base64(struct writer *writer, const void *data, size_t size)
{
	if (writer->error == 0)
		writer->error = base64_encode(&writer->pending, data, size);
}

/* With no "<" in it, nothing can end the element that holds it, or open a comment there. */
static int put_json_line(json_t *json, void *context)
{
	struct writer *writer = context;
	AUTO_FREE char *text = json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII);
	const char *rest = text;

	if (!text)
		return writer->error = -ENOMEM;
	for (const char *mark; (mark = strchr(rest, '<')); rest = mark + 1) {
		put(writer, rest, (size_t)(mark - rest));
		put_text(writer, "\\u003c");
	}
	put_text(writer, rest);
	put_text(writer, "\n");
	return writer->error;
}

static void put_hash(struct writer *writer, const char *text)
{
	uint8_t hash[SHA256_DIGEST_LENGTH];

	put_text(writer, "'sha256-");
	put_base64(writer, SHA256((const uint8_t *)text, strlen(text), hash), sizeof(hash));
	put_text(writer, "'");
}

static void put_head(struct writer *writer)
{
	put_text(writer,
		 "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		 "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; "
		 "style-src ");
	put_hash(writer, page_style);
	put_text(writer, "; script-src ");
	put_hash(writer, page_script);
	put_text(writer, "\">\n<style>");
	put_text(writer, page_style);
	put_text(writer, "</style>");
}

/* It runs while the frames that follow it are still being read. */
static void put_script(struct writer *writer)
{
	put_text(writer, "<script type=\"module\" async>");
	put_text(writer, page_script);
	put_text(writer, "</script>\n");
}

static void put_events(struct writer *writer, const struct reel *reel)
{
	AUTO_JSON json_t *about = reel_describe(reel);

	json_object_set_new(about, "frames_size", json_integer((json_int_t)reel->frames_size));
	put_text(writer, "<script type=\"application/json\" id=\"about\">");
	put_json_line(about, writer);
	put_text(writer, "</script>\n<script type=\"application/jsonl\" id=\"events\">");
	if (writer->error == 0)
		writer->error = reel_read_events(reel, put_json_line, writer);
	put_text(writer, "</script>\n");
}

static void put_frames(struct writer *writer, const struct reel *reel)
{
	AUTO_FREE uint8_t *piece = must_alloc(PIECE_SIZE);

	for (uint64_t offset = 0; offset < reel->frames_size && writer->error == 0;) {
		uint64_t left = reel->frames_size - offset;

		ssize_t got = pread(reel->frames_fd, piece,
				    left < PIECE_SIZE ? (size_t)left : PIECE_SIZE, (off_t)offset);
		if (got <= 0) {
			writer->error = got < 0 ? -errno : -ENODATA;
			return;
		}
		put_text(writer, "<script type=\"text/plain\" class=\"frames\">");
		put_base64(writer, piece, (size_t)got);
		put_text(writer, "</script>\n");
		offset += (uint64_t)got;
	}
}

/* Writes the template up to a mark, and returns what follows that. */
static const char *put_until(struct writer *writer, const char *template, const char *mark)
{
	const char *found = strstr(template, mark);

	assert(found);
	put(writer, template, (size_t)(found - template));
	return found + strlen(mark);
}

int player_write(int fd, const struct reel *reel)
{
	struct writer writer = { .fd = fd };

	const char *rest = put_until(&writer, page_html, HEAD_MARK);
	put_head(&writer);
	rest = put_until(&writer, rest, DATA_MARK);
	put_events(&writer, reel);
	put_script(&writer);
	put_frames(&writer, reel);
	put_text(&writer, rest);
	flush(&writer);
	buffer_finish(&writer.pending);
	return writer.error;
}
