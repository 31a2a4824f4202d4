/* An input is a query. The C library's resolver reads each answer, as it would in a session. */
#include <resolv.h>

#include "proxy/dns.h"
#include "tests/fuzz/canonical.h"

#define RECORD_SIZE (NS_INT16SZ + NS_RRFIXEDSZ + NS_INADDRSZ)
#define IS_RESPONSE(message) ((message)[2] & 0x80)

/* The address stands for the very name that was asked for. */
static void check_address(ns_msg *answer, const ns_rr *question, struct names *names)
{
	struct host host;
	ns_rr record;

	REQUIRE(ns_rr_type(*question) == ns_t_a && ns_rr_class(*question) == ns_c_in);
	REQUIRE(ns_parserr(answer, ns_s_an, 0, &record) == 0);
	REQUIRE(strcmp(record.name, question->name) == 0);
	REQUIRE(ns_rr_type(record) == ns_t_a && ns_rr_rdlen(record) == NS_INADDRSZ);

	uint32_t address = (uint32_t)ns_get32(ns_rr_rdata(record));
	REQUIRE(address >= NAMES_FIRST_ADDRESS && address <= NAMES_LAST_ADDRESS);
	REQUIRE(names_find(names, address, 0, &host) == 0);
	require_canonical(&host);
	REQUIRE(strcasecmp(host.name, question->name) == 0);
}

static void check_answer(const uint8_t *query, size_t query_size, const uint8_t *bytes, size_t size,
			 struct names *names)
{
	ns_msg answer;
	ns_rr question;

	REQUIRE(ns_initparse(bytes, (int)size, &answer) == 0);
	REQUIRE(IS_RESPONSE(bytes) && ns_msg_id(answer) == ns_get16(query));
	REQUIRE(ns_msg_count(answer, ns_s_ns) == 0 && ns_msg_count(answer, ns_s_ar) == 0);

	size_t addresses = ns_msg_count(answer, ns_s_an);
	REQUIRE(addresses <= 1 && names->table->count == addresses);
	if (ns_msg_count(answer, ns_s_qd) == 0) {
		REQUIRE(size == NS_HFIXEDSZ && ns_msg_getflag(answer, ns_f_rcode) != ns_r_noerror);
		return;
	}

	size_t echoed = size - addresses * RECORD_SIZE;
	REQUIRE(echoed <= query_size);
	REQUIRE(memcmp(bytes + NS_HFIXEDSZ, query + NS_HFIXEDSZ, echoed - NS_HFIXEDSZ) == 0);
	REQUIRE(ns_parserr(&answer, ns_s_qd, 0, &question) == 0);
	if (addresses > 0)
		check_address(&answer, &question, names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct name_table table;
	uint8_t answer[DNS_MESSAGE_MAX];
	uint8_t again[DNS_MESSAGE_MAX];
	struct names names;

	table.count = 0;
	names_init(&names, &table);

	size_t answer_size = dns_answer(&names, 0, data, size, answer);
	REQUIRE((answer_size > 0) == (size >= NS_HFIXEDSZ && !IS_RESPONSE(data)));
	if (answer_size > 0)
		check_answer(data, size, answer, answer_size, &names);

	/* A name keeps its address, and an answer that comes back to us starts no loop. */
	REQUIRE(dns_answer(&names, 0, data, size, again) == answer_size);
	REQUIRE(memcmp(answer, again, answer_size) == 0);
	REQUIRE(dns_answer(&names, 0, answer, answer_size, again) == 0);

	names_finish(&names);
	return 0;
}
