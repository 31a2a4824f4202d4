/*
 * The screen is cut into cells. An update has a rectangle for each cell that it touches, around
 * what the viewer lacks there, and each cell remembers the last one that was made of it.
 */
#include "display/tight.h"

#include <rfb/rfbregion.h>
#include <sys/param.h>

#include "common/limits.h"
#include "common/own.h"
#include "display/deflater.h"

#define CELL_WIDTH (16 * CANVAS_TILE_SIDE)
#define CELL_HEIGHT (2 * CANVAS_TILE_SIDE)
#define CELL_COLUMNS howmany(SCREEN_WIDTH_MAX, CELL_WIDTH)
#define CELL_ROWS howmany(SCREEN_HEIGHT_MAX, CELL_HEIGHT)

#define RGB_SIZE 3
#define CELL_SIZE (CELL_WIDTH * CELL_HEIGHT * RGB_SIZE)
#define STORED_BLOCKS_OVERHEAD 1024

/* libvncserver 0.9.14 uses the other three, so a viewer can go from it to us and back. */
#define STREAM 3
#define CONTROL_FRESH_STREAM (STREAM << 4 | 1 << STREAM)
#define CONTROL_FILL (rfbTightFill << 4)

/* The format has less than this sent as it is. */
#define DEFLATED_SIZE_MIN 12

struct cell {
	struct rect area;
	uint64_t version; /* Of the canvas, when bytes was made. */
	struct buffer bytes;
};

struct tight {
	const struct canvas *canvas;
	struct cell cells[CELL_ROWS][CELL_COLUMNS];
	struct buffer message;

	struct deflater deflater;
	uint8_t rgb[CELL_SIZE];
	uint8_t deflated[CELL_SIZE + STORED_BLOCKS_OVERHEAD];
};

struct tight *tight_new(const struct canvas *canvas)
{
	struct tight *tight = must_alloc(sizeof(*tight));

	tight->canvas = canvas;
	return tight;
}

void tight_free(struct tight *tight)
{
	if (!tight)
		return;
	for (size_t row = 0; row < CELL_ROWS; row++)
		for (size_t column = 0; column < CELL_COLUMNS; column++)
			buffer_finish(&tight->cells[row][column].bytes);
	buffer_finish(&tight->message);
	free(tight);
}

/* With such a format, Tight sends a pixel as red, green and blue, wherever the viewer has those. */
bool tight_suits(const rfbClientRec *client)
{
	const rfbPixelFormat *format = &client->format;

	return client->preferredEncoding == rfbEncodingTight &&
	       !(client->useNewFBSize && client->newFBSizePending) && format->trueColour &&
	       format->bitsPerPixel == 32 && format->depth == 24 && format->redMax == UINT8_MAX &&
	       format->greenMax == UINT8_MAX && format->blueMax == UINT8_MAX;
}

/* Returns whether all the pixels are the same. */
static bool read_rgb(struct tight *tight, struct rect area)
{
	uint8_t *out = tight->rgb;

	for (int y = area.y; y < area.y + area.height; y++) {
		const uint32_t *row = canvas_row(tight->canvas, y) + area.x;

		for (int x = 0; x < area.width; x++) {
			uint32_t pixel = row[x];

			*out++ = (uint8_t)(pixel >> 16);
			*out++ = (uint8_t)(pixel >> 8);
			*out++ = (uint8_t)pixel;
		}
	}
	return memcmp(tight->rgb, tight->rgb + RGB_SIZE, (size_t)(out - tight->rgb) - RGB_SIZE) ==
	       0;
}

/* Seven bits to a byte, the lowest first. A third byte has eight. */
static int append_length(struct buffer *out, size_t length)
{
	uint8_t bytes[] = { length & 0x7f, length >> 7 & 0x7f, (uint8_t)(length >> 14) };
	size_t count = length >> 14 ? 3 : length >> 7 ? 2 : 1;

	for (size_t i = 0; i + 1 < count; i++)
		bytes[i] |= 0x80;
	return buffer_append(out, bytes, count);
}

/* The stream is flushed and not ended, as viewers expect. */
static int append_deflated(struct tight *tight, size_t size, struct buffer *out)
{
	static const uint8_t zlib_header[] = { 0x78, 0x01 };

	ssize_t n = deflater_run(&tight->deflater, tight->rgb, size, tight->deflated,
				 sizeof(tight->deflated));
	if (n < 0)
		return (int)n;

	return append_length(out, sizeof(zlib_header) + (size_t)n)
		       ?: buffer_append(out, zlib_header, sizeof(zlib_header))
		       ?: buffer_append(out, tight->deflated, (size_t)n);
}

static int encode(struct tight *tight, struct rect area, struct buffer *out)
{
	const rfbFramebufferUpdateRectHeader header = {
		.r = { htons((uint16_t)area.x), htons((uint16_t)area.y),
		       htons((uint16_t)area.width), htons((uint16_t)area.height) },
		.encoding = htonl(rfbEncodingTight),
	};
	bool is_plain = read_rgb(tight, area);
	uint8_t control = is_plain ? CONTROL_FILL : CONTROL_FRESH_STREAM;
	size_t size = RGB_SIZE * (is_plain ? 1 : (size_t)area.width * (size_t)area.height);

	int r = buffer_append(out, &header, sizeof(header)) ?: buffer_append(out, &control, 1);
	if (r < 0)
		return r;
	return size < DEFLATED_SIZE_MIN ? buffer_append(out, tight->rgb, size)
					: append_deflated(tight, size, out);
}

static bool cell_holds(const struct cell *cell, const struct canvas *canvas, struct rect area)
{
	if (memcmp(&cell->area, &area, sizeof(area)) != 0)
		return false;

	for (int y = area.y - area.y % CANVAS_TILE_SIDE; y < area.y + area.height;
	     y += CANVAS_TILE_SIDE)
		for (int x = area.x - area.x % CANVAS_TILE_SIDE; x < area.x + area.width;
		     x += CANVAS_TILE_SIDE)
			if (canvas_tile_at(canvas, x, y)->version > cell->version)
				return false;
	return true;
}

/* area lies within one cell. */
static int append_area(struct tight *tight, struct rect area)
{
	struct cell *cell = &tight->cells[area.y / CELL_HEIGHT][area.x / CELL_WIDTH];

	if (!cell_holds(cell, tight->canvas, area)) {
		cell->area = (struct rect){ 0 };
		buffer_consume(&cell->bytes, cell->bytes.size);

		int r = encode(tight, area, &cell->bytes);
		if (r < 0)
			return r;
		cell->area = area;
		cell->version = tight->canvas->version;
	}
	return buffer_append(&tight->message, cell->bytes.data, cell->bytes.size);
}

/* The box around the part of region in the cell that starts there. False if there is none. */
static bool find_area(const struct canvas *canvas, sraRegionPtr region, int x, int y,
		      struct rect *ret)
{
	sraRegionPtr part = sraRgnCreateRect(x, y, MIN(x + CELL_WIDTH, canvas->width),
					     MIN(y + CELL_HEIGHT, canvas->height));
	sraRect box;

	sraRgnAnd(part, region);

	sraRegionPtr around = sraRgnBBox(part);
	bool is_found = sraRgnPopRect(around, &box, 0);
	if (is_found)
		*ret = (struct rect){ box.x1, box.y1, box.x2 - box.x1, box.y2 - box.y1 };
	sraRgnDestroy(around);
	sraRgnDestroy(part);
	return is_found;
}

static int write_message(struct tight *tight, sraRegionPtr region)
{
	rfbFramebufferUpdateMsg header = { .type = rfbFramebufferUpdate };
	uint16_t count = 0;
	struct rect area;

	int r = buffer_append(&tight->message, &header, sizeof(header));
	for (int y = 0; r == 0 && y < tight->canvas->height; y += CELL_HEIGHT) {
		for (int x = 0; r == 0 && x < tight->canvas->width; x += CELL_WIDTH) {
			if (find_area(tight->canvas, region, x, y, &area)) {
				r = append_area(tight, area);
				count++;
			}
		}
	}
	if (r < 0)
		return r;

	header.nRects = htons(count);
	memcpy(tight->message.data, &header, sizeof(header));
	return 0;
}

int tight_update(struct tight *tight, rfbClientPtr client, const struct buffer **ret)
{
	sraRegionPtr due = sraRgnCreateRgn(client->modifiedRegion);
	int r = 0;

	buffer_consume(&tight->message, tight->message.size);
	sraRgnAnd(due, client->requestedRegion);
	if (!sraRgnEmpty(due)) {
		r = write_message(tight, due);
		sraRgnSubtract(client->modifiedRegion, due);
		sraRgnMakeEmpty(client->requestedRegion);
	}
	sraRgnDestroy(due);
	*ret = &tight->message;
	return r;
}
