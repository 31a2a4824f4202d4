#include "display/encode.h"

#include <png.h>
#include <sys/param.h>
#include <zlib.h>

#include "display/texture.h"

/* The filter is chosen anew after so many rows. */
#define FILTER_ROWS 32

/* The library's own handlers print, and abort. */
static void on_error(png_structp png, png_const_charp message)
{
	fault_format(png_get_error_ptr(png), FAULT_INTERNAL, "Cannot encode the PNG: %s.", message);
	png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
	(void)png;
	(void)message;
}

static void on_output(png_structp png, png_bytep data, size_t size)
{
	if (buffer_append(png_get_io_ptr(png), data, size) < 0)
		png_error(png, "out of memory");
}

/* libpng judges a filter by how small its differences are, and so spoils the repeats in text. */
static int filters_for(const struct canvas *canvas, int top)
{
	enum texture texture = texture_of(canvas, top, MIN(FILTER_ROWS, canvas->height - top));

	return texture == TEXTURE_SHARP || canvas->width == 1 ? PNG_FILTER_NONE : PNG_ALL_FILTERS;
}

static void write_png(png_structp png, png_infop info, const struct canvas *canvas)
{
	png_set_IHDR(png, info, (png_uint_32)canvas->width, (png_uint_32)canvas->height, 8,
		     PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
		     PNG_FILTER_TYPE_DEFAULT);
	png_set_compression_strategy(png, Z_DEFAULT_STRATEGY);

	/* A filter can be chosen later only if it was allowed for the first row. */
	png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_ALL_FILTERS);
	png_write_info(png, info);
	png_set_filler(png, 0, PNG_FILLER_AFTER);
	png_set_bgr(png);

	for (int y = 0; y < canvas->height; y++) {
		if (y % FILTER_ROWS == 1)
			png_set_filter(png, PNG_FILTER_TYPE_BASE, filters_for(canvas, y));
		png_write_row(png, (png_const_bytep)canvas_row(canvas, y));
	}
	png_write_end(png, NULL);
}

/* A function of its own, because a longjmp leaves the locals of this one undefined. */
static int try_write_png(png_structp png, png_infop info, const struct canvas *canvas)
{
	if (setjmp(png_jmpbuf(png)))
		return -EINVAL;
	write_png(png, info, canvas);
	return 0;
}

int encode_compact_png(const struct canvas *canvas, struct buffer *out, struct fault *fault)
{
	png_structp png =
		png_create_write_struct(PNG_LIBPNG_VER_STRING, fault, on_error, on_warning);
	png_infop info = png_create_info_struct(png);

	if (!info) {
		png_destroy_write_struct(&png, NULL);
		return fault_errno(fault, -ENOMEM, "Cannot encode the PNG");
	}
	png_set_write_fn(png, out, on_output, NULL);

	int r = try_write_png(png, info, canvas);
	png_destroy_write_struct(&png, &info);
	return r;
}
