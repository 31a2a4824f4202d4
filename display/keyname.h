/* The X keysym for a key's name, or for a character. Both give 0, NoSymbol, if there is none. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* One character, or a name from X, the DOM or a model's vendor, in any letter case. */
uint32_t keyname_lookup(const char *name, size_t size);

/* Of the control characters, only tab and the line breaks have a key. */
uint32_t keyname_of_character(uint32_t character);
