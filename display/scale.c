/*
 * libyuv averages areas only at ratios of 2 and 4. At others it samples, and at 3 it leaves out two
 * rows in three.
 */
#include "display/scale.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "common/limits.h"
#include "common/own.h"

/* The weights of one pixel add up to this, so that a weighted channel fits in 16 bits. */
#define WEIGHT_BITS 8
#define WEIGHT_ONE (1 << WEIGHT_BITS)

/* Pixels are worked on in groups, as vectors, in which each 16-bit half has two channels. */
#define GROUP 4
#define AS_VECTOR __attribute__((vector_size(GROUP * sizeof(uint32_t))))
typedef uint32_t pixel_group AS_VECTOR;
typedef uint16_t half_group AS_VECTOR;

/* One direction. Pixel i of the result is made from `taps` pixels, starting at first[i]. */
struct axis {
	int from;
	int to;
	int taps;
	int *first;
	uint32_t *weights; /* By tap and then by pixel. Each is there twice, once in each half. */
};

struct scale {
	struct rect region;
	struct axis x;
	struct axis y;
};

struct sum {
	half_group low;
	half_group high;
};

void scale_fit(int *width, int *height, int box_width, int box_height)
{
	if (*width > box_width || *height > box_height)
		scale_fill(width, height, box_width, box_height);
}

void scale_fill(int *width, int *height, int box_width, int box_height)
{
	int64_t w = *width, h = *height;
	bool width_binds = w * box_height >= h * box_width;

	*width = width_binds ? box_width : (int)MAX(1, (w * box_height + h / 2) / h);
	*height = width_binds ? (int)MAX(1, (h * box_width + w / 2) / w) : box_height;
}

/* The source pixels of pixel i end here. */
static int source_end(const struct axis *axis, int i)
{
	return howmany((i + 1) * axis->from, axis->to);
}

/* The weight of all before source pixel `end`. Rounding this keeps the total exact. */
static uint32_t weight_before(const struct axis *axis, int i, int end)
{
	int covered = MIN(MAX(end * axis->to - i * axis->from, 0), axis->from);

	return (uint32_t)((covered * WEIGHT_ONE + axis->from / 2) / axis->from);
}

/* Both tables have a group to spare, so that the last group of a row can be read whole. */
static void axis_init(struct axis *axis, int from, int to)
{
	assert(to > 0 && to <= SCREEN_WIDTH_MAX && from > 0 && from <= SCREEN_WIDTH_MAX);
	*axis = (struct axis){ .from = from, .to = to };

	axis->first = must_alloc((size_t)(to + GROUP) * sizeof(*axis->first));
	for (int i = 0; i < to; i++) {
		axis->first[i] = i * from / to;
		axis->taps = MAX(axis->taps, source_end(axis, i) - axis->first[i]);
	}

	axis->weights = must_alloc((size_t)(to * axis->taps + GROUP) * sizeof(*axis->weights));
	for (int tap = 0; tap < axis->taps; tap++) {
		for (int i = 0; i < to; i++) {
			int source = axis->first[i] + tap;

			axis->weights[tap * to + i] =
				0x10001 * (weight_before(axis, i, source + 1) -
					   weight_before(axis, i, source));
		}
	}
}

struct scale *scale_new(struct rect region, int width, int height)
{
	struct scale *scale = must_alloc(sizeof(*scale));

	scale->region = region;
	axis_init(&scale->x, region.width, width);
	axis_init(&scale->y, region.height, height);
	return scale;
}

void scale_free(struct scale *scale)
{
	if (!scale)
		return;
	free(scale->x.first);
	free(scale->x.weights);
	free(scale->y.first);
	free(scale->y.weights);
	free(scale);
}

static void map_span(const struct axis *axis, int start, int length, int *ret_start,
		     int *ret_length)
{
	int end = MIN(start + length, axis->from);

	start = MAX(start, 0);
	*ret_start = start * axis->to / axis->from;
	*ret_length = start < end ? howmany(end * axis->to, axis->from) - *ret_start : 0;
}

struct rect scale_map(const struct scale *scale, struct rect area)
{
	struct rect part;

	map_span(&scale->x, area.x - scale->region.x, area.width, &part.x, &part.width);
	map_span(&scale->y, area.y - scale->region.y, area.height, &part.y, &part.height);
	return part;
}

static inline pixel_group load(const uint32_t *pixels, int count)
{
	pixel_group group = { 0 };

	memcpy(&group, pixels, (size_t)count * sizeof(*pixels));
	return group;
}

static inline void sum_add(struct sum *sum, pixel_group pixels, pixel_group weights)
{
	sum->low += ((half_group)pixels & 0xff) * (half_group)weights;
	sum->high += ((half_group)pixels >> 8) * (half_group)weights;
}

static inline void sum_store(struct sum sum, uint32_t *out, int count)
{
	half_group mean =
		(sum.low + WEIGHT_ONE / 2) >> WEIGHT_BITS | ((sum.high + WEIGHT_ONE / 2) & 0xff00);

	memcpy(out, &mean, (size_t)count * sizeof(*out));
}

/* The rows of the canvas that make up one row of the result. */
struct rows {
	const uint32_t *first;
	const uint32_t *weights;
	size_t stride;
	size_t weight_stride;
	size_t count;
};

static inline void mix_down(struct rows rows, int x, int count, uint32_t *line)
{
	struct sum sum = { 0 };

	for (size_t i = 0; i < rows.count; i++)
		sum_add(&sum, load(rows.first + i * rows.stride + x, count),
			(pixel_group){ 0 } + rows.weights[i * rows.weight_stride]);
	sum_store(sum, line + x, count);
}

static inline void mix_across(struct axis axis, const uint32_t *line, int x, int count,
			      uint32_t *out)
{
	const int *first = axis.first + x;
	struct sum sum = { 0 };

	for (int tap = 0; tap < axis.taps; tap++, line++)
		sum_add(&sum,
			(pixel_group){ line[first[0]], line[first[1]], line[first[2]],
				       line[first[3]] },
			load(axis.weights + (ptrdiff_t)tap * axis.to + x, GROUP));
	sum_store(sum, out, count);
}

static const uint32_t *source_row(const struct scale *scale, const struct canvas *canvas, int y)
{
	return canvas_row(canvas, scale->region.y + scale->y.first[y]) + scale->region.x;
}

static void render_row(const struct scale *scale, const struct canvas *canvas, struct rect row,
		       uint32_t *line, uint32_t *out)
{
	const struct axis across = scale->x;
	const struct rows rows = {
		.first = source_row(scale, canvas, row.y),
		.weights = scale->y.weights + row.y,
		.stride = (size_t)canvas->width,
		.weight_stride = (size_t)scale->y.to,
		.count = (size_t)(source_end(&scale->y, row.y) - scale->y.first[row.y]),
	};
	int end = source_end(&across, row.x + row.width - 1);
	int x;

	for (x = across.first[row.x]; x + GROUP <= end; x += GROUP)
		mix_down(rows, x, GROUP, line);
	mix_down(rows, x, end - x, line);

	for (x = 0; x + GROUP <= row.width; x += GROUP)
		mix_across(across, line, row.x + x, GROUP, out + x);
	mix_across(across, line, row.x + x, row.width - x, out + x);
}

void scale_render(const struct scale *scale, const struct canvas *canvas, struct rect part,
		  uint32_t *pixels)
{
	/* The last pixel may have one tap more than the row has pixels, with no weight. */
	uint32_t line[SCREEN_WIDTH_MAX + 1] = { 0 };
	bool only_crops = scale->x.from == scale->x.to && scale->y.from == scale->y.to;

	for (int y = part.y; y < part.y + part.height; y++, pixels += part.width) {
		if (only_crops)
			memcpy(pixels, source_row(scale, canvas, y) + part.x,
			       (size_t)part.width * sizeof(*pixels));
		else
			render_row(scale, canvas, (struct rect){ part.x, y, part.width, 1 }, line,
				   pixels);
	}
}
