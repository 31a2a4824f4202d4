/*
 * A PNG's pixels are one zlib stream, which may be cut into IDAT chunks anywhere. Here each strip
 * is a chunk of its own. It starts with an empty history, ends on a byte boundary, and never
 * refers to the row above it, so it stays valid whatever happens to its neighbours. Only the
 * stream's checksum depends on all of them, and that can be combined from theirs.
 */
#include "display/strips.h"

#include <assert.h>
#include <endian.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <libyuv/convert_from_argb.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "common/limits.h"
#include "common/own.h"
#include "display/deflater.h"
#include "display/huffman.h"
#include "display/parallel.h"
#include "display/texture.h"

#define STRIP_ROWS CANVAS_TILE_SIDE
#define STRIPS_MAX howmany(SCREEN_HEIGHT_MAX, STRIP_ROWS)

/* A row of the stream: its filter, then red, green and blue for each pixel. */
#define RGB_SIZE ((size_t)3)
#define LINE_SIZE(width) (1 + (size_t)(width)*RGB_SIZE)
#define RAW_SIZE_MAX (STRIP_ROWS * LINE_SIZE(SCREEN_WIDTH_MAX))

enum filter {
	FILTER_NONE,
	FILTER_SUB,
	FILTER_UP,
};

struct strip {
	struct buffer chunk;
	uint32_t adler;
	size_t raw_size;
	int error;
};

struct strips {
	uint64_t version; /* Of the canvas that png shows. */
	struct buffer png;
	struct strip strip[STRIPS_MAX];
};

/* The strips that one call has to compress. */
struct batch {
	struct strips *strips;
	const struct canvas *canvas;
	int tops[STRIPS_MAX];
	size_t count;
};

/* Shared by all kept PNGs, encoded one at a time. Pages that no lane uses cost nothing. */
static struct scratch {
	struct deflater deflater;
	uint8_t raw[RAW_SIZE_MAX];
	uint8_t deflated[HUFFMAN_SIZE_MAX(RAW_SIZE_MAX)];
} scratches[PARALLEL_LANES_MAX];

struct strips *strips_new(void)
{
	return must_alloc(sizeof(struct strips));
}

void strips_free(struct strips *strips)
{
	if (!strips)
		return;
	for (size_t i = 0; i < STRIPS_MAX; i++)
		buffer_finish(&strips->strip[i].chunk);
	buffer_finish(&strips->png);
	free(strips);
}

static void put_u32(uint8_t *bytes, uint32_t value)
{
	value = htobe32(value);
	memcpy(bytes, &value, sizeof(value));
}

static int append_chunk(struct buffer *out, const char *type, const uint8_t *data, size_t size)
{
	int r = buffer_reserve(out, size + 12);
	if (r < 0)
		return r;

	uint8_t *chunk = out->data + out->size;
	put_u32(chunk, (uint32_t)size);
	memcpy(chunk + 4, type, 4);
	if (size > 0)
		memcpy(chunk + 8, data, size);
	put_u32(chunk + 8 + size, crc32_gzip_refl(0, chunk + 4, 4 + size));
	out->size += size + 12;
	return 0;
}

/* Takes from each byte the one `distance` before it. Backwards, so that it can be done in place. */
static void subtract_earlier(uint8_t *bytes, size_t size, size_t distance)
{
	/* Spelt out, because GCC 12 does not vectorise such a loop at -O2. */
	uint8_t block __attribute__((vector_size(16)));
	uint8_t earlier __attribute__((vector_size(16)));
	uint8_t *end = bytes + size;

	while ((size_t)(end - bytes) >= sizeof(block)) {
		end -= sizeof(block);
		memcpy(&block, end, sizeof(block));
		memcpy(&earlier, end - distance, sizeof(earlier));
		block -= earlier;
		memcpy(end, &block, sizeof(block));
	}
	while (end > bytes) {
		end--;
		*end = (uint8_t)(*end - *(end - distance));
	}
}

static void write_lines(uint8_t *raw, const struct canvas *canvas, int top, int rows, bool filtered)
{
	size_t line_size = LINE_SIZE(canvas->width);

	ARGBToRAW((const uint8_t *)canvas_row(canvas, top), canvas->width * (int)sizeof(uint32_t),
		  raw + 1, (int)line_size, canvas->width, rows);

	for (uint8_t *line = raw + (size_t)(rows - 1) * line_size; line > raw; line -= line_size) {
		line[0] = filtered ? FILTER_UP : FILTER_NONE;
		if (filtered)
			subtract_earlier(line + 1, line_size - 1, line_size);
	}
	raw[0] = filtered ? FILTER_SUB : FILTER_NONE;
	if (filtered)
		subtract_earlier(raw + 1 + RGB_SIZE, line_size - 1 - RGB_SIZE, RGB_SIZE);
}

static int encode_strip(struct strip *strip, const struct canvas *canvas, int top,
			struct scratch *scratch)
{
	int rows = MIN(STRIP_ROWS, canvas->height - top);
	enum texture texture = texture_of(canvas, top, rows);

	write_lines(scratch->raw, canvas, top, rows, texture != TEXTURE_SHARP);
	strip->raw_size = (size_t)rows * LINE_SIZE(canvas->width);
	strip->adler = isal_adler32(1, scratch->raw, strip->raw_size);

	ssize_t size = texture == TEXTURE_GRAINY
			       ? huffman_deflate(scratch->raw, strip->raw_size, scratch->deflated)
			       : deflater_run(&scratch->deflater, scratch->raw, strip->raw_size,
					      scratch->deflated, sizeof(scratch->deflated));
	if (size < 0)
		return (int)size;

	buffer_consume(&strip->chunk, strip->chunk.size);
	return append_chunk(&strip->chunk, "IDAT", scratch->deflated, (size_t)size);
}

static void encode_one_of_batch(void *context, size_t index, size_t lane)
{
	const struct batch *batch = context;
	int top = batch->tops[index];
	struct strip *strip = &batch->strips->strip[top / STRIP_ROWS];

	strip->error = encode_strip(strip, batch->canvas, top, &scratches[lane]);
}

static int append_head(struct buffer *png, const struct canvas *canvas)
{
	static const uint8_t zlib_header[] = { 0x78, 0x01 };
	uint8_t header[13] = { [8] = 8 /* Bits in a channel. */, [9] = 2 /* RGB. */ };

	put_u32(header, (uint32_t)canvas->width);
	put_u32(header + 4, (uint32_t)canvas->height);

	int r = buffer_append_text(png, "\x89PNG\r\n\x1a\n");
	if (r == 0)
		r = append_chunk(png, "IHDR", header, sizeof(header));
	return r < 0 ? r : append_chunk(png, "IDAT", zlib_header, sizeof(zlib_header));
}

static int append_tail(struct buffer *png, uint32_t adler)
{
	uint8_t end[6] = { 0x03, 0x00 }; /* An empty final block, then the checksum. */

	put_u32(end + 2, adler);

	int r = append_chunk(png, "IDAT", end, sizeof(end));
	return r < 0 ? r : append_chunk(png, "IEND", NULL, 0);
}

static int assemble(struct strips *strips, const struct canvas *canvas)
{
	struct buffer *png = &strips->png;
	uLong adler = 1;

	buffer_consume(png, png->size);

	int r = append_head(png, canvas);
	for (int i = 0; r == 0 && i < howmany(canvas->height, STRIP_ROWS); i++) {
		const struct strip *strip = &strips->strip[i];

		adler = adler32_combine(adler, strip->adler, (z_off_t)strip->raw_size);
		r = strip->error ?: buffer_append(png, strip->chunk.data, strip->chunk.size);
	}
	return r < 0 ? r : append_tail(png, (uint32_t)adler);
}

int strips_encode(struct strips *strips, const struct canvas *canvas, const struct buffer **ret_png)
{
	struct batch batch = { .strips = strips, .canvas = canvas };
	struct rect change = { 0 };

	assert(canvas->width <= SCREEN_WIDTH_MAX && canvas->height <= SCREEN_HEIGHT_MAX);

	while (canvas_next_change(canvas, strips->version, &change)) {
		batch.tops[batch.count++] = change.y;
		change = (struct rect){ .y = change.y + STRIP_ROWS };
	}
	parallel_for(batch.count, batch.count * (size_t)canvas->width * STRIP_ROWS,
		     encode_one_of_batch, &batch);

	int r = batch.count > 0 ? assemble(strips, canvas) : 0;
	if (r < 0)
		return r;

	strips->version = canvas->version;
	*ret_png = &strips->png;
	return (int)batch.count;
}

int strips_encode_once(const struct canvas *canvas, struct buffer *out)
{
	struct scratch *scratch = malloc(sizeof(*scratch));
	struct strips *strips = strips_new();

	assert(canvas->width <= SCREEN_WIDTH_MAX && canvas->height <= SCREEN_HEIGHT_MAX);

	int r = scratch ? 0 : -ENOMEM;
	for (int top = 0; r == 0 && top < canvas->height; top += STRIP_ROWS)
		r = encode_strip(&strips->strip[top / STRIP_ROWS], canvas, top, scratch);
	if (r == 0)
		r = assemble(strips, canvas)
			    ?: buffer_append(out, strips->png.data, strips->png.size);
	strips_free(strips);
	free(scratch);
	return r;
}
