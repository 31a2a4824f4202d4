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

#define STRIP_ROWS CANVAS_TILE_SIDE
#define STRIPS_MAX howmany(SCREEN_HEIGHT_MAX, STRIP_ROWS)

/* A row of the stream: its filter, then red, green and blue for each pixel. */
#define RGB_SIZE ((size_t)3)
#define LINE_SIZE(width) (1 + (size_t)(width)*RGB_SIZE)
#define RAW_SIZE_MAX (STRIP_ROWS * LINE_SIZE(SCREEN_WIDTH_MAX))

/* What does not compress is stored, at five bytes for each 64 KiB. */
#define DEFLATED_SIZE_MAX (RAW_SIZE_MAX + KIB)

/* The choice of filter looks at one pixel in so many, each way. */
#define SAMPLE_STEP 5

/* A channel that differs by less than this from the pixel above is part of a gradient. */
#define SMOOTH_DIFFERENCE 24

enum filter {
	FILTER_NONE,
	FILTER_SUB,
	FILTER_UP,
};

struct strip {
	struct buffer chunk;
	uint32_t adler;
	size_t raw_size;
};

struct strips {
	uint64_t version; /* Of the canvas that png shows. */
	struct buffer png;
	struct strip strip[STRIPS_MAX];

	struct isal_zstream stream;
	_Alignas(max_align_t) uint8_t level_memory[ISAL_DEF_LVL1_DEFAULT];
	uint8_t raw[RAW_SIZE_MAX];
	uint8_t deflated[DEFLATED_SIZE_MAX];
};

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

static int largest_difference(uint32_t a, uint32_t b)
{
	int largest = 0;

	for (int shift = 0; shift < 24; shift += 8)
		largest = MAX(largest, abs((int)(a >> shift & 0xff) - (int)(b >> shift & 0xff)));
	return largest;
}

/*
 * Text compresses best unfiltered, where its glyphs repeat, and a photograph as differences from
 * the row above. They are told apart by whether most steps between rows are sharp or gentle.
 */
static bool is_photograph(const struct canvas *canvas, int top, int rows)
{
	int balance = 0;

	for (int y = top + 1; y < top + rows; y += SAMPLE_STEP) {
		const uint32_t *above = canvas_row(canvas, y - 1);
		const uint32_t *row = canvas_row(canvas, y);

		for (int x = 0; x < canvas->width; x += SAMPLE_STEP) {
			if (row[x] != above[x])
				balance += largest_difference(row[x], above[x]) < SMOOTH_DIFFERENCE
						   ? 1
						   : -1;
		}
	}
	return balance > 0;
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

static void write_lines(uint8_t *raw, const struct canvas *canvas, int top, int rows)
{
	size_t line_size = LINE_SIZE(canvas->width);
	bool filtered = is_photograph(canvas, top, rows);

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

static int encode_strip(struct strips *strips, const struct canvas *canvas, int top)
{
	struct strip *strip = &strips->strip[top / STRIP_ROWS];
	struct isal_zstream *stream = &strips->stream;
	int rows = MIN(STRIP_ROWS, canvas->height - top);

	write_lines(strips->raw, canvas, top, rows);
	strip->raw_size = (size_t)rows * LINE_SIZE(canvas->width);
	strip->adler = isal_adler32(1, strips->raw, strip->raw_size);

	isal_deflate_stateless_init(stream);
	stream->level = 1;
	stream->level_buf = strips->level_memory;
	stream->level_buf_size = sizeof(strips->level_memory);
	stream->flush = FULL_FLUSH;
	stream->next_in = strips->raw;
	stream->avail_in = (uint32_t)strip->raw_size;
	stream->next_out = strips->deflated;
	stream->avail_out = sizeof(strips->deflated);
	if (isal_deflate_stateless(stream) != COMP_OK)
		return -EOVERFLOW;

	buffer_consume(&strip->chunk, strip->chunk.size);
	return append_chunk(&strip->chunk, "IDAT", strips->deflated, stream->total_out);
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
		r = buffer_append(png, strip->chunk.data, strip->chunk.size);
	}
	return r < 0 ? r : append_tail(png, (uint32_t)adler);
}

int strips_encode(struct strips *strips, const struct canvas *canvas, const struct buffer **ret_png)
{
	int count = 0;
	int r = 0;

	assert(canvas->width <= SCREEN_WIDTH_MAX && canvas->height <= SCREEN_HEIGHT_MAX);

	struct rect change = { 0 };
	while (r == 0 && canvas_next_change(canvas, strips->version, &change)) {
		r = encode_strip(strips, canvas, change.y);
		count++;
		change = (struct rect){ .y = change.y + STRIP_ROWS };
	}
	if (r == 0 && count > 0)
		r = assemble(strips, canvas);
	if (r < 0)
		return r;

	strips->version = canvas->version;
	*ret_png = &strips->png;
	return count;
}
