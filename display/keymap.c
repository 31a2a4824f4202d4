#include "display/keymap.h"

#include <errno.h>
#include <xkbcommon/xkbcommon.h>

/* Keycode 8 is unused in every layout, but it stands for "no key", and Chromium ignores it. */
#define FIRST_USABLE_KEYCODE 9

static bool is_empty(const uint32_t *keysyms, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (keysyms[i] != XKB_KEY_NoSymbol)
			return false;
	return true;
}

/* A character beyond ASCII on both levels: what a worker before this one borrowed and left. */
static bool looks_borrowed(uint32_t plain, uint32_t shifted)
{
	return plain == shifted && xkb_keysym_to_utf32(plain) > 0x7f;
}

int keymap_load(struct keymap *keymap, const xcb_get_keyboard_mapping_reply_t *reply,
		xcb_keycode_t first, xcb_keycode_t last)
{
	const uint32_t *keysyms = xcb_get_keyboard_mapping_keysyms(reply);
	size_t levels = reply->keysyms_per_keycode;

	if (levels == 0 || reply->length < (size_t)(last - first + 1) * levels)
		return -EPROTO;

	for (int code = 0; code < KEYMAP_KEYCODES; code++) {
		struct keymap_entry *entry = &keymap->entries[code];

		if (code < first || code > last || code < FIRST_USABLE_KEYCODE) {
			*entry = (struct keymap_entry){ 0 };
			continue;
		}

		const uint32_t *own = keysyms + (size_t)(code - first) * levels;
		bool still_ours = entry->is_spare && entry->plain == own[0];

		entry->plain = own[0];
		entry->shifted = levels > 1 ? own[1] : XKB_KEY_NoSymbol;
		entry->is_spare = still_ours || is_empty(own, levels) ||
				  looks_borrowed(entry->plain, entry->shifted);
	}
	return 0;
}

/* On the keypad the second level is Num Lock's, and Shift undoes it. */
static bool is_keypad(uint32_t keysym)
{
	return keysym >= XKB_KEY_KP_Space && keysym <= XKB_KEY_KP_Equal;
}

/* The lowest keycode wins: "<" is Shift and comma, not the extra key of European keyboards. */
bool keymap_find(const struct keymap *keymap, uint32_t keysym, struct key *ret)
{
	for (int code = 0; code < KEYMAP_KEYCODES; code++) {
		const struct keymap_entry *entry = &keymap->entries[code];

		if (entry->plain == keysym || (entry->shifted == keysym && !is_keypad(keysym))) {
			*ret = (struct key){ (xcb_keycode_t)code, entry->plain != keysym };
			return true;
		}
	}
	return false;
}

void keymap_start_batch(struct keymap *keymap, uint64_t now_ms)
{
	keymap->batch++;
	keymap->batch_at_ms = now_ms;
}

void keymap_keep_batch(struct keymap *keymap, uint64_t until_ms)
{
	for (int code = 0; code < KEYMAP_KEYCODES; code++)
		if (keymap->entries[code].last_batch == keymap->batch)
			keymap->entries[code].kept_until_ms = until_ms;
}

int keymap_reserve(struct keymap *keymap, uint32_t keysym)
{
	struct keymap_entry *oldest = NULL;
	struct key key;

	if (keymap_find(keymap, keysym, &key)) {
		keymap->entries[key.code].last_batch = keymap->batch;
		return 0;
	}

	/* The one unused for longest, whose events a slow program is least likely to have queued.
	 */
	for (int code = 0; code < KEYMAP_KEYCODES; code++) {
		struct keymap_entry *entry = &keymap->entries[code];

		if (entry->is_spare && !entry->is_held &&
		    (!oldest || entry->last_batch < oldest->last_batch))
			oldest = entry;
	}
	if (!oldest || oldest->last_batch == keymap->batch)
		return -ENOSPC;
	if (oldest->kept_until_ms > keymap->batch_at_ms)
		return -EAGAIN;

	oldest->plain = oldest->shifted = keysym;
	oldest->last_batch = keymap->batch;
	return (int)(oldest - keymap->entries);
}
