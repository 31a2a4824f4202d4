/* The offsets in this file are those of RFC 6143, section 7.5. */
#include "display/rfb_filter.h"

#include <rfb/rfbproto.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "common/own.h"

/*
 * All that libvncserver gets to hear of. Without the quality levels Tight is lossless, so a viewer
 * sees the very pixels of a screenshot. The rest would invite messages that are refused below.
 */
static const uint32_t allowed_encodings[] = {
	rfbEncodingRaw,	  rfbEncodingHextile,  rfbEncodingZRLE,
	rfbEncodingTight, rfbEncodingLastRect, rfbEncodingNewFBSize,
};

static uint16_t get_u16(const uint8_t *bytes)
{
	return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static uint32_t get_u32(const uint8_t *bytes)
{
	return (uint32_t)get_u16(bytes) << 16 | get_u16(bytes + 2);
}

static ssize_t pass(const uint8_t *data, size_t size, struct rfb_message *out)
{
	memcpy(out->bytes + out->size, data, size);
	out->size += size;
	return (ssize_t)size;
}

static ssize_t read_handshake(struct rfb_filter *filter, const uint8_t *data, size_t size,
			      struct rfb_message *out)
{
	size_t length = filter->stage == RFB_FILTER_AT_VERSION ? RFB_FILTER_VERSION_SIZE : 1;

	if (filter->stage == RFB_FILTER_AT_VERSION &&
	    memcmp(data, RFB_FILTER_VERSION, MIN(size, length)) != 0)
		return -EPROTO;
	if (filter->stage == RFB_FILTER_AT_SECURITY && data[0] != rfbSecTypeNone)
		return -EPROTO;
	if (size < length)
		return 0;

	filter->stage++;
	return pass(data, length, out);
}

static bool channel_fits(uint16_t max, uint8_t shift, uint8_t bits)
{
	return max > 0 && shift < bits && (uint64_t)max << shift < (uint64_t)1 << bits;
}

static bool pixel_format_is_valid(const uint8_t *message)
{
	uint8_t bits = message[4];
	bool is_true_colour = message[7] != 0;

	if (!is_true_colour)
		return bits == 8;
	if (bits != 8 && bits != 16 && bits != 32)
		return false;
	for (size_t i = 0; i < 3; i++)
		if (!channel_fits(get_u16(message + 8 + 2 * i), message[14 + i], bits))
			return false;
	return true;
}

static bool encoding_is_allowed(uint32_t encoding)
{
	for (size_t i = 0; i < ARRAY_SIZE(allowed_encodings); i++)
		if (allowed_encodings[i] == encoding)
			return true;
	return false;
}

static ssize_t read_encodings(const uint8_t *data, size_t size, struct rfb_message *out)
{
	size_t count = get_u16(data + 2);
	size_t length = sz_rfbSetEncodingsMsg + 4 * count;
	size_t kept = 0;

	if (count > RFB_FILTER_ENCODINGS_MAX)
		return -EPROTO;
	if (size < length)
		return 0;

	pass(data, sz_rfbSetEncodingsMsg, out);
	out->input.kind = RFB_INPUT_ENCODINGS;
	for (size_t at = sz_rfbSetEncodingsMsg; at < length; at += 4) {
		out->input.is_extended |= get_u32(data + at) == rfbEncodingExtendedClipboard;
		if (encoding_is_allowed(get_u32(data + at))) {
			pass(data + at, 4, out);
			kept++;
		}
	}
	out->bytes[2] = (uint8_t)(kept >> 8);
	out->bytes[3] = (uint8_t)kept;
	return (ssize_t)length;
}

/* libvncserver 0.9.14 keeps a request that covers no pixel, and hands it to its encoders. */
static bool request_covers_a_pixel(const struct rfb_filter *filter, const uint8_t *message)
{
	return get_u16(message + 2) < filter->width && get_u16(message + 4) < filter->height &&
	       get_u16(message + 6) > 0 && get_u16(message + 8) > 0;
}

/* The size of a message's fixed part, or 0 for a type that is not known. */
static size_t head_size(uint8_t type)
{
	static const uint8_t sizes[UINT8_MAX + 1] = {
		[rfbSetPixelFormat] = sz_rfbSetPixelFormatMsg,
		[rfbSetEncodings] = sz_rfbSetEncodingsMsg,
		[rfbFramebufferUpdateRequest] = sz_rfbFramebufferUpdateRequestMsg,
		[rfbKeyEvent] = sz_rfbKeyEventMsg,
		[rfbPointerEvent] = sz_rfbPointerEventMsg,
		[rfbClientCutText] = sz_rfbClientCutTextMsg,
		[rfbSetDesktopSize] = sz_rfbSetDesktopSizeMsg,
	};

	return sizes[type];
}

static ssize_t read_rest(struct rfb_filter *filter, const uint8_t *data, size_t size,
			 struct rfb_message *out)
{
	size_t taken = MIN(size, filter->rest);

	filter->rest -= taken;
	if (filter->is_clipboard)
		out->input = (struct rfb_input){
			.kind = RFB_INPUT_CLIPBOARD,
			.bytes = data,
			.size = taken,
			.is_last = filter->rest == 0,
			.is_extended = filter->is_extended,
		};
	return (ssize_t)taken;
}

/* An extended message has its length negated. */
static ssize_t read_clipboard(struct rfb_filter *filter, const uint8_t *data,
			      struct rfb_message *out)
{
	uint32_t length = get_u32(data + 4);

	filter->is_clipboard = true;
	filter->is_extended = length > INT32_MAX;
	filter->rest = filter->is_extended ? -length : length;
	if (filter->rest > RFB_FILTER_CLIPBOARD_MAX)
		return -EPROTO;
	return sz_rfbClientCutTextMsg + read_rest(filter, data, 0, out);
}

static ssize_t read_message(struct rfb_filter *filter, const uint8_t *data, size_t size,
			    struct rfb_message *out)
{
	size_t head = head_size(data[0]);

	if (head == 0)
		return -EPROTO;
	if (size < head)
		return 0;

	switch (data[0]) {
	case rfbSetPixelFormat:
		return pixel_format_is_valid(data) ? pass(data, head, out) : -EPROTO;
	case rfbSetEncodings:
		return read_encodings(data, size, out);
	case rfbFramebufferUpdateRequest:
		if (request_covers_a_pixel(filter, data))
			pass(data, head, out);
		break;
	case rfbKeyEvent:
		out->input.kind = RFB_INPUT_KEY;
		out->input.is_down = data[1] != 0;
		out->input.keysym = get_u32(data + 4);
		break;
	case rfbPointerEvent:
		out->input.kind = RFB_INPUT_POINTER;
		out->input.buttons = data[1];
		out->input.x = get_u16(data + 2);
		out->input.y = get_u16(data + 4);
		break;
	case rfbClientCutText:
		return read_clipboard(filter, data, out);
	case rfbSetDesktopSize:
		filter->is_clipboard = false;
		filter->rest = (size_t)data[6] * sz_rfbExtDesktopScreen;
		break;
	default:
		break;
	}
	return (ssize_t)head;
}

ssize_t rfb_filter_next(struct rfb_filter *filter, const uint8_t *data, size_t size,
			struct rfb_message *ret)
{
	ret->size = 0;
	ret->input = (struct rfb_input){ 0 };
	if (size == 0)
		return 0;

	if (filter->rest > 0)
		return read_rest(filter, data, size, ret);
	if (filter->stage != RFB_FILTER_AT_MESSAGES)
		return read_handshake(filter, data, size, ret);
	return read_message(filter, data, size, ret);
}
