/*
 * With the extended clipboard a viewer only announces its text, and sends it when asked. By then it
 * has long sent the ctrl+v. So an announcement keeps a place in the backlog, and what comes after
 * it waits there until the text has filled that place.
 */
#include "display/seat.h"

#include "common/own.h"
#include "display/rfb_clipboard.h"

/* Past this many bytes of events and their text, the viewer is not read. */
#define BACKLOG_MAX DESK_QUEUE_MAX

struct entry {
	struct desk_event event;
	uint64_t awaited_until_ms; /* 0 unless it is a place kept for text. */
	bool is_void;
};

struct seat {
	struct desk *desk;
	struct desk_guest guest;

	struct buffer backlog; /* Of struct entry. */
	size_t cost;
	size_t awaited;

	struct buffer body; /* Of the clipboard message that is arriving. */
	bool drops_body;

	bool is_extended;
	bool takes_notify;
	bool owes_caps;
	bool owes_text;
	size_t requests_owed;
};

static struct entry *first_entry(const struct seat *seat)
{
	return seat->backlog.size > 0 ? (struct entry *)seat->backlog.data : NULL;
}

static int add(struct seat *seat, struct entry entry)
{
	int r = buffer_append(&seat->backlog, &entry, sizeof(entry));

	if (r < 0)
		buffer_finish(&entry.event.text);
	else
		seat->cost += desk_event_cost(&entry.event);
	return r;
}

static int hear_announcement(struct seat *seat, uint64_t now_ms)
{
	int r = add(seat, (struct entry){ .event.kind = DESK_CLIPBOARD,
					  .awaited_until_ms = now_ms + SEAT_TEXT_TIMEOUT_MS });
	if (r < 0)
		return r;
	seat->awaited++;
	seat->requests_owed++;
	return 0;
}

/* Takes text, which is NULL if the viewer has none after all. */
static int hear_text(struct seat *seat, struct buffer *text)
{
	struct entry entry = { .event.kind = DESK_CLIPBOARD, .is_void = !text };

	if (text)
		entry.event.text = buffer_take(text);
	if (seat->awaited == 0)
		return add(seat, entry);

	struct entry *place = first_entry(seat);
	while (place->awaited_until_ms == 0)
		place++;
	*place = entry;
	seat->cost += entry.event.text.size;
	seat->awaited--;
	return 0;
}

static int hear_body(struct seat *seat, bool is_extended, uint64_t now_ms)
{
	AUTO_BUFFER struct buffer body = buffer_take(&seat->body);
	AUTO_BUFFER struct buffer text = { 0 };
	uint32_t flags;

	int r = rfb_clipboard_parse(body.data, body.size, is_extended, &flags, &text);
	if (r < 0)
		return r;

	bool has_text = flags & RFB_CLIPBOARD_TEXT;
	if (flags & RFB_CLIPBOARD_CAPS)
		seat->takes_notify = flags & RFB_CLIPBOARD_NOTIFY;
	else if (flags & RFB_CLIPBOARD_PROVIDE)
		return hear_text(seat, has_text ? &text : NULL);
	else if (flags & RFB_CLIPBOARD_NOTIFY && has_text)
		return hear_announcement(seat, now_ms);
	else if (flags & RFB_CLIPBOARD_REQUEST && has_text)
		seat->owes_text = true;
	return 0;
}

/* Nothing is kept or inflated for a viewer that may not give input. */
static int hear_piece(struct seat *seat, const struct rfb_input *input, uint64_t now_ms)
{
	int r = 0;

	seat->drops_body |= !desk_admits(seat->desk, &seat->guest);
	if (seat->drops_body)
		buffer_finish(&seat->body);
	else if (input->size > 0)
		r = buffer_append(&seat->body, input->bytes, input->size);

	if (r < 0 || !input->is_last)
		return r;
	if (!seat->drops_body)
		return hear_body(seat, input->is_extended, now_ms);
	seat->drops_body = false;
	return 0;
}

static int hear_event(struct seat *seat, const struct rfb_input *input)
{
	const struct desk_event event = {
		.kind = input->kind == RFB_INPUT_KEY ? DESK_KEY : DESK_POINTER,
		.keysym = input->keysym,
		.is_down = input->is_down,
		.buttons = input->buttons,
		.x = input->x,
		.y = input->y,
	};

	return desk_admits(seat->desk, &seat->guest) ? add(seat, (struct entry){ .event = event })
						     : 0;
}

int seat_hear(struct seat *seat, const struct rfb_input *input, uint64_t now_ms)
{
	switch (input->kind) {
	case RFB_INPUT_KEY:
	case RFB_INPUT_POINTER:
		return hear_event(seat, input);
	case RFB_INPUT_CLIPBOARD:
		return hear_piece(seat, input, now_ms);
	case RFB_INPUT_ENCODINGS:
		seat->owes_caps = input->is_extended && (seat->owes_caps || !seat->is_extended);
		seat->is_extended = input->is_extended;
		break;
	case RFB_INPUT_NONE:
		break;
	}
	return 0;
}

static void flush(struct seat *seat, uint64_t now_ms, bool is_leaving)
{
	for (struct entry *entry; (entry = first_entry(seat));) {
		size_t cost = desk_event_cost(&entry->event);

		if (entry->awaited_until_ms > 0) {
			if (now_ms < entry->awaited_until_ms &&
			    desk_admits(seat->desk, &seat->guest))
				return;
			seat->awaited--;
		} else if (!entry->is_void &&
			   !desk_give(seat->desk, &seat->guest, &entry->event, is_leaving)) {
			if (!is_leaving)
				return;
			buffer_finish(&entry->event.text);
		}
		seat->cost -= cost;
		buffer_consume(&seat->backlog, sizeof(*entry));
	}
}

void seat_flush(struct seat *seat, uint64_t now_ms)
{
	flush(seat, now_ms, false);
}

uint64_t seat_deadline_ms(const struct seat *seat)
{
	const struct entry *entry = first_entry(seat);

	return entry && entry->awaited_until_ms > 0 ? entry->awaited_until_ms : UINT64_MAX;
}

bool seat_is_full(const struct seat *seat)
{
	return seat->cost >= BACKLOG_MAX;
}

static int speak_copy(struct seat *seat, struct buffer *out)
{
	AUTO_BUFFER struct buffer text = { 0 };
	bool has_news = desk_take_news(seat->desk, &seat->guest);
	bool is_due = seat->owes_text || has_news;

	if (has_news && !seat->owes_text && seat->is_extended && seat->takes_notify)
		return rfb_clipboard_write_action(out, RFB_CLIPBOARD_NOTIFY);

	seat->owes_text = false;
	if (!is_due || !desk_read_copy(seat->desk, &seat->guest, &text))
		return 0;
	return rfb_clipboard_write_text(out, &text, seat->is_extended);
}

int seat_speak(struct seat *seat, struct buffer *out)
{
	int r = seat->owes_caps ? rfb_clipboard_write_action(out, RFB_CLIPBOARD_CAPS) : 0;

	seat->owes_caps = false;
	for (; r == 0 && seat->requests_owed > 0; seat->requests_owed--)
		r = rfb_clipboard_write_action(out, RFB_CLIPBOARD_REQUEST);

	/* Our text would take the place of the one that the viewer is about to hand over. */
	return r < 0 || seat->awaited > 0 ? r : speak_copy(seat, out);
}

bool seat_is_draining(const struct seat *seat)
{
	return !first_entry(seat) && desk_is_draining(seat->desk, &seat->guest);
}

void seat_set_drained(struct seat *seat)
{
	desk_set_drained(seat->desk, &seat->guest);
}

struct seat *seat_new(struct desk *desk, const char *identity, bool may_act)
{
	struct seat *seat = must_alloc(sizeof(*seat));

	seat->desk = desk;
	seat->guest.identity = must_strdup(identity);
	seat->guest.may_act = may_act;
	seat->takes_notify = true; /* Until it says otherwise. */
	desk_join(desk, &seat->guest);
	return seat;
}

void seat_free(struct seat *seat)
{
	if (!seat)
		return;
	flush(seat, UINT64_MAX, true);
	desk_leave(seat->desk, &seat->guest);
	buffer_finish(&seat->backlog);
	buffer_finish(&seat->body);
	free(seat->guest.identity);
	free(seat);
}
