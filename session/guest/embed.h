/* Text files that are built into a program. scripts/programs.mk lists each of them. */
#pragma once

/* Declares `name` as a string that holds the file. */
#define EMBED(name, path)                                                                        \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char(name)[] __attribute__((visibility("hidden")))
