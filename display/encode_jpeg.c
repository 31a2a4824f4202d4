#include "display/encode.h"

#include <setjmp.h>
#include <stdio.h>

/* It needs stdio.h first. */
#include <jerror.h>
#include <jpeglib.h>

#include "common/limits.h"

#define OUTPUT_STEP (64 * KIB)

/* From this quality up, colour keeps its full resolution, or coloured text would stay blurred. */
#define FULL_COLOUR_QUALITY 90

struct encoder {
	struct jpeg_compress_struct jpeg;
	struct jpeg_error_mgr errors;
	struct jpeg_destination_mgr destination;
	struct buffer *out;
	jmp_buf escape;
};

/* The library's own handler exits. */
static void on_error(j_common_ptr jpeg)
{
	struct encoder *encoder = jpeg->client_data;

	longjmp(encoder->escape, 1);
}

static void make_room(j_compress_ptr jpeg)
{
	struct buffer *out = ((struct encoder *)jpeg->client_data)->out;

	if (buffer_reserve(out, OUTPUT_STEP) < 0)
		ERREXIT1(jpeg, JERR_OUT_OF_MEMORY, 0);
	jpeg->dest->next_output_byte = out->data + out->size;
	jpeg->dest->free_in_buffer = buffer_room(out);
}

/* All the room is full, whatever free_in_buffer says. */
static boolean on_output_full(j_compress_ptr jpeg)
{
	struct buffer *out = ((struct encoder *)jpeg->client_data)->out;

	out->size += buffer_room(out);
	make_room(jpeg);
	return TRUE;
}

static void on_output_end(j_compress_ptr jpeg)
{
	struct buffer *out = ((struct encoder *)jpeg->client_data)->out;

	out->size += buffer_room(out) - jpeg->dest->free_in_buffer;
}

static void compress(struct encoder *encoder, const struct canvas *canvas, int quality,
		     bool compact)
{
	j_compress_ptr jpeg = &encoder->jpeg;

	jpeg_create_compress(jpeg);
	jpeg->dest = &encoder->destination;
	jpeg->image_width = (JDIMENSION)canvas->width;
	jpeg->image_height = (JDIMENSION)canvas->height;
	jpeg->input_components = sizeof(*canvas->pixels);
	jpeg->in_color_space = JCS_EXT_BGRX;
	jpeg_set_defaults(jpeg);
	jpeg_set_quality(jpeg, quality, TRUE);
	jpeg->optimize_coding = compact;
	if (quality >= FULL_COLOUR_QUALITY)
		jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;

	jpeg_start_compress(jpeg, TRUE);
	for (int y = 0; y < canvas->height; y++)
		jpeg_write_scanlines(jpeg, &(JSAMPROW){ (JSAMPROW)canvas_row(canvas, y) }, 1);
	jpeg_finish_compress(jpeg);
}

/* A function of its own, because a longjmp leaves the locals of this one undefined. */
static bool try_compress(struct encoder *encoder, const struct canvas *canvas, int quality,
			 bool compact)
{
	if (setjmp(encoder->escape))
		return false;
	compress(encoder, canvas, quality, compact);
	return true;
}

int encode_jpeg(const struct canvas *canvas, int quality, bool compact, struct buffer *out,
		struct fault *fault)
{
	struct encoder encoder = {
		.destination = { .init_destination = make_room,
				 .empty_output_buffer = on_output_full,
				 .term_destination = on_output_end },
		.out = out,
	};
	char message[JMSG_LENGTH_MAX];
	int r = 0;

	encoder.jpeg.client_data = &encoder;
	encoder.jpeg.err = jpeg_std_error(&encoder.errors);
	encoder.errors.error_exit = on_error;

	if (!try_compress(&encoder, canvas, quality, compact)) {
		encoder.errors.format_message((j_common_ptr)&encoder.jpeg, message);
		r = fault_set(fault, FAULT_INTERNAL, "Cannot encode the JPEG: %s.", message);
	}
	jpeg_destroy_compress(&encoder.jpeg);
	return r;
}
