/* The ranges of X's keysyms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <xkbcommon/xkbcommon-keysyms.h>

/* A character beyond Latin-1 has this plus its code point as a keysym. */
#define KEYSYM_UNICODE 0x01000000U
#define KEYSYM_MAX 0x1fffffffU

static inline bool keysym_is_modifier(uint32_t keysym)
{
	return keysym >= XKB_KEY_Shift_L && keysym <= XKB_KEY_Hyper_R;
}
