#include "proxy/refusal.h"

#include <errno.h>
#include <string.h>

#define RECORD_ALERT 21
#define ALERT_FATAL 2
#define ALERT_ACCESS_DENIED 49
#define ALERT_DECODE_ERROR 50
#define ALERT_INTERNAL_ERROR 80

static const struct {
	const char *status;
	const char *title;
	const char *before_host;
	const char *after_host;
	uint8_t alert;
} forms[] = {
	[REFUSAL_DENIED] = { "403 Forbidden", "Blocked by deskbox", "This session may not reach",
			     "", ALERT_ACCESS_DENIED },
	[REFUSAL_MALFORMED] = { "400 Bad Request", "Bad request",
				"deskbox did not pass this request on to", "", ALERT_DECODE_ERROR },
	[REFUSAL_UNREACHABLE] = { "502 Bad Gateway", "Host unreachable", "The host",
				  " is allowed, but could not be reached", ALERT_INTERNAL_ERROR },
};

static int append_html(struct buffer *out, const char *text)
{
	int r = 0;

	for (; r == 0 && *text; text++)
		r = strchr("<>&\"'", *text) ? buffer_printf(out, "&#%d;", *text)
					    : buffer_append(out, text, 1);
	return r;
}

/* Short lines, since it is read in a terminal as often as in a browser. */
static int write_html(const struct refusal *refusal, struct buffer *out)
{
	const char *title = forms[refusal->kind].title;

	/* The empty icon keeps a browser from asking the same host for one. */
	if (buffer_printf(out,
			  "<!doctype html>\n<title>%s</title>\n<link rel=icon href=data:,>\n"
			  "<h1>%s</h1>\n<p>%s ",
			  title, title, forms[refusal->kind].before_host) < 0 ||
	    append_html(out, refusal->host->name) < 0 ||
	    buffer_printf(out, " (port %u)%s: ", refusal->port, forms[refusal->kind].after_host) <
		    0 ||
	    append_html(out, refusal->reason) < 0)
		return -ENOMEM;
	return buffer_append_text(out, ".</p>\n");
}

int refusal_write_page(const struct refusal *refusal, bool head_only, struct buffer *out)
{
	AUTO_BUFFER struct buffer page = { 0 };

	if (write_html(refusal, &page) < 0 ||
	    buffer_printf(out,
			  "HTTP/1.1 %s\r\nContent-Type: text/html; charset=utf-8\r\n"
			  "Content-Length: %zu\r\nCache-Control: no-store\r\n"
			  "Connection: close\r\n\r\n",
			  forms[refusal->kind].status, page.size) < 0)
		return -ENOMEM;
	return head_only ? 0 : buffer_append(out, page.data, page.size);
}

int refusal_write_alert(const struct refusal *refusal, struct buffer *out)
{
	/* TLS 1.2, which is also what the records of 1.3 say, and a length of two bytes. */
	const uint8_t record[] = {
		RECORD_ALERT, 3, 3, 0, 2, ALERT_FATAL, forms[refusal->kind].alert
	};

	return buffer_append(out, record, sizeof(record));
}
