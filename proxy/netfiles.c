#include "proxy/netfiles.h"

#include <string.h>

#define BLANKS " \t\r"

struct word {
	const char *text;
	size_t size;
};

/* An empty word means that the line has ended, or that only a comment is left of it. */
static struct word word_at(const char *text)
{
	text += strspn(text, BLANKS);
	return (struct word){ text, strcspn(text, BLANKS "\n#;") };
}

static struct word word_after(struct word word)
{
	return word_at(word.text + word.size);
}

static const char *next_line(const char *line)
{
	line += strcspn(line, "\n");
	return *line ? line + 1 : line;
}

static void add_address(struct address_list *list, struct word word)
{
	struct address address;

	if (address_parse(word.text, word.size, &address) == 0)
		address_list_add(list, &address);
}

void netfiles_name_servers(const char *resolv_conf, struct address_list *list)
{
	static const char keyword[] = "nameserver";

	for (const char *line = resolv_conf; *line; line = next_line(line)) {
		struct word first = word_at(line);

		if (first.size == strlen(keyword) && memcmp(first.text, keyword, first.size) == 0)
			add_address(list, word_after(first));
	}
}

static bool names_host(struct word name, const struct host *host)
{
	struct host listed;

	for (; name.size > 0; name = word_after(name))
		if (host_parse(name.text, name.size, &listed) == 0 && host_equal(&listed, host))
			return true;
	return false;
}

void netfiles_find_host(const char *hosts, const struct host *host, struct address_list *list)
{
	for (const char *line = hosts; *line; line = next_line(line)) {
		struct word first = word_at(line);

		if (names_host(word_after(first), host))
			add_address(list, first);
	}
}
