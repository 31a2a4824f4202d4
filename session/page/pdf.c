#include "session/page/pdf.h"

#include "common/base64.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"
#include "session/page/errand.h"

/* As base64, it still fits in a message of the API. */
#define PDF_SIZE_MAX (40 * MIB)

/* So that other calls get their turn. */
#define CHUNK_SIZE MIB

struct printing {
	char *stream;
	struct buffer document;
};

static void read_chunk(struct errand *errand);

static void on_chunk(struct errand *errand, const json_t *result, const char *error)
{
	struct printing *printing = errand->state;
	const char *data = field_text(result, "data");
	size_t size = json_string_length(json_object_get(result, "data"));

	int r = field_is_true(result, "base64Encoded")
			? base64_decode(&printing->document, data, size)
			: buffer_append(&printing->document, data, size);
	if (error || r < 0)
		errand_fail(errand, FAULT_INTERNAL, "The browser's PDF cannot be read.");
	else if (printing->document.size > PDF_SIZE_MAX)
		errand_fail(errand, FAULT_TOO_LARGE,
			    "The PDF is past the limit of %zu MiB; ask for fewer \"pages\".",
			    PDF_SIZE_MAX / MIB);
	else if (field_is_true(result, "eof"))
		errand_reply_data(errand, NULL, printing->document.data, printing->document.size);
	else
		read_chunk(errand);
}

static void read_chunk(struct errand *errand)
{
	const struct printing *printing = errand->state;

	errand_ask(errand, errand->tab->session, "IO.read",
		   json_pack("{ss sI}", "handle", printing->stream, "size", (json_int_t)CHUNK_SIZE),
		   on_chunk);
}

static void on_printed(struct errand *errand, const json_t *result, const char *error)
{
	struct printing *printing = errand->state;

	if (error) {
		errand_fail(errand,
			    text_after(error, "Page range") ? FAULT_INVALID_PARAMS : FAULT_INTERNAL,
			    "The browser cannot print %s: %.200s.", errand->tab->name, error);
		return;
	}
	printing->stream = must_strdup(field_text(result, "stream") ?: "");
	read_chunk(errand);
}

/* The sizes are in inches. */
static void run(struct errand *errand)
{
	const json_t *params = errand->call->params;
	bool is_a4 = text_equal(field_text(params, "paper"), "a4");

	errand_ask(errand, errand->tab->session, "Page.printToPDF",
		   json_pack("{sf sf sb ss* sb sb ss}", "paperWidth", is_a4 ? 210 / 25.4 : 8.5,
			     "paperHeight", is_a4 ? 297 / 25.4 : 11.0, "landscape",
			     field_is_true(params, "landscape"), "pageRanges",
			     field_text(params, "pages"), "printBackground", true,
			     "preferCSSPageSize", true, "transferMode", "ReturnAsStream"),
		   on_printed);
}

static void finish(struct errand *errand)
{
	struct printing *printing = errand->state;

	if (printing->stream)
		errand_ask(errand, errand->tab->session, "IO.close",
			   json_pack("{ss}", "handle", printing->stream), NULL);
	free(printing->stream);
	buffer_finish(&printing->document);
}

void pdf_print(struct peer_call *call, void *context)
{
	static const struct errand_kind kind = {
		.run = run,
		.state_size = sizeof(struct printing),
		.finish = finish,
		.is_heavy = true,
	};

	(void)context;
	errand_start(&kind, call);
}
