/* Files that are built into a program. scripts/programs.mk lists each of them. */
#pragma once

/* Declares `name` as a string that holds the file, and `name_end` as the NUL that follows it. */
#define EMBED(name, path)                                                        \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n" #name \
		"_end:\n.byte 0\n.popsection");                                  \
	extern const char name##_end[] __attribute__((visibility("hidden")));    \
	extern const char(name)[] __attribute__((visibility("hidden")))
