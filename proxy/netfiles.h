/* The host's resolv.conf and hosts file, as text. No I/O. */
#pragma once

#include "proxy/address.h"
#include "proxy/host.h"

/* Adds the address of each nameserver line. Search domains and options are not read. */
void netfiles_name_servers(const char *resolv_conf, struct address_list *list);

/* Adds the address of each line that has that name. */
void netfiles_find_host(const char *hosts, const struct host *host, struct address_list *list);
