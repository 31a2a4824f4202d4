/*
 * File names are any bytes, and JSON strings are Unicode. In the API a byte B that is not part of
 * valid UTF-8 is the private-use character U+10FE00 + B. A name that really holds such a character
 * has each of that character's four bytes written in this way, so no two names look the same.
 */
#pragma once

/* Returns a name or a path as the API has it. The caller frees it. */
char *filename_escape(const char *bytes);

/* The reverse. It makes no slash, dot or NUL that text does not have. The caller frees it. */
char *filename_unescape(const char *text);
