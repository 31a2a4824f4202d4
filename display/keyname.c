#include "display/keyname.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <xkbcommon/xkbcommon.h>

#include "common/own.h"
#include "common/text.h"
#include "display/keysym.h"

#define NAME_SIZE 64

/* The names that X does not have, or has for something else: its "multiply" is the sign. */
static const struct {
	const char *name;
	uint32_t keysym;
} aliases[] = {
	{ "ctrl", XKB_KEY_Control_L },
	{ "ctl", XKB_KEY_Control_L },
	{ "control", XKB_KEY_Control_L },
	{ "controlleft", XKB_KEY_Control_L },
	{ "controlright", XKB_KEY_Control_R },
	{ "shift", XKB_KEY_Shift_L },
	{ "shiftleft", XKB_KEY_Shift_L },
	{ "shiftright", XKB_KEY_Shift_R },
	{ "alt", XKB_KEY_Alt_L },
	{ "option", XKB_KEY_Alt_L },
	{ "altleft", XKB_KEY_Alt_L },
	{ "altright", XKB_KEY_Alt_R },
	{ "altgr", XKB_KEY_ISO_Level3_Shift },
	{ "altgraph", XKB_KEY_ISO_Level3_Shift },
	{ "super", XKB_KEY_Super_L },
	{ "meta", XKB_KEY_Super_L },
	{ "cmd", XKB_KEY_Super_L },
	{ "command", XKB_KEY_Super_L },
	{ "win", XKB_KEY_Super_L },
	{ "windows", XKB_KEY_Super_L },
	{ "os", XKB_KEY_Super_L },
	{ "metaleft", XKB_KEY_Super_L },
	{ "metaright", XKB_KEY_Super_R },

	{ "enter", XKB_KEY_Return },
	{ "esc", XKB_KEY_Escape },
	{ "del", XKB_KEY_Delete },
	{ "ins", XKB_KEY_Insert },
	{ "spacebar", XKB_KEY_space },
	{ "arrowup", XKB_KEY_Up },
	{ "arrowdown", XKB_KEY_Down },
	{ "arrowleft", XKB_KEY_Left },
	{ "arrowright", XKB_KEY_Right },
	{ "pageup", XKB_KEY_Page_Up },
	{ "pgup", XKB_KEY_Page_Up },
	{ "pagedown", XKB_KEY_Page_Down },
	{ "pgdn", XKB_KEY_Page_Down },
	{ "capslock", XKB_KEY_Caps_Lock },
	{ "numlock", XKB_KEY_Num_Lock },
	{ "scrolllock", XKB_KEY_Scroll_Lock },
	{ "printscreen", XKB_KEY_Print },
	{ "contextmenu", XKB_KEY_Menu },

	{ "equals", XKB_KEY_equal },
	{ "quote", XKB_KEY_apostrophe },
	{ "backquote", XKB_KEY_grave },

	{ "add", XKB_KEY_KP_Add },
	{ "numpadadd", XKB_KEY_KP_Add },
	{ "subtract", XKB_KEY_KP_Subtract },
	{ "numpadsubtract", XKB_KEY_KP_Subtract },
	{ "multiply", XKB_KEY_KP_Multiply },
	{ "numpadmultiply", XKB_KEY_KP_Multiply },
	{ "divide", XKB_KEY_KP_Divide },
	{ "numpaddivide", XKB_KEY_KP_Divide },
	{ "decimal", XKB_KEY_KP_Decimal },
	{ "numpaddecimal", XKB_KEY_KP_Decimal },
	{ "separator", XKB_KEY_KP_Separator },
	{ "numpadcomma", XKB_KEY_KP_Separator },
	{ "numpadequal", XKB_KEY_KP_Equal },
	{ "numpadenter", XKB_KEY_KP_Enter },

	{ "browserback", XKB_KEY_XF86Back },
	{ "browserforward", XKB_KEY_XF86Forward },
	{ "browserrefresh", XKB_KEY_XF86Reload },
	{ "browserhome", XKB_KEY_XF86HomePage },
	{ "audiovolumemute", XKB_KEY_XF86AudioMute },
	{ "audiovolumedown", XKB_KEY_XF86AudioLowerVolume },
	{ "audiovolumeup", XKB_KEY_XF86AudioRaiseVolume },
	{ "mediaplaypause", XKB_KEY_XF86AudioPlay },
	{ "mediastop", XKB_KEY_XF86AudioStop },
	{ "mediatracknext", XKB_KEY_XF86AudioNext },
	{ "mediatrackprevious", XKB_KEY_XF86AudioPrev },
};

/* The DOM's codes that are a prefix and one character: KeyA, Digit1, Numpad1. */
static const struct {
	const char *prefix;
	char first;
	char last;
	uint32_t first_keysym;
} families[] = {
	{ "key", 'a', 'z', XKB_KEY_a },
	{ "digit", '0', '9', XKB_KEY_0 },
	{ "numpad", '0', '9', XKB_KEY_KP_0 },
};

uint32_t keyname_of_character(uint32_t character)
{
	if (character == '\n' || character == '\r')
		return XKB_KEY_Return;
	if (character == '\t')
		return XKB_KEY_Tab;
	if (character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	    character == TEXT_INVALID)
		return XKB_KEY_NoSymbol;

	/* Not the older keysyms of other scripts: programs disagree on what some of those mean. */
	return character <= 0xff ? character : KEYSYM_UNICODE + character;
}

static uint32_t lookup_word(const char *name, size_t size)
{
	int last = tolower((unsigned char)name[size - 1]);

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (strcasecmp(name, aliases[i].name) == 0)
			return aliases[i].keysym;

	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (size == strlen(families[i].prefix) + 1 &&
		    strncasecmp(name, families[i].prefix, size - 1) == 0 &&
		    last >= families[i].first && last <= families[i].last)
			return families[i].first_keysym + (uint32_t)(last - families[i].first);

	/* Exactly first, since Eacute is not eacute. */
	uint32_t keysym = xkb_keysym_from_name(name, XKB_KEYSYM_NO_FLAGS);
	if (keysym == XKB_KEY_NoSymbol)
		keysym = xkb_keysym_from_name(name, XKB_KEYSYM_CASE_INSENSITIVE);

	/* That function also takes any number that starts with 0x. */
	return keysym <= KEYSYM_MAX ? keysym : XKB_KEY_NoSymbol;
}

uint32_t keyname_lookup(const char *name, size_t size)
{
	char word[NAME_SIZE] = { 0 };
	uint32_t character;

	if (size == 0 || size >= sizeof(word) || memchr(name, '\0', size))
		return XKB_KEY_NoSymbol;
	if (text_decode((const uint8_t *)name, size, &character) == size)
		return keyname_of_character(character);

	memcpy(word, name, size);
	return lookup_word(word, size);
}
