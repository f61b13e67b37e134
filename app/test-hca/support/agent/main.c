/* SPDX-License-Identifier: BSD-3-Clause */

#include <err.h>
#include <stdlib.h>

#include <rte_eal.h>

#include "agent.h"

int
main(int argc, char **argv)
{
	FILE *replies = open_replies();

	if (rte_eal_init(argc, argv) < 0)
		errx(EXIT_FAILURE, "EAL did not start");
	serve_requests(replies);
	return rte_eal_cleanup() == 0 && fclose(replies) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
